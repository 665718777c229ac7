"""Shapley values: exact, from a proxy of the game, or by regression."""

from whyso.methods.shapley.method import Shapley

__all__ = ["Shapley"]
