"""Learning a weighted automaton: patterns in order take the place of the least useful words.

The patterns are mined for their correlation with the residuals of the model so far.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TypeAlias

import numpy as np
from scipy import linalg, sparse
from sklearn.metrics import log_loss

from whyso.core.types import Floats, Indices
from whyso.glassbox.learners.linear import LogisticFit, round_weights, select_words, weights_by_word
from whyso.glassbox.learners.tokenized import (
    SparseMatrix,
    TokenizedTexts,
    matrix_of_columns,
    rows_of_column,
)
from whyso.glassbox.structures import Arc, Automaton, Pattern

_MAX_ROUNDS = 6
_FIRST_WORDS = 200  # Of the commonest words, and as many of the strongest.
_SHORTLIST = 500
_CLASS_MARGIN = 0.5  # How far a word's weight must favour the label.
_MIN_GAIN_PER_ARC = 0.05  # In log-likelihood.

Chain: TypeAlias = tuple[Arc, ...]

_GAPS = (0, 3, None)
_MAX_ARCS = 4
_MIN_TEXTS = 5
_MAX_OVERLAP = 0.8  # The share of the texts of its rarer part that a pattern may match.
_BEST_PER_PREFIX = 3  # The continuations that are kept of each prefix and gap.


class PatternMiner:
    """An index of texts for matching and extending chains of arcs, over words and classes."""

    def __init__(self, corpus: TokenizedTexts, classes: Mapping[str, Sequence[str]]) -> None:
        self._corpus = corpus
        words = corpus.frequent_words(_MIN_TEXTS)
        self._class_arcs = [Arc(None, name) for name in classes]
        self._symbols = [Arc(corpus.words[at]) for at in words] + self._class_arcs
        self._word_count = len(words)
        self._symbol_ids = {symbol: at for at, symbol in enumerate(self._symbols)}
        members = [*words[:, None], *([corpus.word_ids[w] for w in c] for c in classes.values())]
        by_word = matrix_of_columns(members, len(corpus.words))
        self._by_token = sparse.csr_array(by_word)[corpus.tokens]
        self._by_symbol = self._by_token.tocsc()
        self._counts = (corpus.present @ by_word).tocsc()
        self._frequency = np.diff(self._counts.indptr)

    def match_matrix(self, chains: Sequence[Chain]) -> SparseMatrix:
        """Return which texts match which chains: (texts, chains)."""
        return matrix_of_columns([*map(self._matching_texts, chains)], len(self._corpus))

    def class_counts(self) -> SparseMatrix:
        """Return how many words of each class each text has, and then whether it has any."""
        counts = self._counts[:, self._word_count :]
        return sparse.hstack([counts, counts.sign()])

    def best_extensions(
        self, prefixes: Sequence[Chain], residuals: Floats, variances: Floats, count: int
    ) -> tuple[list[Chain], int]:
        """Return the chains of one more arc with the best score test, and how many were tested."""
        found: list[tuple[float, Chain]] = []
        tested, words = 0, self._word_count
        for chain, gap, matches in self._extensions(prefixes):
            scores = ((matches.T @ residuals) ** 2 / (matches.T @ variances + 1)).sum(axis=1)
            texts = np.bincount(matches.indices, minlength=len(scores))
            # One that matches wherever a part of it does, as "fun" ... ".", says nothing of order.
            rarer_part = np.minimum(self._frequency, len(self._matching_texts(chain)))
            usable = (texts >= _MIN_TEXTS) & (texts <= _MAX_OVERLAP * rarer_part)
            tested += int(usable.sum())
            best = np.argsort(-(scores * usable)[:words], kind="stable")[:_BEST_PER_PREFIX].tolist()
            # A class stands for words that have weights, which hide what its place adds.
            # Two classes in one pattern would only count those words again.
            classes = range(words, len(scores)) if all(arc.word for arc in chain) else ()
            for at in (*best, *classes):
                if usable[at]:
                    symbol = self._symbols[at]
                    found.append((scores[at], (*chain, Arc(symbol.word, symbol.among, gap))))
        found.sort(key=lambda each: -each[0])
        return [chain for _, chain in found[:count]], tested

    def first_arcs(self, words: Indices) -> list[Chain]:
        """Return a chain of one arc for each of these words that is frequent, and each class."""
        arcs = (Arc(self._corpus.words[at]) for at in words)
        return [(arc,) for arc in (*arcs, *self._class_arcs) if arc in self._symbol_ids]

    def _extensions(
        self, prefixes: Sequence[Chain]
    ) -> Iterator[tuple[Chain, int | None, SparseMatrix]]:
        """Yield each prefix and gap, with the texts in which each symbol can come next."""
        shape = len(self._corpus), len(self._corpus.tokens)
        for chain in prefixes:
            ends = self._ends(chain)
            for gap in _GAPS:
                reach = self._next_tokens(ends, gap)
                offsets = np.searchsorted(reach, self._corpus.offsets)
                by_text = sparse.csr_array((np.ones(len(reach)), reach, offsets), shape)
                matches = by_text @ self._by_token
                matches.data[:] = 1
                yield chain, gap, matches

    def _matching_texts(self, chain: Chain) -> Indices:
        return np.unique(self._corpus.text_of_token[self._ends(chain)])

    def _ends(self, chain: Chain) -> Indices:
        """Return the tokens at which a match of the chain ends."""
        last = chain[-1]
        tokens = rows_of_column(self._by_symbol, self._symbol_ids[Arc(last.word, last.among)])
        if len(chain) == 1:
            return tokens
        return tokens[np.isin(tokens, self._next_tokens(self._ends(chain[:-1]), last.gap))]

    def _next_tokens(self, ends: Indices, gap: int | None) -> Indices:
        """Return the tokens that may follow any of `ends` within a gap, each once and in order."""
        stops = self._corpus.offsets[self._corpus.text_of_token[ends] + 1]
        stops = stops if gap is None else np.minimum(stops, ends + gap + 2)
        starts = np.maximum(ends + 1, np.append(0, stops[:-1]))
        lengths = np.maximum(stops - starts, 0)
        offsets = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
        return np.asarray(offsets + np.arange(lengths.sum()))


@dataclass(frozen=True)
class _FittedAutomaton:
    """Words and chains with fitted weights. The columns of `design` are in that order."""

    words: Indices
    chains: list[Chain]
    classes: dict[str, list[str]]
    miner: PatternMiner
    design: SparseMatrix
    fit: LogisticFit
    loss: float  # The negative log-posterior on the training rows.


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
    current = _fit_weights(corpus, labels, words, [], classes)
    for _ in range(_MAX_ROUNDS):
        added, chance_gain = _propose_chains(current, labels, one_hot, first_words, size)
        if not added:
            break
        kept = _prune(current, added, labels, size)
        candidate = _fit_weights(corpus, labels, *kept, current.classes)
        # The patterns must also make up for the words that they push out.
        if candidate.loss > current.loss - chance_gain:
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


def _fit_weights(
    corpus: TokenizedTexts,
    labels: Indices,
    words: Indices,
    chains: list[Chain],
    classes: dict[str, list[str]],
) -> _FittedAutomaton:
    """Fit these words and chains. A class keeps only words that the model lists anyway."""
    kept = {corpus.words[at] for at in words}
    classes = {name: [w for w in members if w in kept] for name, members in classes.items()}
    classes = {name: members for name, members in classes.items() if members}
    chains = [c for c in chains if all(arc.word or arc.among in classes for arc in c)]
    miner = PatternMiner(corpus, classes)
    design = sparse.hstack([corpus.present[:, words], miner.match_matrix(chains)], "csc")
    fit = LogisticFit.of(design, labels)
    loss = (fit.weights**2).sum() / 2 + log_loss(labels, fit.probabilities, normalize=False)
    return _FittedAutomaton(words, chains, classes, miner, design, fit, loss)


def _propose_chains(
    current: _FittedAutomaton, labels: Indices, one_hot: Floats, first_words: Indices, size: int
) -> tuple[list[Chain], float]:
    """Return new chains, and what the best of all candidates would gain by chance alone."""
    miner, longest = current.miner, min(_MAX_ARCS, size)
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
