"""The user's text as runs to highlight: their excerpts, their lines, and their visual order."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from icu4py.breakers import CharacterBreaker, LineBreaker

from whyso.formatting import elide


@dataclass(frozen=True)
class TextRun:
    """A stretch of text that is marked in one way.

    Attributes:
        feature: The position of the feature that it belongs to.
        strength: That feature's weight, as a signed share of the largest.
        unread: Whether it lies past the model's limit.
        signed: Whether its sign means for or against the target.
        edit: What a change did to it.
        focus: Whether it is the span that is explained.
        struck: Whether a test left it out. It keeps its highlight.
    """

    text: str
    feature: int | None = None
    strength: float = 0.0
    unread: bool = False
    signed: bool = True
    edit: Literal["deleted", "inserted"] | None = None
    focus: bool = False
    struck: bool = False

    @property
    def marked(self) -> bool:
        """Whether an excerpt must show it."""
        return bool(self.strength or self.edit or self.struck)


@dataclass(frozen=True)
class Passage:
    """The runs of one field. It has a title only where there are others to tell it from.

    One that `is_value`, such as a category, is a line of a table, with a `note` beside it.
    """

    title: str | None
    runs: list[TextRun]
    is_value: bool = False
    note: str = ""

    @property
    def length(self) -> int:
        """The number of characters."""
        return sum(len(run.text) for run in self.runs)

    def as_line(self) -> list[TextRun]:
        """Return the runs of a value, between its title and its note."""
        note = [TextRun(f"  ({self.note})")] if self.note else []
        return [TextRun(f"{self.title}: "), *self.runs, *note]

    def with_unread_cut(self, length: int) -> list[TextRun]:
        """Return the runs, with a long unread part cut to the end nearest to what was read."""
        runs = []
        for position, run in enumerate(self.runs):
            if run.unread and len(run.text) > 2 * length:
                note = f"[{len(run.text) - length:,} more characters]"
                start, end = run.text[:length], run.text[-length:]
                text = f"{start}… {note}" if position else f"{note} …{end}"
                run = replace(run, text=text)
            runs.append(run)
        return runs

    def excerpt(self, around: int) -> list[TextRun]:
        """Return the marked runs, with about so many characters of text on each side of them."""
        groups = [[*group] for _, group in groupby(self.runs, lambda run: run.marked)]
        runs = []
        for position, group in enumerate(groups):
            if group[0].marked:
                runs += group
                continue
            is_last = position == len(groups) - 1
            text = "".join(run.text for run in group)
            keep_start = position > 0 or is_last
            runs.append(TextRun(elide(text, around, keep_start=keep_start, keep_end=not is_last)))
        return runs


def wrap(
    runs: Sequence[TextRun], width: float, measure: Callable[[str], float]
) -> Iterator[list[TextRun]]:
    """Yield lines no wider than `width`, broken where the text's own script allows."""
    line: list[TextRun] = []
    used = 0.0
    for chunk in _unbreakable_chunks(runs):
        fits = measure("".join(run.text for run in chunk).rstrip()) <= width
        for part in [chunk] if fits else _characters(chunk):
            text = "".join(run.text for run in part)
            if line and used + measure(text.rstrip()) > width:
                yield _finish_line(line)
                line, used = [], 0.0
            line += part
            used += measure(text.rstrip("\n"))
            if text.endswith("\n"):
                yield _finish_line(line)
                line, used = [], 0.0
    if line:
        yield _finish_line(line)


def wrap_text(text: str, width: float, measure: Callable[[str], float]) -> list[str]:
    """Return a plain text broken into lines, as `wrap` breaks runs."""
    return ["".join(run.text for run in line) for line in wrap([TextRun(text)], width, measure)]


def _unbreakable_chunks(runs: Sequence[TextRun]) -> Iterator[list[TextRun]]:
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


def _characters(chunk: list[TextRun]) -> list[list[TextRun]]:
    return [[replace(run, text=c)] for run in chunk for c in CharacterBreaker(run.text, "en")]


def _finish_line(line: list[TextRun]) -> list[TextRun]:
    """Return a line without its trailing space, and with the parts of one run joined again."""
    joined: list[TextRun] = []
    for run in line:
        if joined and replace(joined[-1], text="") == replace(run, text=""):
            run = replace(run, text=joined.pop().text + run.text)
        joined.append(run)
    while joined and not joined[-1].text.strip():
        joined.pop()
    if joined:
        joined[-1] = replace(joined[-1], text=joined[-1].text.rstrip())
    return joined


def visual_order(line: list[TextRun], right_to_left: bool) -> list[tuple[TextRun, bool]]:
    """Return a line's runs from left to right, each with whether it reads right to left."""
    own = [is_right_to_left(run.text) for run in line]
    resolved = []
    for at, run in enumerate(line):
        before = next((d for d in reversed(own[: at + 1]) if d is not None), right_to_left)
        after = next((d for d in own[at:] if d is not None), right_to_left)
        resolved.append((run, before if before == after else right_to_left))
    stretches = [list(group) for _, group in groupby(resolved, key=lambda pair: pair[1])]
    ordered = [stretch[::-1] if stretch[0][1] else stretch for stretch in stretches]
    return [pair for stretch in (ordered[::-1] if right_to_left else ordered) for pair in stretch]


def is_right_to_left(text: str) -> bool | None:
    """Return whether the first letter reads right to left, or None where there is no letter."""
    kinds = (kind for c in text if (kind := unicodedata.bidirectional(c)) in ("L", "R", "AL"))
    return next((kind != "L" for kind in kinds), None)
