"""An explanation's input with its features coloured."""

from collections.abc import Iterator
from dataclasses import replace

from whyso.core.explanation import Explanation
from whyso.views.blocks import Block, Highlights, Legend
from whyso.views.explanation.bodies.base import BodyView
from whyso.views.explanation.bodies.table import body_view
from whyso.views.explanation.names import is_signed
from whyso.views.explanation.output import generated_text
from whyso.views.explanation.regions import image_overlay
from whyso.views.explanation.runs import marked_passages
from whyso.views.passage import Passage, TextRun


def input_passages(why: Explanation, strengths: list[float] | None = None) -> list[Passage]:
    """Return every field of the input, coloured by these strengths or else by its own."""
    view = body_view(why)
    return marked_passages(why, strengths or view.strengths(), view.replacements)


def input_blocks(view: BodyView) -> Iterator[Block]:
    """Yield the texts or the image, the legend, and any text that the model wrote."""
    why, texts, tooltips = view.why, input_passages(view.why), view.tooltips()
    overlay = image_overlay(why)
    yield replace(overlay, tooltips=tooltips) if overlay else Highlights(texts, tooltips)
    kinds = dict.fromkeys(run.edit for text in texts for run in text.runs if run.edit)
    yield Legend(
        *view.legend(),
        signed=is_signed(why),
        edits=[TextRun(kind, edit=kind) for kind in kinds],
        has_unread=any(field.unread for field in why.fields),
    )
    if why.output:
        yield generated_text(why, why.output)
