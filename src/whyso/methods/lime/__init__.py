"""LIME (Ribeiro et al. 2016): its five parts, and the estimators that fit them."""

from whyso.methods.lime.method import Lime

__all__ = ["Lime"]
