"""The sentence table, and the files and storage that hold it."""
