"""Collecting the sentences that a model can read, and splitting them for training and testing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from whyso.core.errors import InputError
from whyso.core.records import ResultWarning, SkippedRows
from whyso.core.types import Indices
from whyso.data.holdout import SEEN_IN_TRAINING, check_enough_unseen, held_out
from whyso.evaluation.row_log import RowLog
from whyso.formatting import counted, percentage
from whyso.probes.corpus import ProbeCorpus, text_key
from whyso.probes.sentence import Sentence

if TYPE_CHECKING:
    from whyso.models.hf.states import HiddenStates

_MAX_UNKNOWN_SHARE = 0.05


@dataclass(frozen=True)
class ProbeDataset:
    """A corpus and its split.

    Attributes:
        train: The training sentences. They are shuffled, as the online code needs.
        held_out: Whether the test sentences were held out of the data, and not given apart.
    """

    corpus: ProbeCorpus
    train: Indices
    test: Indices
    held_out: bool = True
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
    return SEEN_IN_TRAINING if text_key(sentence.text) in known else None
