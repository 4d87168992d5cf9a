"""A corpus job: its stages, its ledger and the local driver."""
