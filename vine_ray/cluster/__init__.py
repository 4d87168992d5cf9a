"""Ray Data and Ray Train: the only code that imports Ray."""
