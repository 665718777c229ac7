"""Cutting an input into the parts that a person can read."""
