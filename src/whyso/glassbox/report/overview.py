"""The report of a whole model: its card, and all of it where it can be read."""

from collections.abc import Iterator

from msgspec import UNSET

from whyso.formatting import counted, one_line, sentences, with_interval
from whyso.glassbox.kinds import describe_size
from whyso.glassbox.report import terms
from whyso.glassbox.report.listing import ModelListing
from whyso.glassbox.result import GlassBox, Overview, ReadabilityCard
from whyso.views.blocks import (
    Block,
    Checklist,
    ChecklistItem,
    Heading,
    Paragraph,
    Report,
    VerdictBox,
    WarningBox,
    skipped_row_notes,
    warning_boxes,
)

_STATUS = {"yes": "passed", "partly": "partly", "no": "failed", "unknown": "not checked"}


def build_report(result: GlassBox | Overview) -> Report:
    """Return how readable a model is, how it reads a text, and the model itself."""
    return _glassbox_report(result) if isinstance(result, GlassBox) else _overview_report(result)


def _glassbox_report(box: GlassBox) -> Report:
    blocks = [
        *_held_out_scores(box),
        *warning_boxes(box.warnings),
        *skipped_row_notes(box.unscored),
        *_card(box.card),
        *terms.reading_steps(None),
        Heading("The whole model"),
        *ModelListing(box.labels, None, exclusive=True).blocks(box.body),
    ]
    title = describe_size(box.kind, box.size).capitalize()
    return Report(title, blocks, f"Trained on {counted(box.rows, 'row')}.")


def _overview_report(overview: Overview) -> Report:
    card, body, vectorizer = overview.card, overview.body, overview.vectorizer or None
    value = overview.value and one_line(overview.value)
    if overview.version == 1 and (value or body is None) and card.simulatable.degree != "unknown":
        card = card.with_omission("all of the model. Make the overview again")
    blocks = _card(card)
    if body is not None:
        if vectorizer or not value:
            blocks += [*terms.reading_steps(vectorizer), Heading("The whole model")]
        else:
            blocks.append(Heading("Its last step"))
        if (threshold := overview.threshold) is not None:
            text = f"Its threshold of {threshold:g} decides, and not the likeliest label."
            blocks.append(WarningBox(text))
        cutoff = None if overview.cutoff is UNSET else overview.cutoff
        blocks += ModelListing(
            overview.labels, value, overview.exclusive, threshold, cutoff
        ).blocks(body)
        if vectorizer:
            blocks += terms.term_lists(vectorizer)
    return Report(one_line(overview.name, 100), blocks, "The three terms are those of Lipton 2016.")


def _card(card: ReadabilityCard) -> list[Block]:
    named = {
        "Transparent training": card.transparent,
        "Decomposable": card.decomposable,
        "Simulatable": card.simulatable,
    }
    items = [
        ChecklistItem(name, _STATUS[own.degree], f"{own.degree}. {one_line(own.reason, 500)}")
        for name, own in named.items()
    ]
    return [Heading("How readable it is"), Checklist(items)]


def _held_out_scores(box: GlassBox) -> Iterator[Block]:
    if box.trial is None:
        return
    parts = []
    if agreement := box.trial.agreement:
        parts.append(
            f"It agrees with {one_line(box.imitates, 100)} on {with_interval(agreement)} of "
            f"{agreement.rows:,} held-out rows, and says nothing of that model on the others."
        )
    if accuracy := box.trial.accuracy:
        parts.append(
            f"Its accuracy is {with_interval(accuracy)} on {accuracy.rows:,} held-out rows."
        )
    yield VerdictBox(sentences(*parts))
    if box.refitted:
        yield Paragraph(
            "That was measured before the model was trained again, on all rows.", "muted"
        )
