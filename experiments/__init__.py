"""Published figures, drawn again. Run each with `python -m`."""
