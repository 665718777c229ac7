"""The text and image interface of lime 0.2.0.1. In imports, change `lime` to this package."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Import a module on first use, so that `from whyso.compat import lime` is import enough."""
    if not (name.isidentifier() and name[0] != "_" and find_spec(f"{__name__}.{name}")):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
