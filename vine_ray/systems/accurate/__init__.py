"""`fast` with a fine-tuned encoder."""
