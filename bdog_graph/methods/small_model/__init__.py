"""The strategy for a model that is too small to write a graph. Start with `strategy.py`."""
