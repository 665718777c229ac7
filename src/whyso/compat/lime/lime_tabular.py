"""Importing this raises an `ImportError`: `lime.lime_tabular` is out of scope."""

from whyso.compat.lime._tabular import out_of_scope

raise out_of_scope(__name__)
