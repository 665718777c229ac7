"""What every view of an evaluation says, ready to lay out."""

from dataclasses import dataclass

from whyso.core.records import Metric, SkippedRows
from whyso.evaluation.report import sections
from whyso.evaluation.report.sections import Section
from whyso.evaluation.result import Evaluation, MethodScores
from whyso.formatting import counted, messages, number, one_line

_STATUS = {True: "passed", False: "failed", None: "not checked"}
_COLOURS = ("#2f81f7", "#e8710a", "#10a38c", "#8957e5", "#e0435f", "#c99400")
_DASHES = ("none", "7 3", "2 2")


@dataclass(frozen=True)
class Cell:
    """`places` are those of the interval's ends and of the value, from 0 to 1 in their column."""

    value: str = "–"
    interval: str = ""
    places: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class Line:
    name: str
    cells: list[Cell]
    chosen: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    text: str
    headers: list[str]
    lines: list[Line]
    preface: str = ""


@dataclass(frozen=True)
class Pen:
    name: str
    colour: str
    dashes: str


@dataclass(frozen=True)
class Plot:
    title: str
    low: str
    high: str
    lines: list[tuple[Pen, list[tuple[float, float]]]]  # Points from 0 to 1.


@dataclass(frozen=True)
class Report:
    """All text here is inert."""

    question: str
    verdict: str
    findings: list[tuple[str, str, str]]
    warnings: list[str]
    tables: list[Table]
    plots: list[Plot]
    unmeasured: list[str]
    unscored: list[tuple[str, list[str]]]
    footer: str


def report(evaluation: Evaluation) -> Report:
    of_methods = evaluation.subject == "methods"
    settings = (
        f"{key}: {value}"
        for key, value in evaluation.settings.items()
        if value is not None and key != "measures"
    )
    rows = f"{evaluation.sampled:,} of {evaluation.rows:,} rows"
    return Report(
        "Which method should you believe?" if of_methods else "Is attention an explanation here?",
        one_line(evaluation.verdict, 2_000),
        [
            (one_line(f.name), _STATUS[f.passed], one_line(f.detail, 500))
            for f in evaluation.findings
        ],
        messages(evaluation.warnings),
        _method_tables(evaluation) if of_methods else _attention_tables(evaluation),
        _plots(evaluation),
        [
            one_line(f"{kind.capitalize()}: {why}", 500)
            for kind, why in evaluation.unmeasured.items()
        ],
        [(_left_out(each), [*map(one_line, each.rows)]) for each in evaluation.unscored],
        one_line(" · ".join([evaluation.model.name, rows, *settings, "intervals: 95%"]), 500),
    )


def _left_out(unscored: SkippedRows) -> str:
    rows = counted(len(unscored.rows), "row")
    return one_line(f"{rows} left out of {unscored.what}. {unscored.reason}", 600)


def _ranked(evaluation: Evaluation) -> dict[str, MethodScores]:
    def merit(pair: tuple[str, MethodScores]) -> float:
        return -pair[1].scores["faithfulness"].value if "faithfulness" in pair[1].scores else 0

    return dict(sorted(evaluation.results.items(), key=merit))


def _method_tables(evaluation: Evaluation) -> list[Table]:
    results, tables, warned = _ranked(evaluation), list[Table](), False
    for section in sections.METHODS:
        found = {key: [r.scores.get(key) for r in results.values()] for key in section.measures}
        found = {key: scores for key, scores in found.items() if any(scores)}
        if not found:
            continue
        columns, headers = [*map(_cells, found.values())], [section.measures[key] for key in found]
        if not tables:
            headers += ["calls", "seconds"]
            columns.append(
                [Cell() if r.calls is None else Cell(f"{r.calls:,.0f}") for r in results.values()]
            )
            columns.append(
                [
                    Cell() if r.seconds is None else Cell(number(r.seconds, max(r.seconds, 1)))
                    for r in results.values()
                ]
            )
        lines = [
            Line(one_line(name, 60), [*cells], name in evaluation.recommended and not section.apart)
            for name, *cells in zip(results, *columns, strict=True)
        ]
        title = _titled(section, [score for scores in found.values() for score in scores if score])
        tables.append(
            Table(
                title, section.text, headers, lines, sections.APART * (section.apart and not warned)
            )
        )
        warned |= section.apart
    return tables


def _attention_tables(evaluation: Evaluation) -> list[Table]:
    scores, tables = next(iter(evaluation.results.values())).scores, []
    for section in sections.ATTENTION:
        if found := [key for key in section.measures if key in scores]:
            cells = _cells([scores[key] for key in found], reach=1)
            lines = [
                Line(section.measures[key], [cell]) for key, cell in zip(found, cells, strict=True)
            ]
            tables.append(
                Table(_titled(section, [scores[key] for key in found]), section.text, [""], lines)
            )
    return tables


def _titled(section: Section, scores: list[Metric]) -> str:
    counts = sorted({score.rows for score in scores})
    listed = " to ".join(f"{count:,}" for count in dict.fromkeys((counts[0], counts[-1])))
    return f"{section.title} ({listed} row{'s' * (counts != [1])})"


def _cells(scores: list[Metric | None], reach: float = 0) -> list[Cell]:
    ends = [0, reach, *(x for s in scores if s for x in (s.value, s.low, s.high) if x is not None)]
    lowest, span, largest = min(ends), max(ends) - min(ends) or 1, max(map(abs, ends))
    digits = largest * 10 if largest < 1 else largest  # Two digits are all that an interval bears.
    cells = []
    for score in scores:
        if score is None or score.low is None or score.high is None:
            cells.append(Cell(number(score.value, digits)) if score else Cell())
            continue
        low, value, high = ((x - lowest) / span for x in (score.low, score.value, score.high))
        interval = f"{number(score.low, digits)} to {number(score.high, digits)}"
        cells.append(Cell(number(score.value, digits), interval, (low, value, high)))
    return cells


def _plots(evaluation: Evaluation) -> list[Plot]:
    results = _ranked(evaluation)
    pens = {
        name: Pen(
            one_line(name, 60),
            _COLOURS[at % len(_COLOURS)],
            _DASHES[at // len(_COLOURS) % len(_DASHES)],
        )
        for at, name in enumerate(name for name in results if name != "random")
    } | {"random": Pen("random", "#8b949e", "4 3")}
    points = [x for result in results.values() for curve in result.curves.values() for x in curve]
    ends = points + [0, 1] * (evaluation.model.output == "probability" or not points)
    low, high, plots = min(ends), max(ends), []
    for way, word in (("delete", "deleting"), ("mask", "masking")):
        for kind, arrow in (("deletion", "↓"), ("insertion", "↑")):
            lines = [
                (
                    pens[name],
                    [
                        (at / (len(curve) - 1), (y - low) / (high - low or 1))
                        for at, y in enumerate(curve)
                    ],
                )
                for name, result in results.items()
                if (curve := result.curves.get(f"{kind}/{way}"))
            ]
            plots += [
                Plot(f"{kind.capitalize()} {arrow}, by {word}", f"{low:.2g}", f"{high:.2g}", lines)
            ] * bool(lines)
    return plots
