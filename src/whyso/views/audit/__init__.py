"""An audit. `report.py` decides what is said, and the others lay it out."""
