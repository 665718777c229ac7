"""The interactive viewer: one page that fetches nothing."""

from dataclasses import astuple, replace
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from whyso.attention.report.packing import packed
from whyso.attention.report.row import (
    BLIND,
    KINDS,
    POOLING,
    ablation_title,
    footer,
    origin,
    part_note,
    row_of,
    shown,
)
from whyso.attention.result import Attention
from whyso.core.internals import Token
from whyso.formatting import one_line
from whyso.views.html import allowing, render

_SCRIPTS = ("data", "paint", "grid", "panel", "app")


def page_file(attention: Attention, theme: str) -> str:
    """Only its own script may run, by its hash."""
    return _page(attention, theme, _card(attention))


def _page(attention: Attention, theme: str, card: Markup) -> str:
    folder = files("whyso.views") / "templates" / "viewer"
    script = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return render(
        "viewer/page.html",
        theme=theme,
        data=_data(attention),
        script=Markup(script),
        allowed=Markup(allowing(script)),
        warnings=[
            (one_line(each.code), one_line(each.message, 1_000)) for each in attention.warnings
        ],
        blind=BLIND,
        part=part_note(attention),
        footer=footer(attention),
        card=card,
    )


def framed(attention: Attention) -> str:
    """The frame keeps its styles and keys to itself. Once it runs, it hides the still row."""
    card = _card(attention)
    return render("viewer/frame.html", card=card, page=_page(attention, "auto", card))


def _card(attention: Attention) -> Markup:
    tips = [f"{weight:.3g}" for weight in attention.row]
    return Markup(
        render("viewer/still.html", row=row_of(attention), tips=tips, unit=attention.unit)
    )


def _data(attention: Attention) -> dict[str, Any]:
    kinds = packed({kind: each.weights for kind, each in attention.maps.items()})
    if "effective" in kinds:
        sizes = attention.null_size
        kinds["effective"]["null"] = [
            each.ravel().tolist() for each in (sizes.min(2), sizes.max(2))
        ]
    words = replace(attention, maps={}).words()

    def listed(tokens: tuple[Token, ...]) -> list[tuple[Any, ...]]:
        return [astuple(each) for each in shown(attention, tokens)]

    ablation = attention.ablation
    return {
        "kind": attention.kind,
        "kinds": kinds,
        "about": [[kind, *texts] for kind, texts in KINDS.items()],
        "unit": attention.unit,
        "cross": attention.part == "cross",
        "from": f"From {origin(attention)}".strip(),
        "pooling": POOLING,
        "query": attention.query,
        "layers": attention.layers,
        "heads": attention.heads,
        "keys": {"token": listed(attention.tokens), "word": listed(words.tokens)},
        "queries": {"token": listed(attention.queries), "word": listed(words.queries)},
        "ablation": ablation and {"title": ablation_title(attention), "drops": ablation.drops},
    }
