"""A model's card, and the whole of it where it can be read."""

from collections.abc import Iterator

from whyso.core.evaluation import Score
from whyso.core.glassbox import Card, GlassBox, Overview
from whyso.views.readable.listing import Lister
from whyso.views.readable.names import described
from whyso.views.sheet.blocks import Block, Marks, Prose, Sheet, notes
from whyso.views.text import counted, one_line

_STATUS = {"yes": "passed", "partly": "partly", "no": "failed", "unknown": "not checked"}


def sheet(result: GlassBox | Overview) -> Sheet:
    blocks: list[Block] = []
    if isinstance(result, GlassBox):
        title, lister = (
            described(result.kind, result.size).capitalize(),
            Lister(result.labels, None, True),
        )
        blocks += [*_trial(result), *notes(result.warnings, result.unscored)]
        footer = (
            f"Trained on {counted(result.rows, 'row')}. It reads words and signs, in lower case."
        )
    else:
        title, lister = (
            one_line(result.name, 100),
            Lister(result.labels, result.value and one_line(result.value), result.exclusive),
        )
        footer = "The three terms are those of Lipton 2016."
    blocks += [Prose("How readable it is", "heading"), _card(result.card)]
    if result.body is not None:
        blocks.append(Prose("The whole model", "heading"))
        if isinstance(result, Overview) and result.threshold is not None:
            told = f"Its threshold of {result.threshold:g} decides, and not the likeliest label."
            blocks.append(Prose(told, "warning"))
        blocks += lister.blocks(result.body)
    return Sheet(title, blocks, footer)


def with_interval(score: Score) -> str:
    known = score.low is not None and score.high is not None
    return f"{score.value:.1%}" + (f" ({score.low:.1%} to {score.high:.1%})" if known else "")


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
