"""`train --from`: read corrections, fit the layer, and save the adapted model."""
