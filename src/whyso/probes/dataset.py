"""The sentences that a model can read, at a few bytes per word, split for training and testing."""

import hashlib
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from whyso.core.errors import InputError, quote
from whyso.core.records import ResultWarning, SkippedRows
from whyso.core.types import Indices, Masks, Span
from whyso.data.holdout import SEEN_IN_TRAINING, check_enough_unseen, held_out
from whyso.evaluation.row_log import RowLog
from whyso.formatting import counted, percentage
from whyso.probes.readers import STRUCTURAL_TASKS, Sentence

if TYPE_CHECKING:
    from whyso.models.hf.states import HiddenStates

_NO_TREE = -2  # The head of each word of a sentence that has no tree.

_MAX_UNKNOWN_SHARE = 0.05
MIN_TRAINING_ROWS, MIN_TEST_ROWS = 20, 5


class ProbeCorpus:
    """Sentences with their labels and trees, in flat arrays. Labels are numbers, and -1 is none.

    Attributes:
        classes: For each task that is not structural, the number of each label.
        per_word: For each such task, whether it has a label per word or one per text.
        vocabulary: The number of each distinct word.
        keys: The `_text_key` of each sentence.
        unknown_words: How many words the model reads as its unknown token.
        token_digest: A hash of the model's tokens for all sentences.
    """

    def __init__(self, tasks: Sequence[str]) -> None:
        labelled = [task for task in tasks if task not in STRUCTURAL_TASKS]
        self.classes: dict[str, dict[str, int]] = {task: {} for task in labelled}
        self.needs_trees = len(self.classes) < len(tasks)
        self.per_word: dict[str, bool] = {}
        self.vocabulary: dict[str, int] = {}
        self.keys = array("q")
        self.unknown_words = 0
        self.token_digest = hashlib.sha256()
        self._texts, self._text_bounds = bytearray(), array("q", [0])
        self._bounds, self._spans = array("q", [0]), array("i")
        self._word_ids, self._heads, self._punctuation = array("i"), array("i"), array("b")
        self._labels = {task: array("i") for task in self.classes}

    def __len__(self) -> int:
        return len(self.keys)

    def add(self, sentence: Sentence) -> None:
        """Append a sentence."""
        count = len(sentence.spans)
        for task, given in sentence.labels.items():
            per_word = isinstance(given, list)
            if given and self.per_word.setdefault(task, per_word) != per_word:
                raise InputError(
                    f"The column {quote(task)} has a label per word in some rows, and one for the "
                    f"text in others ({sentence.name}). Give it one form."
                )
            classes = self.classes[task]
            for label in given if isinstance(given, list) else [given] * count:
                self._labels[task].append(classes.setdefault(label, len(classes)) if label else -1)
        self.keys.append(_text_key(sentence.text))
        self._texts += sentence.text.encode(errors="replace")
        self._text_bounds.append(len(self._texts))
        self._bounds.append(self._bounds[-1] + count)
        self._spans.extend(bound for span in sentence.spans for bound in span)
        words = (sentence.text[start:end] for start, end in sentence.spans)
        self._word_ids.extend(self.vocabulary.setdefault(w, len(self.vocabulary)) for w in words)
        self._heads.extend(sentence.heads or [_NO_TREE] * count)
        self._punctuation.extend(sentence.punctuation or [False] * count)

    @property
    def bounds(self) -> Indices:
        """Where each sentence begins among the words, and where the last one ends."""
        return np.asarray(self._bounds)

    @property
    def word_ids(self) -> Indices:
        """Each word's number in the vocabulary."""
        return np.asarray(self._word_ids)

    def labels(self, task: str) -> Indices:
        """Return each word's label. A text's label is repeated on its words."""
        return np.asarray(self._labels[task])

    def has_tree(self) -> Masks:
        """Return for each sentence whether it has a tree with at least one edge."""
        first_heads = np.asarray(self._heads)[self.bounds[:-1]]
        return np.asarray((first_heads != _NO_TREE) & (np.diff(self.bounds) > 1))

    def heads(self, sentence: int) -> Indices:
        """Return the position of each word's head in a sentence. The root's is -1."""
        return np.asarray(self._heads[self._words(sentence)])

    def punctuation(self, sentence: int) -> Masks:
        """Return which words of a sentence are punctuation."""
        return np.array(self._punctuation[self._words(sentence)], dtype=bool)

    def text(self, sentence: int) -> tuple[str, list[Span]]:
        """Return a sentence's text, and the spans of its words."""
        words = self._words(sentence)
        bounds = self._spans[2 * words.start : 2 * words.stop]
        text = self._texts[self._text_bounds[sentence] : self._text_bounds[sentence + 1]].decode()
        return text, [*zip(bounds[::2], bounds[1::2], strict=True)]

    def _words(self, sentence: int) -> slice:
        return slice(self._bounds[sentence], self._bounds[sentence + 1])


