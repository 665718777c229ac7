"""For each kind of result, its table from a file's ending to the function that writes it."""

import os
from typing import TYPE_CHECKING

from whyso.core.errors import Error, require, unknown_choice
from whyso.views.formats import Views, view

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


EXPLANATIONS = Explanations(
    "an explanation",
    {
        "txt": view("views.explanation.terminal:text_file"),
        "text": view("views.explanation.prose.account:text_file"),
        "html": view("views.explanation.page:page_file"),
        "json": view("views.stored:json_file"),
        "csv": view("views.explanation.table:csv_file"),
        "png": view("views.explanation.picture.whole:picture", format="png"),
        "svg": view("views.explanation.picture.whole:picture", format="svg"),
    },
    terminal=view("views.explanation.terminal:draw"),
    notebook=view("views.explanation.page:card"),
    rows=view("views.explanation.table:feature_rows"),
)
NOTICES = Views(
    "the notice for the audience 'subject'",
    {
        "html": view("views.explanation.notice:page_file"),
        "txt": view("views.explanation.notice:text_file"),
        "text": view("views.explanation.notice:text_file"),
    },
    terminal=view("views.explanation.notice:draw"),
    notebook=view("views.explanation.notice:card"),
)

AUDIENCES = {"analyst": EXPLANATIONS, "subject": NOTICES}


def for_audience(audience: object) -> Views:
    """The views of an explanation that are meant for this reader."""
    if not isinstance(audience, str) or audience not in AUDIENCES:
        raise unknown_choice("audience", audience, AUDIENCES)
    return AUDIENCES[audience]
