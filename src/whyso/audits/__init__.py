"""Auditing a model over a whole data set."""
