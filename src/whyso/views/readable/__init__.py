"""Whole models as sheets."""
