"""The error for the modules of lime that serve tables, which the drop-in leaves out."""

from whyso.core.errors import Error


class OutOfScope(Error, ImportError):
    """One of lime's modules for tables was imported."""


def out_of_scope(module: str) -> OutOfScope:
    """Return the error that importing this module raises."""
    return OutOfScope(
        f"There is no {module}: lime_tabular, and what serves only it, is out of scope for the "
        "drop-in, which covers text and images. To explain a row of a table, use "
        "whyso.explain(model, row, background=frame).",
        name=module,
    )