def _text_key(text: str) -> int:
    """Return a hash that is equal for repeats of a text, however they are spaced."""
    unspaced = b"".join(text.encode(errors="replace").split())
    return int.from_bytes(hashlib.sha256(unspaced).digest()[:8], signed=True)


def rows_of(bounds: Indices, sentences: Indices) -> Indices:
    """Return the positions of these sentences' rows, in the order of the sentences."""
    lengths = bounds[sentences + 1] - bounds[sentences]
    offsets = np.repeat(bounds[sentences] - np.cumsum(lengths) + lengths, lengths)
    return np.asarray(offsets + np.arange(lengths.sum()))


@dataclass(frozen=True)
class ProbeDataset:
    """A corpus and its split."""

    corpus: ProbeCorpus
    train: Indices  # The training sentences. They are shuffled, as the online code needs.
    test: Indices
    held_out: bool = True  # Whether the test sentences were held out of the data, not given apart.
    skipped: tuple[SkippedRows, ...] = ()
    warnings: Sequence[ResultWarning] = ()


def build_dataset(
    tasks: Sequence[str],
    sentences: Iterable[Sentence],
    test_sentences: Iterable[Sentence] | None,
    model: "HiddenStates",
    seed: int,
) -> ProbeDataset:
    """Read the sentences into a corpus. Without test sentences, a fifth is held out."""
    corpus, log = ProbeCorpus(tasks), RowLog()
    _add_sentences(corpus, sentences, "the data", model, log)
    if test_sentences is None:
        per_text = [task for task, per_word in corpus.per_word.items() if not per_word]
        strata = corpus.labels(per_text[0])[corpus.bounds[:-1]].tolist() if per_text else None
        is_test = held_out(corpus.keys, strata, seed)
    else:
        size = len(corpus)
        _add_sentences(corpus, test_sentences, "the test data", model, log)
        is_test = np.arange(len(corpus)) >= size
    warnings = []
    if long := sum(len(each.rows) for each in log.skipped if each.reason == model.too_long):
        message = f"{counted(long, 'sentence')} did not fit the model, and had to be left out."
        warnings.append(ResultWarning("too-long", message))
    if (unknown := corpus.unknown_words / corpus.bounds[-1]) > _MAX_UNKNOWN_SHARE:
        message = (
            f"The model cannot spell {percentage(unknown, 0)} of the words, and reads them all "
            "alike. Use a model of this language."
        )
        warnings.append(ResultWarning("unknown-token", message))
    train = np.random.default_rng(seed).permutation(np.flatnonzero(~is_test))
    test = np.flatnonzero(is_test)
    return ProbeDataset(corpus, train, test, test_sentences is None, log.skipped, warnings)


def _add_sentences(
    corpus: ProbeCorpus,
    sentences: Iterable[Sentence],
    source: str,
    model: "HiddenStates",
    log: RowLog,
) -> None:
    """Add the sentences that are usable and new to the corpus, and log the others."""
    size, known = len(corpus), set(corpus.keys)
    for sentence in sentences:
        fault = _fault(sentence, corpus, known)
        tokens = fault or model.aligned(sentence.text, sentence.spans)
        if isinstance(tokens, str):
            log.skip(source, sentence.name, tokens)
            continue
        corpus.add(sentence)
        corpus.token_digest.update(tokens.signature)
        corpus.unknown_words += tokens.unknown
        if corpus.needs_trees and sentence.heads is None:
            log.skip(f"the trees of {source}", sentence.name, "it has no tree with one root")
    skipped = {each.reason: len(each.rows) for each in log.skipped if each.what == source}
    check_enough_unseen(len(corpus) - size, skipped.get(SEEN_IN_TRAINING, 0))
    if len(corpus) == size:
        reasons = ", ".join(f"{count:,} where {reason}" for reason, count in skipped.items())
        raise InputError(
            f"There is nothing to probe in {source}{': ' if reasons else ''}{reasons}. "
            "Check the file, and the annotation with its letter case."
        )


def _fault(sentence: Sentence, corpus: ProbeCorpus, known: set[int]) -> str | None:
    if sentence.fault or not sentence.spans:
        return sentence.fault or "it has no text"
    if not (corpus.needs_trees or any(map(any, sentence.labels.values()))):
        return "it has no label"
    return SEEN_IN_TRAINING if _text_key(sentence.text) in known else None
