"""The formats of a result whose report is a sheet of blocks."""

from collections.abc import Callable, Iterable
from pkgutil import resolve_name
from typing import Any

from whyso.views.formats import Views, Writer, view

PLAIN_FORMATS = ("txt", "html", "json")
FIGURE_FORMATS = (*PLAIN_FORMATS, "csv", "png", "svg")


class Sheets(Views):
    """A result whose `module` has `sheet(result)`, and for CSV `rows(result)`."""

    def __init__(self, module: str, formats: Iterable[str], noun: str = "this result") -> None:
        def of_sheet(name: str, **options: Any) -> Callable[..., Any]:
            draw = view(f"views.sheet.{name}", **options)
            return lambda result, *rest: draw(resolve_name(module).sheet(result), *rest)

        def rows(result: Any) -> Any:
            return resolve_name(module).rows(result)

        every: dict[str, Writer] = {
            "txt": of_sheet("terminal:text_file"),
            "html": of_sheet("page:page_file"),
            "json": view("views.stored:json_file"),
            "csv": lambda result, theme: view("views.table:as_csv")(rows(result)),
            "png": of_sheet("picture:picture", format="png"),
            "svg": of_sheet("picture:picture", format="svg"),
        }
        own = {name: every[name] for name in formats}
        super().__init__(noun, own, of_sheet("terminal:draw"), of_sheet("page:card"), rows)
