"""Fitted scikit-learn pipelines."""
