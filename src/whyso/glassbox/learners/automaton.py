"""Learning a weighted automaton: patterns in order take the place of the least useful words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import linalg, sparse

from whyso.core.types import Floats, Indices
from whyso.glassbox.learners.linear import LogisticFit, round_weights, select_words, weights_by_word
from whyso.glassbox.learners.patterns import MAX_ARCS, Chain, PatternMiner
from whyso.glassbox.learners.tokenized import SparseMatrix, TokenizedTexts, rows_of_column
from whyso.glassbox.structures import Automaton, Pattern

_MAX_ROUNDS = 6
_FIRST_WORDS = 200  # Of the commonest words, and as many of the strongest.
_SHORTLIST = 500
_CLASS_MARGIN = 0.5  # How far a word's weight must favour the label.
_MIN_GAIN_PER_ARC = 0.05  # In log-likelihood.


@dataclass(frozen=True)
class _FittedAutomaton:
    """Words and chains with fitted weights. The columns of `design` are in that order."""

    words: Indices
    chains: list[Chain]
    classes: dict[str, list[str]]
    miner: PatternMiner
    design: SparseMatrix
    fit: LogisticFit

    @classmethod
    def of(
        cls,
        corpus: TokenizedTexts,
        labels: Indices,
        words: Indices,
        chains: list[Chain],
        classes: dict[str, list[str]],
    ) -> "_FittedAutomaton":
        """Fit these words and chains. A class keeps only words that the model lists anyway."""
        kept = {corpus.words[at] for at in words}
        classes = {name: [w for w in members if w in kept] for name, members in classes.items()}
        classes = {name: members for name, members in classes.items() if members}
        chains = [c for c in chains if all(arc.word or arc.among in classes for arc in c)]
        miner = PatternMiner(corpus, classes)
        design = sparse.hstack([corpus.present[:, words], miner.match_matrix(chains)], "csc")
        return cls(words, chains, classes, miner, design, LogisticFit.of(design, labels))

    def loss(self, labels: Indices) -> float:
        """Return the negative log-posterior on the training rows."""
        predicted = self.fit.probabilities
        if predicted.shape[1] == 1:
            predicted = np.hstack([1 - predicted, predicted])
        likelihoods = np.maximum(predicted[np.arange(len(labels)), labels], 1e-300)
        return float((self.fit.weights**2).sum() / 2 - np.log(likelihoods).sum())


def fit_automaton(
    corpus: TokenizedTexts, labels: Indices, size: int, names: Sequence[str]
) -> Automaton:
    """Learn up to `size` arcs, from a linear model up. `names` names each label's word class."""
    words = select_words(corpus, labels, size)
    weights = LogisticFit.of(corpus.present[:, words], labels).weights
    strongest = words[np.argsort(-np.abs(weights).max(axis=1), kind="stable")]
    commonest = np.argsort(-corpus.frequency, kind="stable")
    first_words = np.union1d(strongest[:_FIRST_WORDS], commonest[:_FIRST_WORDS])
    one_hot = np.eye(len(names))[labels][:, -weights.shape[1] :]
    classes = _word_classes(corpus, words, weights, names)
    current = _FittedAutomaton.of(corpus, labels, words, [], classes)
    for _ in range(_MAX_ROUNDS):
        added, chance_gain = _propose_chains(current, labels, one_hot, first_words, size)
        if not added:
            break
        kept = _prune(current, added, labels, size)
        candidate = _FittedAutomaton.of(corpus, labels, *kept, current.classes)
        # The patterns must also make up for the words that they push out.
        if candidate.loss(labels) > current.loss(labels) - chance_gain:
            break
        current = candidate
    fit, count = current.fit, len(current.words)
    every = map(Pattern, current.chains, map(round_weights, fit.weights[count:]))
    patterns = sorted((p for p in every if any(p.weights)), key=lambda p: -max(map(abs, p.weights)))
    used = {arc.among for pattern in patterns for arc in pattern.arcs}
    return Automaton(
        round_weights(fit.bias),
        weights_by_word(corpus, current.words, fit.weights[:count]),
        tuple(patterns),
        {name: tuple(sorted(members)) for name, members in current.classes.items() if name in used},
    )


