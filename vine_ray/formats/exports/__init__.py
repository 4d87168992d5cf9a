"""Formats that other programs read: vertical text, WebAnno TSV, JSON Lines, a document a line."""
