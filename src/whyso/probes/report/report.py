"""The report and the table of a probing: the curves of each probe by layer."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from rich.cells import cell_len

from whyso.formatting import inline_text, one_line, percentage
from whyso.probes.result import Curve, Edge, Parse, Probe, Probing
from whyso.views import palette
from whyso.views.blocks import (
    Block,
    CustomBlock,
    Fold,
    Heading,
    Only,
    Paragraph,
    Plots,
    Report,
    Table,
    VerdictBox,
    skipped_row_notes,
    warning_boxes,
)
from whyso.views.chart import Plot, Series, integer_ticks, value_ticks

_CAVEAT = (
    "Decodable does not mean used. A probe shows what can be read from a layer, not that the "
    "model reads it."
)
_TITLES = {
    "accuracy": "Accuracy",
    "compression": "Compression: how much shorter the labels' code gets",
    "uuas": "Edges recovered (UUAS)",
    "root": "Roots found",
    "spearman": "Spearman's correlation with the tree",
}
_CONTROL = "The control task has a random label per word. Selectivity is the lead over it."
_SHARES = ("accuracy", "selectivity", "uuas", "root")
_HEADINGS = {"distance": "Distances in the tree", "depth": "Depths in the tree"}
_BASELINES = {"word": "per-word majority", "text": "words alone"}


def build_report(result: Probing) -> Report:
    """Return each probe's verdict, curves and figures."""
    blocks = [Paragraph(_CAVEAT), *warning_boxes(result.warnings)]
    blocks += skipped_row_notes(result.unscored)
    for name, probe in result.probes.items():
        labels = f"{inline_text(name, 60)}: {probe.classes} labels, by {probe.kind}"
        plots = [_plot(probe, m, c, result.layers) for m, c in probe.curves.items() if m in _TITLES]
        blocks += [
            Heading(_HEADINGS.get(probe.kind, labels)),
            VerdictBox(one_line(probe.verdict, 1_000)),
            Plots(plots),
            Fold("The figures", [_table(probe, result.layers)]),
            Paragraph(_CONTROL if probe.kind in _BASELINES else "", "muted"),
        ]
        if probe.kind == "distance" and result.parse:
            blocks.append(_parse_block(result.parse))
    counts = f"trained on {result.trained:,} rows, tested on {result.tested:,}"
    seed = result.settings.get("seed")
    footer = f"{result.model} · {counts} · layer 0 is the embeddings · seed={seed}"
    return Report("What can be read from its layers?", blocks, one_line(footer, 300))


def table_rows(result: Probing) -> list[dict[str, Any]]:
    """Return a row for each probe, measure and layer."""
    return [
        {
            "annotation": task,
            "measure": measure,
            "layer": layer,
            "value": curve.values[at],
            "margin": curve.margins and curve.margins[at],
            "untrained": curve.untrained and curve.untrained[at],
            "control": curve.control and curve.control[at],
            "baseline": curve.baseline,
        }
        for task, probe in result.probes.items()
        for measure, curve in probe.curves.items()
        for at, layer in enumerate(result.layers)
    ]


def _baseline_name(probe: Probe, measure: str) -> str:
    return "no probe" if measure == "compression" else _BASELINES.get(probe.kind, "left to right")


def _plot(probe: Probe, measure: str, curve: Curve, layers: Sequence[int]) -> Plot:
    pairs = zip(curve.values, curve.margins or (), strict=False)
    intervals = [(max(x - margin, 0), min(x + margin, 1)) for x, margin in pairs]
    series = [Series("the model", palette.SUPPORTS, layers, curve.values, (), intervals)]
    if curve.untrained:
        series.append(Series("untrained", palette.OPPOSES, layers, curve.untrained, (6, 3)))
    if curve.control:
        series.append(Series("control task", palette.UNSIGNED, layers, curve.control, (2, 2)))
    if curve.baseline is not None:
        series.append(
            Series(_baseline_name(probe, measure), palette.GREY, None, [curve.baseline], (2, 4))
        )
    y_ticks = value_ticks(series, percent=measure in _SHARES)
    return Plot(_TITLES[measure], "layer", series, integer_ticks(series), y_ticks)


def _table(probe: Probe, layers: Sequence[int]) -> Table:
    headers, columns = ["layer"], [[*map(str, layers), "baseline"]]
    for measure, curve in probe.curves.items():
        named = {measure: curve.values, "untrained": curve.untrained, "control": curve.control}
        for name, own in named.items():
            if own and (name == measure or measure not in ("compression", "kilobits")):
                base = curve.baseline if name == measure else None
                headers.append(one_line(name, 30))
                columns.append([_figure(measure, x) for x in (*own, base)])
    return Table(headers, [*zip(*columns, strict=True)], chosen=[layers.index(probe.best)])


def _figure(measure: str, value: float | None) -> str:
    if value is None:
        return ""
    if measure in _SHARES:
        return percentage(value)
    return f"{value:,.1f}" if measure == "kilobits" else f"{value:.2f}"


class Arch(NamedTuple):
    """An edge between two words, in pixels. A shared one is in both trees."""

    left: float
    right: float
    height: float
    is_shared: bool


def _parse_block(parse: Parse) -> Block:
    """Return the two trees: drawn on a page, and on a terminal as the edges that differ."""
    words = [one_line(word, 24) for word in parse.words]
    widths = [max(8 * cell_len(word) + 16, 34) for word in words]
    middles = [70 + end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
    shared = {*parse.gold} & {*parse.recovered}

    def arches(edges: Sequence[Edge]) -> list[Arch]:
        return [
            Arch(middles[a] + 3, middles[b] - 3, 16 + 13 * min(b - a, 12), (a, b) in shared)
            for a, b in edges
        ]

    def room_for(drawn: list[Arch]) -> float:
        return 30 + 0.75 * max((arch.height for arch in drawn), default=0)

    def unshared(edges: Sequence[Edge]) -> str:
        listed = (f"{words[a]}–{words[b]}" for a, b in edges if (a, b) not in shared)
        return ", ".join(listed) or "none"

    gold, recovered = arches(parse.gold), arches(parse.recovered)
    view = {
        "words": [*zip(middles, words, strict=True)],
        "gold": gold,
        "recovered": recovered,
        "above": room_for(gold),
        "below": room_for(recovered),
        "width": 80 + sum(widths),
    }
    found = f"layer {parse.layer} gets {len(shared)} of {len(parse.gold)} edges"
    missed, wrong = f"missed: {unshared(parse.gold)}", f"wrong: {unshared(parse.recovered)}"
    blocks = [
        Paragraph(f"A typical sentence: {found}.", "muted"),
        CustomBlock("probes/report/parse.html", view),
        Only(["terminal"], [Paragraph(" ".join(words)), Paragraph(missed), Paragraph(wrong)]),
        Paragraph("Edges have no direction, and punctuation is left out.", "muted"),
    ]
    return Only(["page", "terminal"], blocks)
