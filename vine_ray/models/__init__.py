"""Scorers, ensembles, the saved format and the annotator."""
