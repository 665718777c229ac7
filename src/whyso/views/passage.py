"""The user's text as runs to highlight, and those runs broken into lines."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from icu4py.breakers import CharacterBreaker, LineBreaker

from whyso.core.bodies import CounterfactualBody, Selection
from whyso.core.explanation import Explanation
from whyso.core.phrases import per_word
from whyso.core.records import Field
from whyso.views.names import field_title, is_ranking, is_signed
from whyso.views.text import Z95, inert


@dataclass(frozen=True)
class Run:
    """A stretch of text. `strength` is its feature's weight as a signed share of the largest."""

    text: str
    feature: int | None = None
    strength: float = 0.0
    unread: bool = False
    signed: bool = True  # Whether its sign means for or against the target.
    edit: Literal["deleted", "inserted"] | None = None
    focus: bool = False  # Whether it is the span that is explained.

    @property
    def marked(self) -> bool:
        return bool(self.strength or self.edit)


@dataclass(frozen=True)
class Passage:
    """One field. It has a title only where there are others to tell it from."""

    title: str | None
    runs: list[Run]

    @property
    def length(self) -> int:
        return sum(len(run.text) for run in self.runs)

    def brief(self, most: int) -> list[Run]:
        """The runs, with a long unread part cut down to its end nearest the text that was read."""
        runs = []
        for position, run in enumerate(self.runs):
            if run.unread and len(run.text) > 2 * most:
                note = f"[{len(run.text) - most:,} more characters]"
                text = f"{run.text[:most]}… {note}" if position else f"{note} …{run.text[-most:]}"
                run = replace(run, text=text)
            runs.append(run)
        return runs

    def excerpt(self, around: int) -> list[Run]:
        """The marked runs, with about so many characters of the text on each side of them."""
        groups = [[*group] for _, group in groupby(self.runs, lambda run: run.marked)]
        runs = []
        for position, group in enumerate(groups):
            text = " ".join(f"<{''.join(run.text for run in group)}>".split())[1:-1]
            if group[0].marked:
                runs += group
                continue
            if len(text) > 2 * around + 3:
                head, tail = text[:around], text[len(text) - around :]
                head, tail = head[: head.rfind(" ") + 1] or head, tail[max(tail.find(" "), 0) :]
                text = (
                    head * (position > 0 or len(groups) == 1)
                    + "…"
                    + tail * (position < len(groups) - 1)
                )
            runs.append(Run(text))
        return runs


def strengths(why: Explanation) -> list[float]:
    """Each word's or region's weight, with its share of its phrases', beside the largest."""
    if isinstance(why.body, Selection):
        chosen = set(why.body.chosen or ())
        return [float(index in chosen) for index in range(len(why.features))]
    weights, stderr = why.weights, why.stderr
    # A weight whose interval holds zero may be noise, so it gets no colour.
    sure = abs(weights) > (0 if stderr is None else Z95 * stderr)
    if is_ranking(why):
        sure |= abs(weights) >= sorted(abs(weights))[-len(weights) // 8]
    largest = abs(per_word(weights, why.features)).max() or 1
    return list((per_word(sure * weights, why.features) / largest).clip(-1, 1).tolist())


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


def _diff(runs: Iterable[Run], replacements: Mapping[int, str]) -> Iterator[Run]:
    for run in runs:
        if run.feature is None or run.feature not in replacements:
            yield run
            continue
        yield Run(run.text, run.feature, edit="deleted")
        if new := replacements[run.feature]:
            yield from (Run(" "), Run(inert(new), run.feature, edit="inserted"))


def _runs(why: Explanation, field: Field, strengths: list[float]) -> Iterator[Run]:
    own = [index for index in range(len(strengths)) if why.features[index].field == field.name]
    text = field.value
    if not isinstance(text, str) or (own and not why.features[own[0]].spans):
        yield Run(inert(str(text)), own[0], strengths[own[0]]) if own else Run(str(text))
        return
    marked = [(span, index) for index in own for span in why.features[index].spans]
    if why.span and why.span.field == field.name:
        marked.append((why.span.spans[0], -2))
    position = 0
    for (start, end), index in sorted(marked + [(span, -1) for span in field.unread]):
        if start > position:
            yield Run(inert(text[position:start]))
        piece = inert(text[start:end])
        yield (
            Run(piece, unread=index == -1, focus=index == -2)
            if index < 0
            else Run(piece, index, strengths[index])
        )
        position = end
    if position < len(text):
        yield Run(inert(text[position:]))


def wrap(runs: Sequence[Run], width: float, measure: Callable[[str], float]) -> Iterator[list[Run]]:
    """Lines no wider than `width`, broken where the text's own script allows."""
    line: list[Run] = []
    used = 0.0
    for chunk in _unbreakable(runs):
        fits = measure("".join(run.text for run in chunk).rstrip()) <= width
        for part in [chunk] if fits else _characters(chunk):
            text = "".join(run.text for run in part)
            if line and used + measure(text.rstrip()) > width:
                yield _tidied(line)
                line, used = [], 0.0
            line += part
            used += measure(text.rstrip("\n"))
            if text.endswith("\n"):
                yield _tidied(line)
                line, used = [], 0.0
    if line:
        yield _tidied(line)


def _unbreakable(runs: Sequence[Run]) -> Iterator[list[Run]]:
    rest = [replace(run, text=run.text.replace("\t", "    ")) for run in reversed(runs)]
    for piece in LineBreaker("".join(run.text for run in reversed(rest)), "en"):
        chunk, needed = [], len(piece)
        while needed:
            run = rest.pop()
            if len(run.text) > needed:
                rest.append(replace(run, text=run.text[needed:]))
            chunk.append(replace(run, text=run.text[:needed]))
            needed -= len(chunk[-1].text)
        yield chunk


def _characters(chunk: list[Run]) -> list[list[Run]]:
    return [[replace(run, text=c)] for run in chunk for c in CharacterBreaker(run.text, "en")]


def _tidied(line: list[Run]) -> list[Run]:
    """Without its trailing space, and with the parts of one run joined again."""
    joined: list[Run] = []
    for run in line:
        if joined and replace(joined[-1], text="") == replace(run, text=""):
            run = replace(run, text=joined.pop().text + run.text)
        joined.append(run)
    while joined and not joined[-1].text.strip():
        joined.pop()
    if joined:
        joined[-1] = replace(joined[-1], text=joined[-1].text.rstrip())
    return joined
