"""Which spellings are one expression, and what to call it. All is learnt from the MWEs at hand."""
