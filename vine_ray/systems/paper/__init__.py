"""The models of Waszczuk et al. (2019)."""
