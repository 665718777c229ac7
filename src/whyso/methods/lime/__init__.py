"""LIME (Ribeiro et al. 2016): a file for each of its parts, and the estimators that fit them."""

from whyso.methods.lime.method import Lime

__all__ = ["Lime"]
