"""The user's text as runs to highlight."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal


@dataclass(frozen=True)
class TextRun:
    """A stretch of text. `strength` is its feature's weight as a signed share of the largest."""

    text: str
    feature: int | None = None
    strength: float = 0.0
    unread: bool = False
    signed: bool = True  # Whether its sign means for or against the target.
    edit: Literal["deleted", "inserted"] | None = None
    focus: bool = False  # Whether it is the span that is explained.
    struck: bool = False  # Whether a test left it out. It keeps its highlight.

    @property
    def marked(self) -> bool:
        return bool(self.strength or self.edit or self.struck)


@dataclass(frozen=True)
class Passage:
    """One field. It has a title only where there are others to tell it from."""

    title: str | None
    runs: list[TextRun]

    @property
    def length(self) -> int:
        return sum(len(run.text) for run in self.runs)

    def brief(self, most: int) -> list[TextRun]:
        """The runs, with a long unread part cut down to its end nearest the text that was read."""
        runs = []
        for position, run in enumerate(self.runs):
            if run.unread and len(run.text) > 2 * most:
                note = f"[{len(run.text) - most:,} more characters]"
                text = f"{run.text[:most]}… {note}" if position else f"{note} …{run.text[-most:]}"
                run = replace(run, text=text)
            runs.append(run)
        return runs

    def excerpt(self, around: int) -> list[TextRun]:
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
            runs.append(TextRun(text))
        return runs
