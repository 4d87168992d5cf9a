"""Known MWEs, and where they occur in trees."""
