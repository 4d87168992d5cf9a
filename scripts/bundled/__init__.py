"""What scripts/build_models.py needs to know of each language and its data."""
