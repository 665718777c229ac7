"""Explanations side by side. `sides.py` decides what is said, and the others lay it out."""
