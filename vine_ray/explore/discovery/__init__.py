"""Find the combinations of words in a corpus that look like MWEs, and that nothing knows yet."""
