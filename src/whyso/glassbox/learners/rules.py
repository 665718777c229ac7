"""Learning a falling rule list (Wang and Rudin 2015), a rule at a time from mined conditions."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import betaln

from whyso.core.types import Floats, Indices, Masks
from whyso.glassbox.learners.tokenized import (
    SparseMatrix,
    TokenizedTexts,
    indicator_matrix,
    matrix_of_columns,
    rows_of_column,
)
from whyso.glassbox.structures import WordRule, WordRules

_MINED_WORDS = 400
_MINED_PAIRS = 1_000  # Of "has and has", and as many of "has and lacks".
_MINED_ABSENCES = 20  # Words whose absence alone is a condition.
_CANDIDATES_PER_STEP = 30
_RECHECK_SHARE = 0.9  # A rule that is left with less than this share of its rows may be dropped.
_WORD_PENALTY = 2.0  # For each word in a rule, in log-likelihood.

Condition: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]  # The words to have, and to lack.


@dataclass(frozen=True)
class _OrderedRules:
    """Conditions in order. `positives` and `rows` have one more entry, for the default rule."""

    order: list[int]
    rule_of_text: Indices
    positives: Floats
    rows: Floats

    @property
    def probabilities(self) -> Floats:
        """Each rule's probability of the positive label."""
        return _smoothed_rate(self.positives, self.rows)


def fit_rules(
    corpus: TokenizedTexts, labels: Indices, size: int, positive: Literal[0, 1]
) -> WordRules:
    """Add the rule that raises the marginal likelihood most, while the probabilities fall."""
    is_positive = (labels == positive).astype(float)
    conditions = _mine_conditions(corpus, is_positive)
    matches = matrix_of_columns([_matching(corpus, each) for each in conditions], len(corpus))
    penalties = _WORD_PENALTY * np.array([len(has) + len(lacks) for has, lacks in conditions])

    def ordered(chosen: list[int]) -> _OrderedRules:
        return _order_rules(chosen, matches, is_positive)

    def objective(rules: _OrderedRules) -> float:
        return float(
            _log_evidence(rules.positives, rules.rows).sum() - penalties[rules.order].sum()
        )

    def extended(before: _OrderedRules, condition: int) -> _OrderedRules:
        """Add a rule, and drop those that then break the fall or are no longer worth their cost."""
        rules = ordered([*before.order, condition])
        while (rises := np.flatnonzero(np.diff(rules.probabilities) > 0)).size:
            rules = ordered(np.delete(rules.order, rises[0]).tolist())
        rows_before = dict(zip(before.order, before.rows, strict=False))
        for rule, rows in zip(rules.order, rules.rows, strict=False):
            if rows < _RECHECK_SHARE * rows_before.get(rule, 0):
                fewer = ordered([other for other in rules.order if other != rule])
                falls = (np.diff(fewer.probabilities) <= 0).all()
                if falls and objective(fewer) > objective(rules):
                    rules = fewer
        return rules

    best = ordered([])
    while True:
        gains = _gains(best, matches, is_positive) - penalties
        shortlist = np.argsort(-gains, kind="stable")[:_CANDIDATES_PER_STEP]
        for condition in shortlist[gains[shortlist] > 0].tolist():
            tried = extended(best, condition)
            if len(tried.order) <= size and objective(tried) > objective(best) + 1e-9:
                best = tried
                break
        else:
            break

    def spelt(words: tuple[int, ...]) -> tuple[str, ...]:
        return tuple(corpus.words[word] for word in words)

    chosen: list[Condition] = [*(conditions[at] for at in best.order), ((), ())]
    columns = zip(chosen, best.probabilities.tolist(), best.rows.tolist(), strict=True)
    rules = (WordRule(spelt(has), spelt(lacks), p, int(n)) for (has, lacks), p, n in columns)
    return WordRules(positive, tuple(rules))


def _smoothed_rate(positives: Any, rows: Any) -> Floats:
    return np.asarray((positives + 1) / (rows + 2))


def _log_evidence(positives: Any, rows: Any) -> Floats:
    """Return the log-probability of a rule's labels, under a flat prior on its rate."""
    return np.asarray(betaln(positives + 1, rows - positives + 1))


def _split_gain(positives: Any, rows: Any, all_positives: Any, all_rows: Any) -> Floats:
    rest = _log_evidence(all_positives - positives, all_rows - rows)
    return _log_evidence(positives, rows) + rest - _log_evidence(all_positives, all_rows)


