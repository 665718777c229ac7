"""LIME (Ribeiro et al. 2016), one file per part."""

from whyso.methods.lime.method import Lime

__all__ = ["Lime"]
