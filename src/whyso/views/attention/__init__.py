"""Attention: one row over the text, and a viewer of every head."""
