"""Types, concordances and the report page."""
