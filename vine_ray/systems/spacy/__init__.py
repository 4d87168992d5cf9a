"""Raw text and bare words, parsed with spaCy."""
