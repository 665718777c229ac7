"""One row of attention as a heatmap over the text, for a terminal or a pipe."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from whyso.attention.report.row import ablation_title, row_of
from whyso.attention.result import Attention
from whyso.views import console, palette
from whyso.views.chart import TOP_FEATURES, BarSpec, bars
from whyso.views.console import indented


def text_file(attention: Attention, theme: str) -> str:
    return draw(attention, 80, None) + "\n"


def draw(attention: Attention, width: int, colours: Any) -> str:
    """The view, in one of rich's colour systems or in none."""
    return console.printed(_parts(attention, width, bool(colours)), width, colours)


def _parts(attention: Attention, width: int, coloured: bool) -> Iterator[RenderableType]:
    row = row_of(attention)
    yield Text(row.title, "bold")
    yield Text(row.meaning, "dim")
    for warning in row.warnings:
        yield Text()
        yield console.hanging(Text("Note:", f"bold {palette.LEVELS['doubtful']}"), Text(warning))
    yield Text()
    yield from console.passage(row.passage.runs, width, coloured)
    yield Text()
    yield indented(console.legend("weight", "negative" * row.has_negative, coloured, signed=False))
    if row.bars:
        yield Text.assemble((f"\nTop {attention.unit}s", "bold"), (" (position)", "dim"))
        yield indented(console.chart(row.bars, row.zero, width - 2))
    if attention.ablation:
        effects = attention.ablation.effects
        top = np.unravel_index(
            np.argsort(-np.abs(effects), axis=None)[:TOP_FEATURES], effects.shape
        )
        entries = [
            BarSpec(
                f"layer {attention.layers[at]}, head {attention.heads[head]}", effects[at, head]
            )
            for at, head in zip(*top, strict=True)
        ]
        yield Text("\nHeads that matter most", "bold")
        yield indented(console.chart(*bars(entries), width - 2))
        yield indented(Text(f"{ablation_title(attention)}. These effects do not add up.", "dim"))
    yield Text(f"\n{row.footer}", "dim")
