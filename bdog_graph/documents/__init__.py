"""Pictures and PDFs: opening them, reading their text, and how that text lies on the page."""
