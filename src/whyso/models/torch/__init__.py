"""What needs torch and not transformers: attention that is replaced, and plain modules."""
