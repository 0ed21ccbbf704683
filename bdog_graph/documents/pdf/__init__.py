"""Drawing a PDF's pages, and taking the text that it holds."""
