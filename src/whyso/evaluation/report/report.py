"""The report and the table of an evaluation, of methods or of attention."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import asdict

from whyso.core.records import Metric
from whyso.evaluation.report import measures
from whyso.evaluation.report.measures import MeasureGroup
from whyso.evaluation.result import Evaluation, MethodScores
from whyso.formatting import counted, joined, number, one_line
from whyso.views import palette
from whyso.views.blocks import (
    Block,
    Cell,
    Checklist,
    Fold,
    Heading,
    Only,
    Paragraph,
    Plots,
    Report,
    Subheading,
    Table,
    VerdictBox,
    warning_boxes,
)
from whyso.views.chart import Plot, Series

# For a finding's `passed`: its status, and the word for that.
_OUTCOMES = {
    True: ("passed", "passed"),
    False: ("failed", "failed"),
    None: ("not checked", "undecided"),
}
_DASHES = ((), (7, 3), (2, 2))
_NAMED_ROWS = 10


def build_report(evaluation: Evaluation) -> Report:
    """Return the verdict, a table for each group of measures, and what was left out."""
    blocks = [VerdictBox(one_line(evaluation.verdict, 2_000)), *warning_boxes(evaluation.warnings)]
    items = []
    for finding in evaluation.findings:
        status, word = _OUTCOMES[finding.passed]
        detail = f"{word}: {one_line(finding.detail, 500)}"
        items.append((one_line(finding.name), status, detail))
    if items:
        blocks += [Subheading("Findings"), Checklist(items)]
    if evaluation.subject == "methods":
        title, tables = "Which method should you believe?", _method_tables(evaluation)
    else:
        title, tables = "Is attention an explanation here?", _attention_tables(evaluation)
    blocks += [*tables, *_omissions(evaluation)]
    return Report(title, blocks, _footer(evaluation), name="Evaluation")


def table_rows(evaluation: Evaluation) -> list[dict[str, Any]]:
    """Return a row for each method and measure."""
    return [
        {"method": name, "measure": measure, **asdict(score)}
        | {"calls": result.calls, "seconds": result.seconds}
        for name, result in evaluation.results.items()
        for measure, score in result.scores.items()
    ]


def _footer(evaluation: Evaluation) -> str:
    settings = (
        f"{key}: {value}"
        for key, value in evaluation.settings.items()
        if value is not None and key != "measures"
    )
    rows = f"{evaluation.sampled:,} of {evaluation.rows:,} rows"
    return one_line(" · ".join([evaluation.model.name, rows, *settings, "intervals: 95%"]), 500)


def _omissions(evaluation: Evaluation) -> Iterator[Block]:
    if evaluation.unmeasured:
        yield Subheading("Not measured")
    for kind, reason in evaluation.unmeasured.items():
        yield Paragraph(one_line(f"{kind.capitalize()}: {reason}", 500))
    if evaluation.unscored:
        yield Subheading("Rows that could not be scored")
    for skipped in evaluation.unscored:
        rows = [*map(one_line, skipped.rows)]
        text = f"{counted(len(rows), 'row')} left out of {skipped.what}. {skipped.reason}"
        text, every = one_line(text, 600), Paragraph(", ".join(rows), "muted")
        yield Only(["page"], [Fold(text, [every], is_open=len(rows) <= _NAMED_ROWS)])
        yield Only(["terminal"], [Paragraph(f"{text} ({joined(rows, _NAMED_ROWS)})")])


def _method_tables(evaluation: Evaluation) -> Iterator[Block]:
    def rank(pair: tuple[str, MethodScores]) -> float:
        return -pair[1].scores["faithfulness"].value if "faithfulness" in pair[1].scores else 0

    results = dict(sorted(evaluation.results.items(), key=rank))
    names = [one_line(name, 60) for name in results]
    recommended = [at for at, name in enumerate(results) if name in evaluation.recommended]
    is_first, has_warned = True, False
    for group in measures.OF_METHODS:
        found = {key: [r.scores.get(key) for r in results.values()] for key in group.measures}
        found = {key: scores for key, scores in found.items() if any(scores)}
        if not found:
            continue
        if group.is_secondary and not has_warned:
            yield from (Heading("Other measures"), Paragraph(measures.SECONDARY_NOTE))
            has_warned = True
        headers = ["", *(group.measures[key] for key in found)]
        rows = [[*row] for row in zip(names, *map(_cells, found.values()), strict=True)]
        if is_first:
            headers += ["calls", "seconds"]
            rows = [row + _costs(own) for row, own in zip(rows, results.values(), strict=True)]
        yield _title(group, [score for scores in found.values() for score in scores if score])
        yield Table(headers, rows, chosen=() if group.is_secondary else recommended)
        yield Paragraph(group.text, "muted")
        if is_first and (plots := [*_curves(evaluation, results)]):
            yield Plots(plots)
        is_first = False


def _attention_tables(evaluation: Evaluation) -> Iterator[Block]:
    scores = next(iter(evaluation.results.values())).scores
    for group in measures.OF_ATTENTION:
        if found := {name: scores[key] for key, name in group.measures.items() if key in scores}:
            yield _title(group, [*found.values()])
            yield Table([], [*zip(found, _cells([*found.values()], span_to=1), strict=True)])
            yield Paragraph(group.text, "muted")


def _title(group: MeasureGroup, scores: list[Metric]) -> Subheading:
    fewest, most = min(score.rows for score in scores), max(score.rows for score in scores)
    rows = counted(most, "row") if fewest == most else f"{fewest:,} to {most:,} rows"
    return Subheading(f"{group.title} ({rows})")


def _costs(result: MethodScores) -> list[str]:
    calls = "–" if result.calls is None else f"{result.calls:,.0f}"
    seconds = "–" if result.seconds is None else number(result.seconds, max(result.seconds, 1))
    return [calls, seconds]


def _cells(scores: Sequence[Metric | None], span_to: float = 0) -> list[Cell]:
    """Return a column, with its intervals on one axis that spans 0 and `span_to` at least."""
    ends = [x for s in scores if s for x in (s.value, s.low, s.high) if x is not None]
    ends += [0, span_to]
    lowest, span, largest = min(ends), max(ends) - min(ends) or 1, max(map(abs, ends))
    digits = largest * 10 if largest < 1 else largest  # Two digits are all that an interval bears.
    cells = []
    for score in scores:
        if score is None or score.low is None or score.high is None:
            cells.append(Cell(number(score.value, digits) if score else "–"))
            continue
        low, value, high = ((x - lowest) / span for x in (score.low, score.value, score.high))
        note = f"{number(score.low, digits)} to {number(score.high, digits)}"
        cells.append(Cell(number(score.value, digits), note, interval=(low, value, high)))
    return cells


def _curves(evaluation: Evaluation, results: dict[str, MethodScores]) -> Iterator[Plot]:
    pens: dict[str, tuple[str, tuple[int, ...]]] = {"random": (palette.GREY, (4, 3))}
    for at, name in enumerate(name for name in results if name != "random"):
        turn, place = divmod(at, len(palette.SERIES))
        pens[name] = palette.SERIES[place], _DASHES[turn % len(_DASHES)]
    ends = [y for result in results.values() for curve in result.curves.values() for y in curve]
    if evaluation.model.output == "probability" or not ends:
        ends += [0, 1]
    x_ticks, y_ticks = [(0, "0%"), (1, "100%")], [(y, f"{y:.2g}") for y in (min(ends), max(ends))]
    for way, verb in (("delete", "deleting"), ("mask", "masking")):
        for kind, arrow in (("deletion", "↓"), ("insertion", "↑")):
            series = []
            for name, result in results.items():
                if ys := result.curves.get(f"{kind}/{way}"):
                    xs, (colour, dashes) = [at / (len(ys) - 1) for at in range(len(ys))], pens[name]
                    line = Series(one_line(name, 60), colour, xs, ys, dashes, has_markers=False)
                    series.append(line)
            if series:
                title = f"{kind.capitalize()} {arrow}, by {verb}"
                yield Plot(title, "of the features", series, x_ticks, y_ticks)
