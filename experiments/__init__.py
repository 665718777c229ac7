"""Replications of published findings. Run each with `python -m experiments.NAME`."""
