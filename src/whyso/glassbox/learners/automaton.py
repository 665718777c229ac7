"""Learning a weighted automaton: patterns in order take the place of the least useful words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np
from scipy import linalg, sparse

from whyso.core.types import Floats, Indices
from whyso.glassbox.learners.corpus import Corpus, Table
from whyso.glassbox.learners.linear import Fit, by_word, choose_words, rounded
from whyso.glassbox.learners.patterns import LONGEST, Chain, Miner
from whyso.glassbox.structures import Automaton, Pattern

_ROUNDS = 6
_BEGINNINGS = 200  # Of the commonest words, and as many of the strongest.
_SHORTLIST = 500
_IN_A_CLASS = 0.5  # How far a word's weight must favour the label.
_USELESS = 0.05  # In log-likelihood.


@dataclass(frozen=True)
class _Draft:
    """The columns of `table` are the words, and then the chains."""

    words: Indices
    chains: list[Chain]
    classes: dict[str, list[str]]
    miner: Miner
    table: Table
    fit: Fit

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        labels: Indices,
        words: Indices,
        chains: list[Chain],
        classes: dict[str, list[str]],
    ) -> "_Draft":
        """A class holds only words that the model lists anyway."""
        kept = {corpus.words[at] for at in words}
        classes = {name: own for name, c in classes.items() if (own := [w for w in c if w in kept])}
        chains = [c for c in chains if all(arc.word or arc.among in classes for arc in c)]
        miner = Miner(corpus, classes)
        table = _table(corpus, miner, words, chains)
        return cls(words, chains, classes, miner, table, Fit.of(table, labels))

    def loss(self, labels: Indices) -> float:
        chances = np.column_stack([1 - self.fit.probabilities[:, 0], self.fit.probabilities])
        own = chances[np.arange(len(labels)), labels + (chances.shape[1] > 2)]
        return float((self.fit.weights**2).sum() / 2 - np.log(np.maximum(own, 1e-300)).sum())


def fit_automaton(corpus: Corpus, labels: Indices, size: int, names: Sequence[str]) -> Automaton:
    """`size` counts arcs: one for a word, and one for each place in a pattern."""
    words = choose_words(corpus, labels, size)
    weights = Fit.of(corpus.present[:, words], labels).weights
    strongest = words[np.argsort(-np.abs(weights).max(axis=1), kind="stable")]
    commonest = np.argsort(-corpus.frequency, kind="stable")
    firsts = np.union1d(strongest[:_BEGINNINGS], commonest[:_BEGINNINGS])
    truth = np.eye(len(names))[labels][:, -weights.shape[1] :]
    draft = _Draft.of(corpus, labels, words, [], _classes(corpus, words, weights, names))
    for _ in range(_ROUNDS):
        added, luck = _additions(draft, labels, truth, firsts, size)
        if not added:
            break
        kept = _pruned(corpus, draft.miner, labels, draft.words, draft.chains + added, size)
        following = _Draft.of(corpus, labels, *kept, draft.classes)
        # The patterns must also make up for the words that they push out.
        if following.loss(labels) > draft.loss(labels) - luck:
            break
        draft = following
    fit, count = draft.fit, len(draft.words)
    every = (Pattern(c, rounded(w)) for c, w in zip(draft.chains, fit.weights[count:], strict=True))
    patterns = sorted((p for p in every if any(p.weights)), key=lambda p: -max(map(abs, p.weights)))
    used = {arc.among for pattern in patterns for arc in pattern.arcs}
    return Automaton(
        rounded(fit.bias),
        by_word(corpus, draft.words, fit.weights[:count]),
        tuple(patterns),
        {name: tuple(sorted(own)) for name, own in draft.classes.items() if name in used},
    )


def _additions(
    draft: _Draft, labels: Indices, truth: Floats, firsts: Indices, size: int
) -> tuple[list[Chain], float]:
    """New chains, and what the best of all candidates would gain by chance alone."""
    miner, longest = draft.miner, min(LONGEST, size)
    # A class was chosen on these labels, so any pattern with it would look good. What its words
    # do wherever they stand is therefore fitted first.
    known = sparse.csc_array(sparse.hstack([draft.table, miner.class_counts()]))
    chances = Fit.of(known, labels).probabilities
    errors, spreads = truth - chances, chances * (1 - chances)
    beginnings = [c for c in (*miner.starts(firsts), *draft.chains) if len(c) < longest]
    hopeful, looked = miner.hopeful(beginnings, errors, spreads, _SHORTLIST)
    # Of chains that match the very same texts, the shortest and tightest stands for all.
    hopeful.sort(key=lambda chain: (len(chain), sum(99 if a.gap is None else a.gap for a in chain)))
    every = [*draft.chains, *hopeful]
    table, first = miner.table(every), dict[bytes, int]()
    for at, (start, end) in enumerate(pairwise(table.indptr)):
        first.setdefault(table.indices[start:end].tobytes(), at)
    new = [at for at in first.values() if at >= len(draft.chains)]
    luck = float(np.log(max(looked, 2))) + (truth.shape[1] - 1)
    return [every[new[at]] for at in _picked(known, table[:, new], errors, spreads, luck)], luck


def _classes(
    corpus: Corpus, words: Indices, weights: Floats, names: Sequence[str]
) -> dict[str, list[str]]:
    """For each label, the words that clearly favour it."""
    scores = np.column_stack([np.zeros(len(words)), weights])[:, -len(names) :]
    ranked = np.sort(scores, axis=1)
    favoured = np.where(ranked[:, -1] - ranked[:, -2] >= _IN_A_CLASS, scores.argmax(axis=1), -1)
    found = {name: words[favoured == at] for at, name in enumerate(names)}
    return {name: [corpus.words[at] for at in own] for name, own in found.items() if len(own) > 1}


def _table(corpus: Corpus, miner: Miner, words: Indices, chains: Sequence[Chain]) -> Table:
    return sparse.csc_array(sparse.hstack([corpus.present[:, words], miner.table(chains)]))


def _curvature(one: Table, other: Table, spread: Floats) -> Floats:
    return np.asarray((one.T @ other.multiply(spread[:, None])).toarray())


def _with_bias(table: Table) -> Table:
    return sparse.csc_array(sparse.hstack([table, sparse.csc_array(np.ones((table.shape[0], 1)))]))


def _picked(table: Table, new: Table, errors: Floats, spreads: Floats, least: float) -> list[int]:
    """Forward selection by the score test: what each would add, were all weights fitted anew."""
    table, slopes, left = _with_bias(table), (new.T @ errors).T, []
    for spread in spreads.T:
        own = _curvature(table, table, spread) + np.eye(table.shape[1])
        shared = _curvature(table, new, spread)
        explained = shared.T @ linalg.solve(own, shared, assume_a="pos")
        left.append(_curvature(new, new, spread) + np.eye(new.shape[1]) - explained)
    curves, picked = np.array(left), list[int]()
    while len(picked) < new.shape[1]:
        own = np.einsum("kii->ki", curves)
        gains = (slopes**2 / np.maximum(own, 1) / 2).sum(axis=0)
        if gains[at := int(gains.argmax())] < least:
            break
        picked.append(at)
        along = curves[:, at] / own[:, [at]]
        slopes = slopes - along * slopes[:, [at]]
        curves = curves - along[:, :, None] * curves[:, [at]]
    return picked


def _pruned(
    corpus: Corpus, miner: Miner, labels: Indices, words: Indices, chains: list[Chain], size: int
) -> tuple[Indices, list[Chain]]:
    """Backward elimination by the Wald test, per arc, down to the size."""
    table = _table(corpus, miner, words, chains)
    fit, table = Fit.of(table, labels), _with_bias(table)
    spreads, identity = (fit.probabilities * (1 - fit.probabilities)).T, np.eye(table.shape[1])
    inverses = np.array([linalg.inv(_curvature(table, table, s) + identity) for s in spreads])
    errors = inverses[:, :-1, :-1]  # Without the bias.
    weights, arcs = fit.weights.T, np.array([1] * len(words) + [*map(len, chains)])
    kept = np.ones(len(arcs), dtype=bool)
    while kept.any():
        own = np.maximum(np.einsum("kii->ki", errors), 1e-12)
        losses = np.where(kept, (weights**2 / own / 2).sum(axis=0) / arcs, np.inf)
        if losses[at := int(losses.argmin())] > _USELESS and arcs[kept].sum() <= size:
            break
        kept[at], along = False, errors[:, at] / own[:, [at]]
        weights = weights - along * weights[:, [at]]
        errors -= along[:, :, None] * errors[:, [at]]
    return words[kept[: len(words)]], [*compress(chains, kept[len(words) :])]
