"""Saved models: the card, its files, and the bundled models."""
