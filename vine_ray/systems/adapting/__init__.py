"""A layer over a trained `fast` model, fitted to a few corrected sentences."""
