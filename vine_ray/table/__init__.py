"""The sentence table, and its words and MWEs as flat arrays."""
