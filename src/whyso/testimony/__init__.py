"""Testing explanations that are given in words."""