def _mine_conditions(corpus: TokenizedTexts, is_positive: Floats) -> list[Condition]:
    """Return informative words, present or absent, and pairs that add to their first word."""
    pool = corpus.frequent_words()
    frequency, positives = corpus.frequency[pool], corpus.present[:, pool].T @ is_positive
    informative = np.argsort(-_split_gain(positives, frequency, is_positive.sum(), len(corpus)))
    # A word may be informative only in a pair, so the commonest come too.
    commonest = np.argsort(-frequency)
    words = pool[np.union1d(informative[:_MINED_WORDS], commonest[: _MINED_WORDS // 4])]
    present = corpus.present[:, words]
    pair_rows = (present.T @ present).toarray()
    pair_positives = (present.T @ present.multiply(is_positive[:, None])).toarray()
    rows, positives = np.diag(pair_rows)[:, None], np.diag(pair_positives)[:, None]
    gains = _split_gain(pair_positives, pair_rows, positives, rows)
    raises_rate = _smoothed_rate(pair_positives, pair_rows) > _smoothed_rate(positives, rows)

    def best_pairs(scores: Floats) -> list[list[int]]:
        top = np.argsort(-scores, axis=None, kind="stable")[:_MINED_PAIRS]
        pairs = np.column_stack(np.unravel_index(top[scores.flat[top] > 0], scores.shape))
        return [*words[pairs].tolist()]

    negative = np.argsort(positives[:, 0] - rows[:, 0] * is_positive.mean())[:_MINED_ABSENCES]
    return [
        *(((word,), ()) for word in words.tolist()),
        *(((), (word,)) for word in words[negative].tolist()),
        *dict.fromkeys(((min(pair), max(pair)), ()) for pair in best_pairs(gains * raises_rate)),
        *(((one,), (other,)) for one, other in best_pairs(gains * ~raises_rate)),
    ]


def _matching(corpus: TokenizedTexts, condition: Condition) -> Indices:
    holds = np.ones(len(corpus), dtype=bool)
    for words, expected in zip(condition, (True, False), strict=True):
        for word in words:
            holds &= _dense_column(corpus.present, word) == expected
    return np.flatnonzero(holds)


def _dense_column(matrix: SparseMatrix, column: int) -> Masks:
    dense = np.zeros(matrix.shape[0], dtype=bool)
    dense[rows_of_column(matrix, column)] = True
    return dense


def _order_rules(chosen: list[int], matches: SparseMatrix, is_positive: Floats) -> _OrderedRules:
    """Put at each place the rule with the highest rate on the texts that are still unmatched."""
    by_rule, unmatched = matches[:, chosen].T, np.ones(len(is_positive))
    order: list[int] = []
    rule_of_text = np.full(len(is_positive), -1)
    while (rows := by_rule @ unmatched).any():
        rates = _smoothed_rate(by_rule @ (unmatched * is_positive), rows)
        best = chosen[int(np.where(rows > 0, rates, -1).argmax())]
        rule_of_text[_dense_column(matches, best) & (unmatched > 0)] = len(order)
        unmatched = (rule_of_text < 0).astype(float)
        order.append(best)
    rule_of_text[rule_of_text < 0] = len(order)
    positives = np.bincount(rule_of_text, is_positive, len(order) + 1).astype(float)
    rows = np.bincount(rule_of_text, minlength=len(order) + 1).astype(float)
    return _OrderedRules(order, rule_of_text, positives, rows)


def _gains(current: _OrderedRules, matches: SparseMatrix, is_positive: Floats) -> Floats:
    """Return what each condition adds, at the first place where its rate is at least the rule's."""
    count = len(is_positive)
    by_rule = indicator_matrix(np.arange(count), current.rule_of_text, (count, len(current.rows)))
    rows = (matches.T @ by_rule).toarray()
    positives = (matches.T @ by_rule.multiply(is_positive[:, None])).toarray()

    def suffix_sums(values: Floats) -> Floats:
        return np.cumsum(values[:, ::-1], axis=1)[:, ::-1]

    remaining = _log_evidence(current.positives - positives, current.rows - rows)
    change = remaining - _log_evidence(current.positives, current.rows)
    positives, rows = suffix_sums(positives), suffix_sums(rows)
    fits = (_smoothed_rate(positives, rows) >= current.probabilities) & (rows > 0)
    gains = _log_evidence(positives, rows) + suffix_sums(change)
    return np.where(fits.any(axis=1), gains[np.arange(len(rows)), fits.argmax(axis=1)], -np.inf)
