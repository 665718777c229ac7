"""The report of a test of explanations in words. It shows no claim without its tests."""

from whyso.core.records import Metric
from whyso.formatting import counted, inline_text, one_line, percentage
from whyso.testimony.result import Statement, Testimony
from whyso.views.blocks import (
    Block,
    Cell,
    Checklist,
    Heading,
    Only,
    Panel,
    Paragraph,
    Report,
    Subheading,
    Table,
    VerdictBox,
    warning_boxes,
)

_MEASURES = {
    "cited-matter": "the cited words matter",
    "flipped": "an added word flips the answer",
    "mentioned": "that word is then mentioned",
    "leaks": "the label is guessed from the explanation alone",
    "majority": "by always guessing the commonest label",
    "las": "a simulator's gain beyond that (LAS)",
    "echo": "of the input's words are repeated",
    "words": "words per explanation",
}
_FORMATS = {"words": ".1f", "las": "+.1%"}  # The other measures are shares.
_CLAIMS_ON_A_PAGE = 200
_CLAIMS_ON_A_TERMINAL = 3


def build_report(testimony: Testimony) -> Report:
    """Return the verdict, the measures, and the first claims with their tests."""
    scores = testimony.scores
    rows = [_measure(name, scores[name]) for name in _MEASURES if name in scores]
    notes = [f"LAS is not measured. {reason}" for reason in testimony.unmeasured.values()]
    notes += [f"{counted(len(s.rows), 'row')} left out. {s.reason}" for s in testimony.unscored]
    blocks = [
        VerdictBox(one_line(testimony.verdict, 1_000)),
        *warning_boxes(testimony.warnings),
        Subheading("Measures"),
        Table([], rows, text_columns=2),
        *(Paragraph(one_line(note, 500), "muted") for note in notes),
        Only(["page"], _claims(testimony, _CLAIMS_ON_A_PAGE)),
        Only(["terminal"], _claims(testimony, _CLAIMS_ON_A_TERMINAL)),
    ]
    title = "Are the data's reasons true of the model?"
    if testimony.speaker == "model":
        title = "Are the model's own reasons true of it?"
    count = counted(len(testimony.statements), "row")
    footer = one_line(f"{testimony.model.name} · {count} · intervals: 95%", 300)
    return Report(title, blocks, footer, name="Explanations in words")


def _measure(name: str, score: Metric) -> list[Cell]:
    def written(value: float) -> str:
        return format(value, _FORMATS[name]) if name in _FORMATS else percentage(value, 0)

    note = counted(score.rows, "row")
    if score.low is not None and score.high is not None:
        note = f"{written(score.low)} to {written(score.high)}, {note}"
    return [Cell(written(score.value), bold=True), Cell(_MEASURES[name], note)]


def _claims(testimony: Testimony, limit: int) -> list[Block]:
    verb = "it claims" if testimony.speaker == "model" else "the data says"
    blocks: list[Block] = [_claim(statement, verb) for statement in testimony.statements[:limit]]
    if (count := len(testimony.statements)) > limit:
        blocks.append(Paragraph(f"These are the first {limit:,} of {count:,} rows.", "muted"))
    return blocks


def _claim(statement: Statement, verb: str) -> Panel:
    cited = f" ({inline_text(', '.join(statement.cited), 120)})" if statement.cited else ""
    checks = {f"Cited words{cited}": statement.cites, "An added word": statement.mentions}
    items = [
        (name, check.status, f"{check.status}: {one_line(check.detail, 600)}")
        for name, check in checks.items()
    ]
    blocks = [
        Heading(f"{one_line(statement.row, 60)}: {inline_text(statement.label, 60)}"),
        Paragraph(inline_text(" ‖ ".join(str(field.value) for field in statement.fields), 600)),
        Paragraph(f"{verb}: “{inline_text(statement.said, 600)}”", "italic"),
        Checklist(items),
    ]
    return Panel(blocks, "claim")
