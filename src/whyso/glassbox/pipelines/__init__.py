"""Reading a fitted scikit-learn pipeline, for its overview."""
