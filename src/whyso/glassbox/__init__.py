"""Classifiers of text that are readable by design. The rest serves as LIME's surrogates."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whyso.glassbox.text.classifiers import (
        AutomatonClassifier,
        LinearClassifier,
        RulesClassifier,
        TreeClassifier,
        load,
    )

__all__ = ["AutomatonClassifier", "LinearClassifier", "RulesClassifier", "TreeClassifier", "load"]

if not TYPE_CHECKING:  # Lazily, since scikit-learn takes a second to import.

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'whyso.glassbox' has no attribute {name!r}")
        return getattr(import_module("whyso.glassbox.text.classifiers"), name)
