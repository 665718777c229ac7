"""Attention weights and the measures derived from them, computed in numpy from captured layers."""
