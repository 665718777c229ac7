"""Sentences in a few bytes per word, so that a large corpus fits in memory."""

import hashlib
from array import array
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from whyso.core.errors import InputError, quote
from whyso.core.records import SkippedRows
from whyso.core.types import Indices, Masks, Span
from whyso.probes.reading import STRUCTURAL, Sentence

NO_TREE = -2


class Corpus:
    """Each array has an item per word, or per sentence. Labels are numbers, and -1 is none."""

    def __init__(self, tasks: Sequence[str]) -> None:
        self.tasks = [task for task in tasks if task not in STRUCTURAL]
        self.needs_trees = len(self.tasks) < len(tasks)
        self.classes: dict[str, dict[str, int]] = {task: {} for task in self.tasks}
        self.per_word: dict[str, bool] = {}
        self.vocabulary: dict[str, int] = {}
        self.left_out: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.unknown = 0  # Words that the model cannot spell.
        self.keys = array("q")  # Alike for repeats of a text.
        self._texts, self._text_bounds = bytearray(), array("q", [0])
        self._bounds, self._spans = array("q", [0]), array("i")
        self._types, self._heads, self._marks = array("i"), array("i"), array("b")
        self._labels = {task: array("i") for task in self.tasks}

    def __len__(self) -> int:
        return len(self.keys)

    def add(self, sentence: Sentence, source: str) -> None:
        count, encoded = len(sentence.spans), sentence.text.encode(errors="replace")
        for task, given in (sentence.labels or {}).items():
            per_word = isinstance(given, list)
            if given and self.per_word.setdefault(task, per_word) != per_word:
                raise InputError(
                    f"The column {quote(task)} has a label per word in some rows, and one for the "
                    f"text in others ({sentence.name}). Give it one form."
                )
            own, classes = given if isinstance(given, list) else [given] * count, self.classes[task]
            self._labels[task].extend(classes.setdefault(x, len(classes)) if x else -1 for x in own)
        if self.needs_trees and sentence.heads is None:
            self.left_out[f"the trees of {source}", "it has no tree with one root"].append(
                sentence.name
            )
        self.keys.append(key_of(sentence.text))
        self._texts += encoded
        self._text_bounds.append(len(self._texts))
        self._bounds.append(self._bounds[-1] + count)
        self._spans.extend(bound for span in sentence.spans for bound in span)
        words = (sentence.text[start:end] for start, end in sentence.spans)
        self._types.extend(self.vocabulary.setdefault(w, len(self.vocabulary)) for w in words)
        self._heads.extend(sentence.heads or [NO_TREE] * count)
        self._marks.extend(sentence.punctuation or [False] * count)

    @property
    def bounds(self) -> Indices:
        return np.asarray(self._bounds)

    @property
    def types(self) -> Indices:
        return np.asarray(self._types)

    @property
    def heads(self) -> Indices:
        return np.asarray(self._heads)

    @property
    def unscored(self) -> tuple[SkippedRows, ...]:
        return tuple(SkippedRows(*key, tuple(rows)) for key, rows in self.left_out.items())

    def labels(self, task: str) -> Indices:
        """For each word. A text's label is repeated on its words."""
        return np.asarray(self._labels[task])

    def words_of(self, sentence: int) -> slice:
        return slice(self._bounds[sentence], self._bounds[sentence + 1])

    def marks(self, sentence: int) -> Masks:
        """Which of its words are punctuation."""
        return np.array(self._marks[self.words_of(sentence)], dtype=bool)

    def text(self, sentence: int) -> tuple[str, list[Span]]:
        own = self.words_of(sentence)
        bounds = self._spans[2 * own.start : 2 * own.stop]
        text = self._texts[self._text_bounds[sentence] : self._text_bounds[sentence + 1]].decode()
        return text, [*zip(bounds[::2], bounds[1::2], strict=True)]


def key_of(text: str) -> int:
    """A number that is alike for repeats of a text, however they are spaced."""
    unspaced = b"".join(text.encode(errors="replace").split())
    return int.from_bytes(hashlib.sha256(unspaced).digest()[:8], signed=True)


def rows_of(bounds: Indices, sentences: Indices) -> Indices:
    """The positions of these sentences' rows, in their order."""
    lengths = bounds[sentences + 1] - bounds[sentences]
    offsets = np.repeat(bounds[sentences] - np.cumsum(lengths) + lengths, lengths)
    return np.asarray(offsets + np.arange(lengths.sum()))