def _propose_chains(
    current: _FittedAutomaton, labels: Indices, one_hot: Floats, first_words: Indices, size: int
) -> tuple[list[Chain], float]:
    """Return new chains, and what the best of all candidates would gain by chance alone."""
    miner, longest = current.miner, min(MAX_ARCS, size)
    # A class was chosen on these labels, so any pattern with it would look good. What its words
    # do wherever they stand is therefore fitted first.
    known = sparse.hstack([current.design, miner.class_counts()], "csc")
    probabilities = LogisticFit.of(known, labels).probabilities
    residuals, variances = one_hot - probabilities, probabilities * (1 - probabilities)
    prefixes = [c for c in (*miner.first_arcs(first_words), *current.chains) if len(c) < longest]
    shortlist, tested = miner.best_extensions(prefixes, residuals, variances, _SHORTLIST)
    # Of chains that match the very same texts, the shortest and tightest stands for all.
    shortlist.sort(key=lambda c: (len(c), sum(99 if arc.gap is None else arc.gap for arc in c)))
    every = [*current.chains, *shortlist]
    matches, first = miner.match_matrix(every), dict[bytes, int]()
    for at in range(len(every)):
        first.setdefault(rows_of_column(matches, at).tobytes(), at)
    new = [at for at in first.values() if at >= len(current.chains)]
    chance_gain = float(np.log(max(tested, 2))) + (one_hot.shape[1] - 1)
    picked = _select_forward(known, matches[:, new], residuals, variances, chance_gain)
    return [every[new[at]] for at in picked], chance_gain


def _word_classes(
    corpus: TokenizedTexts, words: Indices, weights: Floats, names: Sequence[str]
) -> dict[str, list[str]]:
    """Return for each label the words that clearly favour it."""
    scores = np.column_stack([np.zeros(len(words)), weights])[:, -len(names) :]
    ranked = np.sort(scores, axis=1)
    favoured = np.where(ranked[:, -1] - ranked[:, -2] >= _CLASS_MARGIN, scores.argmax(axis=1), -1)
    found = {name: words[favoured == at] for at, name in enumerate(names)}
    return {name: [corpus.words[at] for at in ids] for name, ids in found.items() if len(ids) > 1}


def _hessian(one: SparseMatrix, other: SparseMatrix, variance: Floats) -> Floats:
    return np.asarray((one.T @ other.multiply(variance[:, None])).toarray())


def _with_bias(design: SparseMatrix) -> SparseMatrix:
    return sparse.hstack([design, sparse.csc_array(np.ones((design.shape[0], 1)))], "csc")


def _select_forward(
    design: SparseMatrix, new: SparseMatrix, residuals: Floats, variances: Floats, min_gain: float
) -> list[int]:
    """Select columns of `new` by the score test: what each would add, were all weights refitted."""
    design, gradients, unexplained = _with_bias(design), (new.T @ residuals).T, []
    for variance in variances.T:
        hessian = _hessian(design, design, variance) + np.eye(design.shape[1])
        shared = _hessian(design, new, variance)
        explained = shared.T @ linalg.solve(hessian, shared, assume_a="pos")
        unexplained.append(_hessian(new, new, variance) + np.eye(new.shape[1]) - explained)
    hessians, picked = np.array(unexplained), list[int]()
    while len(picked) < new.shape[1]:
        diagonal = np.einsum("kii->ki", hessians)
        gains = (gradients**2 / np.maximum(diagonal, 1) / 2).sum(axis=0)
        if gains[at := int(gains.argmax())] < min_gain:
            break
        picked.append(at)
        direction = hessians[:, at] / diagonal[:, [at]]
        gradients = gradients - direction * gradients[:, [at]]
        hessians = hessians - direction[:, :, None] * hessians[:, [at]]
    return picked


def _prune(
    current: _FittedAutomaton, added: list[Chain], labels: Indices, size: int
) -> tuple[Indices, list[Chain]]:
    """Drop words and chains by the Wald test per arc, until all are useful and fit the size."""
    words, chains = current.words, current.chains + added
    design = sparse.hstack([current.design, current.miner.match_matrix(added)], "csc")
    fit = LogisticFit.of(design, labels)
    design, identity = _with_bias(design), np.eye(design.shape[1] + 1)
    variances = (fit.probabilities * (1 - fit.probabilities)).T
    inverses = np.array([linalg.inv(_hessian(design, design, s) + identity) for s in variances])
    covariances = inverses[:, :-1, :-1]  # Without the bias.
    weights, arcs = fit.weights.T, np.array([1] * len(words) + [*map(len, chains)])
    kept = np.ones(len(arcs), dtype=bool)
    while kept.any():
        diagonal = np.maximum(np.einsum("kii->ki", covariances), 1e-12)
        losses = np.where(kept, (weights**2 / diagonal / 2).sum(axis=0) / arcs, np.inf)
        if losses[at := int(losses.argmin())] > _MIN_GAIN_PER_ARC and arcs[kept].sum() <= size:
            break
        kept[at] = False
        direction = covariances[:, at] / diagonal[:, [at]]
        weights = weights - direction * weights[:, [at]]
        covariances -= direction[:, :, None] * covariances[:, [at]]
    return words[kept[: len(words)]], [*compress(chains, kept[len(words) :])]
