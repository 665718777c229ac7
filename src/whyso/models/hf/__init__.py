"""Transformers sequence classifiers. Nothing outside this package imports torch."""
