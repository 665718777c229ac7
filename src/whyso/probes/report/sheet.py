"""The curves of probes by layer, and a recovered tree against the gold one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from rich.cells import cell_len

from whyso.formatting import in_prose, one_line, percentage
from whyso.probes.result import Curve, Edge, Parse, Probe, Probing
from whyso.views import palette
from whyso.views.sheet.blocks import Block, Drawing, Plot, Plots, Prose, Series, Sheet, Table, notes

CAVEAT = (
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


def sheet(result: Probing) -> Sheet:
    blocks: list[Block] = [Prose(CAVEAT, "plain"), *notes(result.warnings, result.unscored)]
    for name, probe in result.probes.items():
        heading = (
            _HEADINGS.get(probe.kind)
            or f"{in_prose(name, 60)}: {probe.classes} labels, by {probe.kind}"
        )
        plots = [_plot(probe, m, c, result.layers) for m, c in probe.curves.items() if m in _TITLES]
        blocks += [Prose(heading, "heading"), Prose(one_line(probe.verdict, 1_000), "verdict")]
        blocks += [Plots(plots), _table(probe, result.layers)]
        if probe.kind in _BASELINES:
            blocks.append(Prose(_CONTROL))
        if probe.kind == "distance" and result.parse:
            blocks += _parse(result.parse)
    counts = f"trained on {result.trained:,} rows, tested on {result.tested:,}"
    seed = result.settings.get("seed")
    footer = f"{result.model} · {counts} · layer 0 is the embeddings · seed={seed}"
    return Sheet("What can be read from its layers?", blocks, one_line(footer, 300))


def rows(result: Probing) -> list[dict[str, Any]]:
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


def _baseline(probe: Probe, measure: str) -> str:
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
            Series(_baseline(probe, measure), palette.GREY, None, [curve.baseline], (2, 4))
        )
    return Plot(_TITLES[measure], "layer", series, measure in _SHARES)


def _table(probe: Probe, layers: Sequence[int]) -> Table:
    headers, columns = ["layer"], [[*map(str, layers), "baseline"]]
    for measure, curve in probe.curves.items():
        named = {measure: curve.values, "untrained": curve.untrained, "control": curve.control}
        for name, own in named.items():
            if own and (name == measure or measure not in ("compression", "kilobits")):
                base = curve.baseline if name == measure else None
                headers.append(one_line(name, 30))
                columns.append([_figure(measure, x) for x in (*own, base)])
    return Table(headers, [[*row] for row in zip(*columns, strict=True)], layers.index(probe.best))


def _figure(measure: str, value: float | None) -> str:
    if value is None:
        return ""
    if measure in _SHARES:
        return percentage(value)
    return f"{value:,.1f}" if measure == "kilobits" else f"{value:.2f}"


@dataclass(frozen=True)
class _Arch:
    left: float
    right: float
    height: float
    shared: bool


def _parse(parse: Parse) -> Iterator[Block]:
    words = [one_line(word, 24) for word in parse.words]
    widths = [max(8 * cell_len(word) + 16, 34) for word in words]
    middles = [70 + end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
    both = {*parse.gold} & {*parse.recovered}

    def arches(edges: Sequence[Edge]) -> list[_Arch]:
        return [
            _Arch(middles[a] + 3, middles[b] - 3, 16 + 13 * min(b - a, 12), (a, b) in both)
            for a, b in edges
        ]

    def listed(edges: Sequence[Edge]) -> str:
        return ", ".join(f"{words[a]}–{words[b]}" for a, b in edges if (a, b) not in both) or "none"

    gold, recovered = arches(parse.gold), arches(parse.recovered)
    above, below = (
        30 + 0.75 * max((a.height for a in own), default=0) for own in (gold, recovered)
    )
    view = {"words": [*zip(middles, words, strict=True)], "gold": gold, "recovered": recovered}
    view |= {"above": above, "below": below, "width": 80 + sum(widths)}
    yield Prose(
        f"A typical sentence: layer {parse.layer} gets {len(both)} of {len(parse.gold)} edges."
    )
    lines = [" ".join(words), f"missed: {listed(parse.gold)}", f"wrong: {listed(parse.recovered)}"]
    yield Drawing("sheet/parse.html", view, lines)
    yield Prose("Edges have no direction, and punctuation is left out.")
