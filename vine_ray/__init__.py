"""Find multiword expressions in text."""
