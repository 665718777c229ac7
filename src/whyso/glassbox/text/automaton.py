"""Learning a weighted automaton: patterns in order take the place of the least useful words."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from whyso.core.readable import Automaton, Pattern
from whyso.core.types import Floats, Indices
from whyso.glassbox.text.corpus import Corpus, Table
from whyso.glassbox.text.linear import Fit, by_word, choose_words, rounded
from whyso.glassbox.text.patterns import LONGEST, Chain, Miner

_ROUNDS = 6
_BEGINNINGS = 200  # Of the commonest words, and as many of the strongest.
_SHORTLIST = 500
_IN_A_CLASS = 0.5  # How far a word's weight must favour the label.
_USELESS = 0.05  # In log-likelihood.


def fit_automaton(corpus: Corpus, labels: Indices, size: int, names: Sequence[str]) -> Automaton:
    """`size` counts arcs: one for a word, and one for each place in a pattern."""
    words = choose_words(corpus, labels, size)
    table = corpus.present[:, words]
    fit = Fit.of(table, labels)
    strongest = words[np.argsort(-np.abs(fit.weights).max(axis=1), kind="stable")]
    commonest = np.argsort(-corpus.frequency, kind="stable")
    firsts = np.union1d(strongest[:_BEGINNINGS], commonest[:_BEGINNINGS])
    truth = np.eye(len(names))[labels][:, -len(fit.bias) :]
    chains: list[Chain] = []
    classes = _classes(corpus, words, fit.weights, names)
    miner = Miner(corpus, classes)
    for _ in range(_ROUNDS):
        # A class was chosen on these labels, so any pattern with it would look good. What its
        # words do wherever they stand is therefore fitted first.
        known = sparse.csc_array(sparse.hstack([table, miner.class_counts()]))
        chances = Fit.of(known, labels).chances
        errors, spreads = truth - chances, chances * (1 - chances)
        beginnings = [*miner.starts(firsts), *(c for c in chains if len(c) < min(LONGEST, size))]
        hopeful, looked = miner.hopeful(beginnings, errors, spreads, _SHORTLIST)
        hopeful = [chain for chain in hopeful if chain not in chains and len(chain) <= size]
        # The best of so many would gain about this much by chance alone.
        luck = np.log(max(looked, 2)) + (truth.shape[1] - 1)
        added = [hopeful[at] for at in _picked(known, miner.table(hopeful), errors, spreads, luck)]
        if not added:
            break
        before = chains
        words, chains = _pruned(corpus, miner, labels, words, chains + added, size)
        # A class holds only words that the model lists anyway.
        kept = {corpus.words[at] for at in words}
        classes = {name: own for name, c in classes.items() if (own := [w for w in c if w in kept])}
        chains = [c for c in chains if all(arc.word or arc.among in classes for arc in c)]
        miner = Miner(corpus, classes)
        table = _table(corpus, miner, words, chains)
        fit = Fit.of(table, labels)
        if chains == before:
            break
    patterns = [
        Pattern(c, rounded(w)) for c, w in zip(chains, fit.weights[len(words) :], strict=True)
    ]
    patterns = sorted(
        (p for p in patterns if any(p.weights)), key=lambda p: -max(map(abs, p.weights))
    )
    used = {arc.among for pattern in patterns for arc in pattern.arcs}
    return Automaton(
        rounded(fit.bias),
        by_word(corpus, words, fit.weights[: len(words)]),
        tuple(patterns),
        {name: tuple(sorted(own)) for name, own in classes.items() if name in used},
    )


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
    spreads, identity = (fit.chances * (1 - fit.chances)).T, np.eye(table.shape[1])
    errors = np.array([linalg.inv(_curvature(table, table, s) + identity) for s in spreads])[
        :, :-1, :-1
    ]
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
    return words[kept[: len(words)]], [
        c for c, keep in zip(chains, kept[len(words) :], strict=True) if keep
    ]
