"""The grid and the corpus job: the only code that imports Ray."""
