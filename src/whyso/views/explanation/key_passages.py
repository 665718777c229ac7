"""The few sentences of a long text that hold most of its key words' weight."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from whyso.core.main_reasons import MOST_AGAINST, MOST_FOR, NOTABLE
from whyso.core.types import FieldName, Span
from whyso.formatting import sanitize
from whyso.units import breaks
from whyso.views.blocks import Block, Highlights, Subheading
from whyso.views.explanation.bodies.base import BodyView
from whyso.views.explanation.names import field_title
from whyso.views.passage import Passage, TextRun

_CONTEXT = 70  # The characters that are shown to each side of a key word, in a long sentence.

_Sentence = tuple[FieldName, Span]


def key_passage_blocks(view: BodyView) -> Iterator[Block]:
    """Yield the strongest sentences for and against, in which only the key words are marked."""
    why, strengths = view.why, view.strengths()
    texts = {field.name: field.value for field in why.fields if isinstance(field.value, str)}
    spans = {name: breaks.sentences(text) for name, text in texts.items()}
    words = defaultdict[_Sentence, list[tuple[Span, int]]](list)
    for index, feature in enumerate(why.features):
        for span in feature.spans if feature.group == "key" and strengths[index] else ():
            own = spans[feature.field]
            at = bisect_right(own, span[0], key=lambda sentence: sentence[0]) - 1
            words[feature.field, own[max(at, 0)]].append((span, index))
    sums = {place: sum(strengths[index] for _, index in own) for place, own in words.items()}
    least, passages = NOTABLE * max(map(abs, sums.values()), default=0), []
    for sign, most, side in zip((1, -1), (MOST_FOR, MOST_AGAINST), view.legend(), strict=True):
        ranked = sorted(sums, key=lambda place: -sign * sums[place])[:most]
        for number, place in enumerate(each for each in ranked if sign * sums[each] > least):
            name, span = place
            titles = [side] * (not number) + [f"in {field_title(name)}"] * (len(why.fields) > 1)
            whole = Passage(
                ", ".join(titles) or None, _runs(texts[name], span, words[place], strengths)
            )
            passages.append(replace(whole, runs=whole.excerpt(_CONTEXT)))
    if passages:
        yield Subheading("Key passages")
        yield Highlights(passages, view.tooltips(), small=True)


def _runs(
    text: str, sentence: Span, words: list[tuple[Span, int]], strengths: list[float]
) -> list[TextRun]:
    runs, position = [], sentence[0]
    for (start, end), index in sorted(words):
        runs.append(TextRun(sanitize(text[position:start])))
        runs.append(TextRun(sanitize(text[start:end]), index, strengths[index]))
        position = end
    runs.append(TextRun(sanitize(text[position : sentence[1]])))
    return [run for run in runs if run.text]
