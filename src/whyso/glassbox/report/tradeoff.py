"""Accuracy against size."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from whyso.core.records import Metric
from whyso.formatting import counted, one_line, percentage
from whyso.glassbox.report.names import NOUNS
from whyso.glassbox.report.overview import with_interval
from whyso.glassbox.result import Entry, Tradeoff
from whyso.views import palette
from whyso.views.sheet.blocks import Plot, Plots, Prose, Series, Sheet, Table, notes

_COLOURS = (palette.SUPPORTS, palette.OPPOSES, palette.UNSIGNED, palette.NEGATIVE)
_DASHES = ((), (6, 3), (2, 2), (8, 2, 2, 2))


def sheet(result: Tradeoff) -> Sheet:
    what = "Agreement with your model" if result.imitated else "Accuracy"
    plot = Plot(f"{what} on the test rows", "parts to read", [*_series(result)], logarithmic=True)
    measures = [
        m for m in ("agreement", "accuracy") if any(getattr(e.trial, m) for e in result.entries)
    ]
    table = [
        [
            "your model" if entry.kind == "yours" else NOUNS[entry.kind][0],
            "" if entry.kind == "yours" else counted(entry.size or 0, NOUNS[entry.kind][1]),
            "" if entry.parts is None else f"{entry.parts:,}",
            *(with_interval(s) if (s := getattr(entry.trial, m)) else "" for m in measures),
        ]
        for entry in result.entries
    ]
    title = "How large must a glass box be?" if result.model is None else "Do I need the black box?"
    caveat = (
        f"Intervals are 95%. Always giving the commonest answer scores "
        f"{percentage(result.majority)}. The best of many models was picked on these same rows, "
        "which flatters it a little."
    )
    if any(entry.kind == "yours" and entry.trial.accuracy for entry in result.entries):
        caveat += " Your model's accuracy holds for new texts only if it was not trained on these."
    parts = [result.model, f"trained on {result.trained:,} rows, tested on {result.tested:,}"]
    return Sheet(
        "How well can a glass box imitate it?" if result.imitated else title,
        [
            Prose(one_line(result.verdict, 1_000), "verdict"),
            *notes(result.warnings, result.unscored),
            Plots([plot]),
            Table(["model", "size", "parts", *measures], table),
            Prose(caveat),
        ],
        one_line(" · ".join(filter(None, [*parts, f"seed={result.seed}"])), 300),
    )


def rows(result: Tradeoff) -> list[dict[str, Any]]:
    return [
        {
            "kind": entry.kind,
            "size": entry.size,
            "parts": entry.parts,
            "measure": name,
            **asdict(score),
        }
        for entry in result.entries
        for name, score in (asdict(entry.trial) | {"behind": entry.behind}).items()
        if score
    ]


def _series(result: Tradeoff) -> Iterator[Series]:
    def scored(kind: str) -> list[tuple[Entry, Metric]]:
        own = (e for e in result.entries if e.kind == kind)
        return [
            (e, s) for e in own if (s := e.trial.agreement if result.imitated else e.trial.accuracy)
        ]

    def ends(score: Metric) -> tuple[float, float]:
        return score.value if score.low is None else score.low, score.high or score.value

    for (kind, (name, _)), colour, dashes in zip(NOUNS.items(), _COLOURS, _DASHES, strict=True):
        if own := scored(kind):
            xs, ys = [max(e.parts or 1, 1) for e, _ in own], [s.value for _, s in own]
            yield Series(name, colour, xs, ys, dashes, [ends(s) for _, s in own])
    for entry, score in scored("yours"):
        name = "your model" + (f", of {entry.parts:,} parts" if entry.parts else "")
        yield Series(name, palette.STATUS["failed"], None, [score.value], (), [ends(score)])
    yield Series("the commonest answer", palette.GREY, None, [result.majority], (2, 4))
