"""The transition engine that the parsers share."""
