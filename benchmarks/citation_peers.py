"""Other ways to weigh the sentences of a context, on the scores that whyso gets."""

import json
from collections import Counter

import numpy as np
from sklearn.linear_model import Lasso

from benchmarks.common import ROOT
from benchmarks.qa import load, plain_words
from whyso.citations.context import Context
from whyso.citations.game import ClaimGame
from whyso.core.context import RunContext

HELD_OUT = 32


class Scores:
    """The log-odds of a model's first claim under any mask. They are kept on disk."""

    def __init__(self, name, dtype, case):
        self._model, self._context = load(name, dtype), Context.of(case.question, case.sources)
        self._path = ROOT / ".cache" / "citations" / f"{name}-{dtype}-{case.id}.json"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._known = json.loads(self._path.read_text()) if self._path.exists() else {}
        if "answer" not in self._known:
            game = ClaimGame(self._model, self._context, None, RunContext())
            self._known["answer"] = game.output.text[: game.spans[0][1]] if game.spans else ""
        self.answer, self._game = self._known["answer"], None
        self.sentences = [each.text for each in self._context.sentences]

    def __call__(self, masks):
        keys = [np.packbits(mask).tobytes().hex() for mask in masks]
        if new := [at for at, key in enumerate(keys) if key not in self._known]:
            if self._game is None:
                self._game = ClaimGame(self._model, self._context, self.answer, RunContext())
            values = self._game(masks[new])[:, 0].tolist()
            self._known |= {keys[at]: value for at, value in zip(new, values, strict=True)}
            self._path.write_text(json.dumps(self._known))
        return np.array([self._known[key] for key in keys])

    def halves(self, count, seed):
        """Draw masks that keep each sentence half of the time."""
        return np.random.default_rng(seed).random((count, len(self.sentences))) < 0.5

    def held_out(self):
        return self.halves(HELD_OUT, 1_000_001)


def context_cite(scores, tokens, calls=64):
    """ContextCite's recipe: a lasso on standardised masks, of the log-odds per token."""
    masks = scores.halves(calls, 1_000_000)
    spread = masks.std(axis=0)
    lasso = Lasso(alpha=0.01, max_iter=10_000)
    lasso.fit((masks - masks.mean(axis=0)) / spread, scores(masks) / tokens)
    return lasso.coef_ / spread * tokens


def leave_one_out(scores):
    size = len(scores.sentences)
    return scores(np.ones((1, size), dtype=bool)) - scores(~np.eye(size, dtype=bool))


def bm25(sentences, query, k1=1.5, b=0.75):
    counts = [Counter(plain_words(sentence)) for sentence in sentences]
    lengths = np.array([each.total() for each in counts])
    weights = np.zeros(len(sentences))
    for word in plain_words(query):
        times = np.array([each[word] for each in counts])
        rarity = np.log(1 + (len(counts) - (times > 0).sum() + 0.5) / ((times > 0).sum() + 0.5))
        weights += rarity * times * (k1 + 1) / (times + k1 * (1 - b + b * lengths / lengths.mean()))
    return weights
