"""What `fast` and `accurate` know beyond their labelled data: dictionaries, and a teacher."""
