"""The report and the table of a trade-off: accuracy against size."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from whyso.core.records import Metric
from whyso.formatting import counted, one_line, percentage, with_interval
from whyso.glassbox.kinds import KINDS
from whyso.glassbox.result import Tradeoff, TradeoffEntry
from whyso.views import palette
from whyso.views.blocks import (
    Fold,
    Paragraph,
    Plots,
    Report,
    Table,
    VerdictBox,
    skipped_row_notes,
    warning_boxes,
)
from whyso.views.chart import Plot, Series, log_ticks, value_ticks

_COLOURS = (palette.SUPPORTS, palette.OPPOSES, palette.UNSIGNED, palette.NEGATIVE)
_DASHES = ((), (6, 3), (2, 2), (8, 2, 2, 2))


def build_report(result: Tradeoff) -> Report:
    """Return the verdict, a plot of every model that was tried, and their figures."""
    title = "How large must a glass box be?" if result.model is None else "Do I need the black box?"
    measure = "Accuracy"
    if result.imitated:
        title, measure = "How well can a glass box imitate it?", "Agreement with your model"
    series = [*_series(result)]
    ticks = log_ticks(series), value_ticks(series)
    plot = Plot(f"{measure} on the test rows", "parts to read", series, *ticks, logarithmic=True)
    caveat = (
        f"Intervals are 95%. Always giving the commonest answer scores "
        f"{percentage(result.majority)}. The best of many models was picked on these same rows, "
        "which flatters it a little."
    )
    if any(entry.kind == "yours" and entry.trial.accuracy for entry in result.entries):
        caveat += " Your model's accuracy holds for new texts only if it was not trained on these."
    parts = [result.model, f"trained on {result.trained:,} rows, tested on {result.tested:,}"]
    blocks = [
        VerdictBox(one_line(result.verdict, 1_000)),
        *warning_boxes(result.warnings),
        *skipped_row_notes(result.unscored),
        Plots([plot]),
        Fold("The figures", [_table(result), Paragraph(caveat, "muted")], is_open=True),
    ]
    footer = one_line(" · ".join(filter(None, [*parts, f"seed={result.seed}"])), 300)
    return Report(title, blocks, footer)


def table_rows(result: Tradeoff) -> list[dict[str, Any]]:
    """Return a row for each model and measure."""
    return [
        {"kind": entry.kind, "size": entry.size, "parts": entry.parts, "measure": name}
        | asdict(score)
        for entry in result.entries
        for name, score in (asdict(entry.trial) | {"behind": entry.behind}).items()
        if score
    ]


def _table(result: Tradeoff) -> Table:
    trials = [entry.trial for entry in result.entries]
    measures = [m for m in ("agreement", "accuracy") if any(getattr(t, m) for t in trials)]
    rows = []
    for entry in result.entries:
        name, size = "your model", ""
        if entry.kind != "yours":
            name, size = KINDS[entry.kind].noun, counted(entry.size or 0, KINDS[entry.kind].unit)
        scores = (getattr(entry.trial, measure) for measure in measures)
        parts = "" if entry.parts is None else f"{entry.parts:,}"
        rows.append([name, size, parts, *(with_interval(s) if s else "" for s in scores)])
    return Table(["model", "size", "parts", *measures], rows)


def _series(result: Tradeoff) -> Iterator[Series]:
    def scored(kind: str) -> list[tuple[TradeoffEntry, Metric]]:
        measure = "agreement" if result.imitated else "accuracy"
        entries = (entry for entry in result.entries if entry.kind == kind)
        return [(entry, score) for entry in entries if (score := getattr(entry.trial, measure))]

    def ends(score: Metric) -> tuple[float, float]:
        return score.value if score.low is None else score.low, score.high or score.value

    for kind, colour, dashes in zip(KINDS, _COLOURS, _DASHES, strict=True):
        if own := scored(kind):
            xs, ys = [max(e.parts or 1, 1) for e, _ in own], [s.value for _, s in own]
            yield Series(KINDS[kind].noun, colour, xs, ys, dashes, [ends(s) for _, s in own])
    for entry, score in scored("yours"):
        name = "your model" + (f", of {entry.parts:,} parts" if entry.parts else "")
        yield Series(name, palette.STATUS["failed"], None, [score.value], (), [ends(score)])
    yield Series("the commonest answer", palette.GREY, None, [result.majority], (2, 4))
