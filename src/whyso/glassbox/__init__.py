"""Models that can be read directly. They take sample weights, and serve as LIME's surrogates."""
