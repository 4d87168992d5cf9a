"""A folder for each preset and each parser."""
