"""CoNLL-U, CoNLL-U Plus and .cupt text."""
