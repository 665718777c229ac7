"""One finding of an audit, with its experiments and examples."""

from collections.abc import Iterable, Iterator, Sequence

from whyso.audits.result import Audit, AuditFinding, Excerpt, FlipCounts, Reliance, TermLabelCounts
from whyso.audits.statements import PLACE_NAMES, base_rate, term_rate
from whyso.formatting import counted, inline_text, label_text, one_line, sanitize
from whyso.views.blocks import (
    Block,
    Cell,
    Fold,
    Heading,
    Jump,
    Panel,
    Paragraph,
    Quotation,
    Table,
    Tag,
)
from whyso.views.passage import TextRun

_TAGS = {
    "poor-reasons": "Poor reasons",
    "shortcut": "Shortcut?",
    "reliance": "Relies on",
    "errors": "Errors",
    "wrong-labels": "Labels",
    "disagreement": "Two models",
    "untrusted": "Trust",
}
_MAX_ROW_NUMBERS = 200
_MAX_OTHER_LABELS = 3


def finding_tag(audit: Audit, finding: AuditFinding) -> Tag:
    """Return the kind of a finding, in the colour of how serious it is."""
    status = "doubtful" if finding.kind == "shortcut" else "plain"
    if finding.kind == "poor-reasons":
        has_limit = audit.gate and audit.gate.limit is not None
        status = "passed" if audit.passed else "failed"
        if not has_limit and (finding.rows or (audit.gate and audit.gate.untested)):
            status = "doubtful"
    return Tag(_TAGS[finding.kind], status)


def finding_panel(audit: Audit, finding: AuditFinding, number: int, *, is_leading: bool) -> Panel:
    """Return a finding with its evidence. Unless it is leading, its examples are folded away."""
    reliance, examples = finding.reliance, [*map(quotation, finding.examples)]
    blocks: list[Block] = [
        Heading(f"Finding {number}", finding_tag(audit, finding)),
        Paragraph(one_line(finding.statement, 1_000), "large"),
    ]
    if reliance:
        label = audit.labels.index(finding.label) if finding.label in audit.labels else 0
        blocks.append(Table([], [*_reliance_rows(audit, reliance, label)], text_columns=3))
    if is_leading:
        blocks += examples
    suffix = " with it" if reliance else ""
    blocks += _fold(finding.rows, "row", suffix, () if is_leading else examples)
    if reliance:
        training = (quotation(excerpt, "training row") for excerpt in reliance.training_examples)
        blocks += _fold(reliance.training_rows, "training row", suffix, training)
    return Panel([*blocks, Jump("Top", "top")], anchor=f"finding-{number}")


def quotation(excerpt: Excerpt, noun: str = "row") -> Quotation:
    """Return the stored part of a row, with its marks."""
    source = f"{noun} {excerpt.row}"
    if excerpt.id:
        source += f" ({inline_text(excerpt.id, 60)})"
    runs = [TextRun(sanitize(p.text), strength=p.strength, edit=p.edit) for p in excerpt.pieces]
    return Quotation(source, one_line(excerpt.caption, 400), runs)


def row_numbers(rows: Sequence[int]) -> str:
    """Return a list of row numbers, of which a long one is cut short."""
    numbers, more = ", ".join(map(str, rows[:_MAX_ROW_NUMBERS])), len(rows) - _MAX_ROW_NUMBERS
    return f"{numbers} and {more:,} more, in summary.json" if more > 0 else numbers


def flip_cell(trials: Sequence[FlipCounts], *, bold: bool = False) -> Cell:
    """Return how many decisions these trials flipped in all, beside their random controls."""
    tried = sum(trial.tried for trial in trials)
    if not tried:
        return Cell("no held-out row to try it on", bold=bold, meter=(0, 0))
    flips, control = sum(trial.flips for trial in trials), sum(trial.control for trial in trials)
    text = f"{flips} of {tried} flip; with random words, {control}"
    return Cell(text, bold=bold, meter=(flips / tried, control / tried))


def _fold(rows: Sequence[int], noun: str, suffix: str, examples: Iterable[Block]) -> list[Block]:
    if not rows:
        return []
    title = f"The {counted(len(rows), noun)}{suffix}"
    return [Fold(title, [*examples, Paragraph(row_numbers(rows), "muted")])]


def _reliance_rows(audit: Audit, reliance: Reliance, label: int) -> Iterator[list[str | Cell]]:
    cells = {
        "Removed": flip_cell([reliance.experiment.removal]),
        "Inserted": flip_cell([reliance.experiment.insertion]),
    }
    for name, spread in (("In training", reliance.training), ("In this data", reliance.audited)):
        if spread:
            cells[name] = _spread_cell(audit, spread, label)
    for name, cell in cells.items():
        yield [name, Cell("", meter=cell.meter), cell.text]
    places = (
        f"{share:.0%} in {PLACE_NAMES.get(place, 'other places')}"
        for place, share in reliance.places.items()
        if share >= 0.01
    )
    yield ["Where", "", ", ".join(places)]


def _spread_cell(audit: Audit, spread: TermLabelCounts, label: int) -> Cell:
    """Return how many of the texts with a term have this label, beside the share of all texts."""
    share, base = term_rate(spread, label), base_rate(spread, label)
    text = (
        f"{spread.carriers[label]:,} of {counted(sum(spread.carriers), 'text')} with it are "
        f"{label_text(audit.labels[label])} ({share:.0%}); of all, {base:.0%}"
    )
    ranked = sorted(((count, at) for at, count in enumerate(spread.carriers)), reverse=True)
    others = [f"{n:,} {label_text(audit.labels[at])}" for n, at in ranked if n and at != label]
    if others and len(audit.labels) > 2:
        text += f". Others: {', '.join(others[:_MAX_OTHER_LABELS])}"
    return Cell(text, meter=(share, base))
