"""Files that people type, and the documents of raw text in them."""
