"""DistilBERT tabulated on every subset of a sentence's words, so that the truth is known."""

import hashlib
from dataclasses import dataclass
from itertools import compress

import numpy as np

from benchmarks.common import ROOT, batched_predict, rows

CACHE = ROOT / ".cache" / "tables"


@dataclass
class Table:
    """A game over the words w0, w1, ...; row i keeps the words whose bit is set in i."""

    size: int
    scores: np.ndarray

    @property
    def text(self):
        return " ".join(f"w{j}" for j in range(self.size))

    @property
    def label(self):
        return int(self.scores[-1].argmax())

    def __call__(self, texts):
        return self.scores[[sum(1 << int(word[1:]) for word in text.split()) for text in texts]]


def all_masks(size):
    return (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool)


def tabulate(words):
    path = CACHE / f"{hashlib.sha256(' '.join(words).encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        masks = all_masks(len(words))
        order = np.argsort(masks.sum(axis=1), kind="stable")
        scores = np.empty((len(masks), 2))
        scores[order] = batched_predict([" ".join(compress(words, mask)) for mask in masks[order]])
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, scores)
    return Table(len(words), np.load(path))


def tables(size, count):
    """The first `count` SST-2 development sentences of `size` words, from row 100 on."""
    sentences = [row["text"].split() for row in rows("sst2/dev")[100:]]
    return [tabulate(words) for words in [s for s in sentences if len(s) == size][:count]]
