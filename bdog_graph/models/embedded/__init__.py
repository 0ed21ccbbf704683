"""A vision model in this process. Importing any module here imports torch."""
