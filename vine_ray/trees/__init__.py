"""MWEs as tree labellings, and the CRF over those labellings."""
