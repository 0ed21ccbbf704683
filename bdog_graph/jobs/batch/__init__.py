"""One question over many images, with the answers written to a table."""
