"""One sentence with its annotations, as it is read from a treebank or a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from whyso.core.types import Span

STRUCTURAL_TASKS = ("distance", "depth")


@dataclass(frozen=True)
class Sentence:
    """A text, the spans of its words, and its annotations.

    Attributes:
        name: Where it stands in the data, such as "line 12".
        labels: For each task, one label for the text or a list with one per word. "" is none.
        heads: The position of each word's head, with -1 for the root.
        fault: Why it could not be read, if so.
    """

    name: str
    text: str = ""
    spans: Sequence[Span] = ()
    labels: dict[str, str | list[str]] = field(default_factory=dict)
    heads: Sequence[int] | None = None
    punctuation: Sequence[bool] | None = None
    fault: str | None = None


def join_words(words: Sequence[str], no_space_after: Sequence[bool] = ()) -> tuple[str, list[Span]]:
    """Return the text of some words with spaces between them, and their spans in it."""
    text, spans = "", []
    for at, word in enumerate(words):
        if at and not (no_space_after and no_space_after[at - 1]):
            text += " "
        spans.append((len(text), len(text) + len(word)))
        text += word
    return text, spans
