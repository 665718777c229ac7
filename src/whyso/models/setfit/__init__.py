"""SetFit models. `classifier` is the model, and `body` holds the part that imports torch."""
