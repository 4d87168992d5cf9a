"""How each preset prepares data, trains a cell and becomes a model."""
