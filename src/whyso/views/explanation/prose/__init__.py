"""An explanation in everyday words, for a reader who knows nothing of machine learning."""
