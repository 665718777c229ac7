"""An explanation's input as runs to highlight."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from whyso.core.bodies import CounterfactualBody
from whyso.core.explanation import Explanation
from whyso.core.records import Field
from whyso.formatting import sanitize
from whyso.views.explanation.names import field_title, is_signed
from whyso.views.explanation.weights import strengths
from whyso.views.passage import Passage, TextRun


def passages(why: Explanation, shares: list[float] | None = None) -> list[Passage]:
    """Every field of the input, whole; with a counterfactual, as a diff. An image has none."""
    shares, new = shares or strengths(why), {}
    if isinstance(why.body, CounterfactualBody):
        new = dict(zip(why.body.chosen or (), why.body.replacements, strict=True))
    return [
        Passage(
            None if why.form == "text" else field_title(field.name),
            [replace(run, signed=is_signed(why)) for run in _diff(_runs(why, field, shares), new)],
        )
        for field in why.fields
        if not why.image
    ]


def _diff(runs: Iterable[TextRun], replacements: Mapping[int, str]) -> Iterator[TextRun]:
    for run in runs:
        if run.feature is None or run.feature not in replacements:
            yield run
            continue
        yield TextRun(run.text, run.feature, edit="deleted")
        if new := replacements[run.feature]:
            yield from (TextRun(" "), TextRun(sanitize(new), run.feature, edit="inserted"))


def _runs(why: Explanation, field: Field, strengths: list[float]) -> Iterator[TextRun]:
    own = [index for index in range(len(strengths)) if why.features[index].field == field.name]
    text = field.value
    if not isinstance(text, str) or (own and not why.features[own[0]].spans):
        yield TextRun(sanitize(str(text)), own[0], strengths[own[0]]) if own else TextRun(str(text))
        return
    marked = [(span, index) for index in own for span in why.features[index].spans]
    if why.span and why.span.field == field.name:
        marked.append((why.span.spans[0], -2))
    position = 0
    for (start, end), index in sorted(marked + [(span, -1) for span in field.unread]):
        if start > position:
            yield TextRun(sanitize(text[position:start]))
        piece = sanitize(text[start:end])
        yield (
            TextRun(piece, unread=index == -1, focus=index == -2)
            if index < 0
            else TextRun(piece, index, strengths[index])
        )
        position = end
    if position < len(text):
        yield TextRun(sanitize(text[position:]))
