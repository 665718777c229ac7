"""A model's card, and the whole of it where it can be read."""

from collections.abc import Iterator

from msgspec import UNSET

from whyso.core.records import Metric
from whyso.formatting import counted, one_line, percentage
from whyso.glassbox.report import terms
from whyso.glassbox.report.listing import Lister
from whyso.glassbox.report.names import described
from whyso.glassbox.result import Card, GlassBox, Overview
from whyso.views.sheet.blocks import Block, Marks, Prose, Sheet, notes

_STATUS = {"yes": "passed", "partly": "partly", "no": "failed", "unknown": "not checked"}


def sheet(result: GlassBox | Overview) -> Sheet:
    blocks, card, body = list[Block](), result.card, result.body
    if isinstance(result, GlassBox):
        title = described(result.kind, result.size).capitalize()
        lister, vectorizer = Lister(result.labels, None, True), None
        blocks += [*_trial(result), *notes(result.warnings, result.unscored)]
        footer = f"Trained on {counted(result.rows, 'row')}."
    else:
        title, vectorizer = one_line(result.name, 100), result.vectorizer or None
        value = result.value and one_line(result.value)
        cutoff = None if result.cutoff is UNSET else result.cutoff
        lister = Lister(result.labels, value, result.exclusive, result.threshold, cutoff)
        footer = "The three terms are those of Lipton 2016."
        if result.version == 1 and (value or body is None) and card.simulatable.degree != "unknown":
            card = card.lacking("all of the model. Make the overview again")
    blocks += [Prose("How readable it is", "heading"), _card(card)]
    if body is None:
        return Sheet(title, blocks, footer)
    if is_whole := bool(vectorizer or not lister.value):
        blocks.append(Prose("How it reads a text", "heading"))
        by_hand = (Prose(each, "plain") for each in terms.GLASS_BOX)
        blocks += terms.instructions(vectorizer) if vectorizer else by_hand
    blocks.append(Prose("The whole model" if is_whole else "Its last step", "heading"))
    if lister.threshold is not None:
        told = f"Its threshold of {lister.threshold:g} decides, and not the likeliest label."
        blocks.append(Prose(told, "warning"))
    blocks += [*lister.blocks(body), *(terms.tables(vectorizer) if vectorizer else ())]
    return Sheet(title, blocks, footer)


def with_interval(score: Metric) -> str:
    if score.low is None or score.high is None:
        return percentage(score.value)
    return f"{percentage(score.value)} ({percentage(score.low)} to {percentage(score.high)})"


def _card(card: Card) -> Marks:
    named = {
        "Transparent training": card.transparent,
        "Decomposable": card.decomposable,
        "Simulatable": card.simulatable,
    }
    return Marks(
        [
            (name, _STATUS[j.degree], f"{j.degree}. {one_line(j.reason, 500)}")
            for name, j in named.items()
        ]
    )


def _trial(box: GlassBox) -> Iterator[Prose]:
    if box.trial is None:
        return
    told = []
    if agreement := box.trial.agreement:
        told.append(
            f"It agrees with {one_line(box.imitates, 100)} on {with_interval(agreement)} of "
            f"{agreement.rows:,} held-out rows, and says nothing of that model on the others."
        )
    if accuracy := box.trial.accuracy:
        told.append(
            f"Its accuracy is {with_interval(accuracy)} on {accuracy.rows:,} held-out rows."
        )
    yield Prose(" ".join(told), "verdict")
    if box.refitted:
        yield Prose("That was measured before the model was trained again, on all rows.")
