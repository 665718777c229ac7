"""The former way to list formats."""

from whyso.views.formats import Views


def Sheets(module: str, formats: tuple[str, ...], noun: str) -> Views:
    """Return the views of a module that has `sheet` and `rows`."""
    return Views(noun, formats, f"{module}:sheet", f"{module}:rows")
