"""The transition-based parser, and ways to put MWEs into dependency trees."""
