"""The routes that the page calls. `site.py` gives them their addresses."""
