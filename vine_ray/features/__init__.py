"""What a scorer knows about a word."""
