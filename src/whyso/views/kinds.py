"""For each kind of result, its table from a file's ending to the function that writes it."""

import os
from collections.abc import Callable, Iterable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from whyso.core.errors import Error, require, unknown
from whyso.views.formats import Views, Writer, view

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from whyso.core.explanation import Explanation


class Explanations(Views):
    """An explanation also has an audience, a paragraph and a plot."""

    def save(
        self,
        result: "Explanation",
        path: str | os.PathLike[str],
        *,
        theme: str = "auto",
        audience: str = "analyst",
    ) -> None:
        Views.save(for_audience(audience), result, path, theme=theme)

    def to_frame(self, result: "Explanation") -> "DataFrame":
        frame = super().to_frame(result)
        return frame.astype({"stderr": float}) if "stderr" in frame else frame

    def describe(self, why: "Explanation") -> str:
        """A paragraph in everyday words."""
        from whyso.views.explanation.prose.account import account

        return str(account(why))

    def plot_tradeoff(self, why: "Explanation", ax: "Axes | None") -> "Axes":
        """Fidelity against size."""
        from whyso.views.explanation.sizes import sizes

        if (steps := sizes(why)) is None:
            raise Error(
                "This explanation's size was not limited, so there is no trade to plot. Explain "
                'with whyso.Lime(complexity=5), or with the surrogate "tree" or "rules".'
            )
        require("plot", "A plot", "matplotlib")
        from whyso.views.explanation.tradeoff import draw_tradeoff

        return draw_tradeoff(why, steps, ax)


class Sheets(Views):
    """A result whose `module` has `sheet(result)`, and for CSV `rows(result)`."""

    def __init__(self, module: str, formats: Iterable[str], noun: str = "this result") -> None:
        def of_sheet(name: str, **options: Any) -> Callable[..., Any]:
            draw = view(f"sheet.{name}", **options)
            return lambda result, *rest: draw(resolve_name(module).sheet(result), *rest)

        def rows(result: Any) -> Any:
            return resolve_name(module).rows(result)

        every: dict[str, Writer] = {
            "txt": of_sheet("terminal:text_file"),
            "html": of_sheet("page:page_file"),
            "json": view("stored:json_file"),
            "csv": lambda result, theme: view("table:as_csv")(rows(result)),
            "png": of_sheet("picture:picture", format="png"),
            "svg": of_sheet("picture:picture", format="svg"),
        }
        own = {name: every[name] for name in formats}
        super().__init__(noun, own, of_sheet("terminal:draw"), of_sheet("page:card"), rows)


EXPLANATIONS = Explanations(
    "an explanation",
    {
        "txt": view("explanation.terminal:text_file"),
        "text": view("explanation.prose.account:text_file"),
        "html": view("explanation.page:page_file"),
        "json": view("stored:json_file"),
        "csv": view("explanation.table:csv_file"),
        "png": view("explanation.picture.whole:picture", format="png"),
        "svg": view("explanation.picture.whole:picture", format="svg"),
    },
    terminal=view("explanation.terminal:draw"),
    notebook=view("explanation.page:card"),
    rows=view("explanation.table:feature_rows"),
)
NOTICES = Views(
    "the notice for the audience 'subject'",
    {
        "html": view("explanation.notice:page_file"),
        "txt": view("explanation.notice:text_file"),
        "text": view("explanation.notice:text_file"),
    },
    terminal=view("explanation.notice:draw"),
    notebook=view("explanation.notice:card"),
)
COMPARISONS = Views(
    "a comparison",
    {
        "txt": view("comparison.terminal:text_file"),
        "html": view("comparison.page:page_file"),
        "json": view("stored:json_file"),
        "csv": view("comparison.table:csv_file"),
        "png": view("comparison.picture:picture", format="png"),
        "svg": view("comparison.picture:picture", format="svg"),
    },
    terminal=view("comparison.terminal:draw"),
    notebook=view("comparison.page:card"),
    rows=view("comparison.table:rows"),
)
EVALUATIONS = Views(
    "an evaluation",
    {
        "txt": view("evaluation.terminal:text_file"),
        "html": view("evaluation.page:page_file"),
        "json": view("stored:json_file"),
        "csv": view("evaluation.table:csv_file"),
    },
    terminal=view("evaluation.terminal:draw"),
    notebook=view("evaluation.page:card"),
    rows=view("evaluation.table:rows"),
)
AUDITS = Views(
    "an audit",
    {
        "txt": view("audit.terminal:text_file"),
        "html": view("audit.page:page_file"),
        "json": view("stored:json_file"),
    },
    terminal=view("audit.terminal:draw"),
    notebook=view("audit.page:card"),
)
TESTIMONIES = Views(
    "a test of explanations in words",
    {
        "txt": view("testimony.terminal:text_file"),
        "html": view("testimony.page:page_file"),
        "json": view("stored:json_file"),
    },
    terminal=view("testimony.terminal:draw"),
    notebook=view("testimony.page:card"),
)
ATTENTION = Views(
    "attention",
    {
        "txt": view("attention.terminal:text_file"),
        "html": view("attention.viewer:page_file"),
        "json": view("stored:json_file"),
        "npz": view("stored:npz_file"),
    },
    terminal=view("attention.terminal:draw"),
    notebook=view("attention.viewer:framed"),
)
_PLAIN = ("txt", "html", "json")
_FIGURES = (*_PLAIN, "csv", "png", "svg")
OVERVIEWS = Sheets("whyso.views.readable.overview", _PLAIN, "a whole model")
TRADEOFFS = Sheets("whyso.views.readable.tradeoff", _FIGURES, "a trade-off")
PROBINGS = Sheets("whyso.views.probing", _FIGURES, "a probing")

AUDIENCES = {"analyst": EXPLANATIONS, "subject": NOTICES}


def for_audience(audience: object) -> Views:
    """The views of an explanation that are meant for this reader."""
    if not isinstance(audience, str) or audience not in AUDIENCES:
        raise unknown("audience", audience, AUDIENCES)
    return AUDIENCES[audience]
