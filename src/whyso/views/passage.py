"""The user's text as runs to highlight."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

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
    """The runs of one field. It has a title only where there are others to tell it from."""

    title: str | None
    runs: list[TextRun]

    @property
    def length(self) -> int:
        """The number of characters."""
        return sum(len(run.text) for run in self.runs)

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
