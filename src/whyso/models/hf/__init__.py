"""Models of the transformers and sentence-transformers libraries."""
