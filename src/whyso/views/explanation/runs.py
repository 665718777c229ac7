"""An explanation's input as runs of text to highlight."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from whyso.core.explanation import Explanation
from whyso.core.records import Field
from whyso.formatting import sanitize
from whyso.views.explanation.names import field_title, is_signed
from whyso.views.passage import Passage, TextRun

_UNREAD, _FOCUS = -1, -2  # In place of a feature's position.


def marked_passages(
    why: Explanation, strengths: Sequence[float], replacements: Mapping[int, str]
) -> list[Passage]:
    """Return every field of the input, whole, with replacements as a diff. An image has none."""
    if why.image:
        return []
    passages = []
    for field in why.fields:
        runs = _diff(_field_runs(why, field, strengths), replacements)
        if not is_signed(why):
            runs = (replace(run, signed=False) for run in runs)
        passages.append(Passage(None if why.form == "text" else field_title(field.name), [*runs]))
    return passages


def _diff(runs: Iterable[TextRun], replacements: Mapping[int, str]) -> Iterator[TextRun]:
    for run in runs:
        if run.feature is None or run.feature not in replacements:
            yield run
            continue
        yield TextRun(run.text, run.feature, edit="deleted")
        if new := replacements[run.feature]:
            yield TextRun(" ")
            yield TextRun(sanitize(new), run.feature, edit="inserted")


def _field_runs(why: Explanation, field: Field, strengths: Sequence[float]) -> Iterator[TextRun]:
    own = [index for index in range(len(strengths)) if why.features[index].field == field.name]
    text = field.value
    if not isinstance(text, str) or (own and not why.features[own[0]].spans):
        yield TextRun(sanitize(str(text)), own[0], strengths[own[0]]) if own else TextRun(str(text))
        return
    marked = [(span, index) for index in own for span in why.features[index].spans]
    marked += [(span, _UNREAD) for span in field.unread]
    if why.span and why.span.field == field.name:
        marked.append((why.span.spans[0], _FOCUS))
    position = 0
    for (start, end), index in sorted(marked):
        if start > position:
            yield TextRun(sanitize(text[position:start]))
        piece = sanitize(text[start:end])
        if index < 0:
            yield TextRun(piece, unread=index == _UNREAD, focus=index == _FOCUS)
        else:
            yield TextRun(piece, index, strengths[index])
        position = end
    if position < len(text):
        yield TextRun(sanitize(text[position:]))
