"""Other programs' layouts for a parsed corpus in a table."""
