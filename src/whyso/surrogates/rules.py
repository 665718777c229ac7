"""A falling rule list on yes/no features, found by beam search."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise, product

import numpy as np
from msgspec.structs import replace

from whyso.core.surrogates import Rule, RuleList
from whyso.core.types import Floats, Masks
from whyso.surrogates.data import WeightedData, explained_squares, top_indices
from whyso.surrogates.losses import Loss

# Larger values of these three search more lists, and take longer.
_SCREENED_FEATURES = 200  # The features whose pairs are rated.
_RULE_FEATURES = 12  # The features that rules may test.
_BEAM_WIDTH = 8
_MIN_SUPPORT = 0.01  # The share of rows that a rule must catch. Less would fit noise.
_COST_PER_CONDITION = 1e-4  # Of two rules that do as well, the shorter wins.
_ELSE = Rule((), (), 0.0, 0.0)


@dataclass(frozen=True)
class _RulePrefix:
    """The first rules of a list."""

    chosen: tuple[int, ...]  # Their positions among the candidates.
    unmatched: Masks  # The rows that none of them matches.
    rate: float  # The value of the last of them, less the mean.
    own_gain: float = 0.0  # The squared error that they save, less their cost.
    gain: float = 0.0  # That, and what a last rule for all other rows would save.


def fit_rule_lists(data: WeightedData, loss: Loss, most: int) -> list[RuleList]:
    """Return the best list found with at most 0, 1, ..., `most` rules of one or two conditions.

    A rule's value is that of the rows that it is the first to match. The search only ever adds
    a rule whose value lies between the previous rule's and that of the rows that remain.
    """
    candidates = list(_candidates(data))
    matches = np.column_stack([rule.matches(data.rows) for rule in candidates])
    search = _BeamSearch(data, candidates, matches)
    least = data.least_gain * loss.baseline(data.values, data.weights)
    best, best_loss = _with_values(data, loss, [])
    lists = [best]
    beam = [_RulePrefix((), np.ones(len(data.rows), dtype=bool), np.inf)]
    for _ in range(most):
        beam = search.extend(beam)
        found = [_with_values(data, loss, [candidates[at] for at in each.chosen]) for each in beam]
        falling = [(rules, cost) for rules, cost in found if _is_falling(rules)]
        if falling and min(cost for _, cost in falling) < best_loss - least:
            floor = min(cost for _, cost in falling) + least / 10
            best, best_loss = next(pair for pair in falling if pair[1] <= floor)
        lists.append(best)
    return lists


class _BeamSearch:
    """Extends prefixes by one candidate rule at a time, under squared error."""

    def __init__(self, data: WeightedData, candidates: list[Rule], matches: Masks) -> None:
        self._matches, self._columns = matches, matches.astype(np.float64)
        centred = data.values - data.mean
        self._sums = np.array([data.weights, data.weights * centred, np.ones(len(centred))])
        lengths = np.array([len(rule.kept + rule.removed) for rule in candidates])
        self._costs = _COST_PER_CONDITION * lengths * float(data.weights @ centred**2)
        self._min_rows = max(1, int(_MIN_SUPPORT * len(centred)))

    def extend(self, beam: list[_RulePrefix]) -> list[_RulePrefix]:
        """Return the extensions that save most, and those whose high last value leaves room."""
        distinct: dict[tuple[bytes, float], _RulePrefix] = {}
        longer = (each for prefix in beam for each in self._extensions(prefix))
        for each in sorted(longer, key=lambda each: -each.gain):
            distinct.setdefault((each.unmatched.tobytes(), round(each.rate, 9)), each)
        ranked = list(distinct.values())
        highest = sorted(ranked[_BEAM_WIDTH:], key=lambda each: -each.rate)
        return ranked[:_BEAM_WIDTH] + highest[: _BEAM_WIDTH // 2]

    def _extensions(self, prefix: _RulePrefix) -> Iterator[_RulePrefix]:
        remaining = self._sums * prefix.unmatched
        weight, total, count = caught = remaining @ self._columns
        rest_weight, rest_total, rest_count = remaining.sum(axis=1, keepdims=True) - caught
        enough = (count >= self._min_rows) & (rest_count >= 1) & (weight > 0) & (rest_weight > 0)
        rate: Floats = total / np.where(enough, weight, 1)
        falls = enough & (rate <= prefix.rate + 1e-12) & (rate * rest_weight > rest_total)
        own_gain = prefix.own_gain + explained_squares(total, weight) - self._costs
        gain = own_gain + explained_squares(rest_total, rest_weight)
        allowed = np.flatnonzero(falls)
        picks = [
            *top_indices(gain[allowed], _BEAM_WIDTH),
            *top_indices(rate[allowed], _BEAM_WIDTH // 2),
        ]
        for at in dict.fromkeys(allowed[picks].tolist()):
            unmatched = prefix.unmatched & ~self._matches[:, at]
            yield _RulePrefix((*prefix.chosen, at), unmatched, rate[at], own_gain[at], gain[at])


def _candidates(data: WeightedData) -> Iterator[Rule]:
    screened = top_indices(data.split_gains(), _SCREENED_FEATURES)
    own = data.using(screened).split_gains()
    together = np.add(*data.using(screened).pair_gains())
    # What a feature adds to its best partner, so that both halves of an XOR are kept.
    features = sorted(screened[top_indices((together - own).max(axis=1), _RULE_FEATURES)].tolist())
    for group in [*combinations(features, 1), *combinations(features, 2)]:
        for states in product((True, False), repeat=len(group)):
            kept = tuple(f for f, state in zip(group, states, strict=True) if state)
            yield Rule(kept, tuple(f for f in group if f not in kept), 0.0, 0.0)


def _with_values(data: WeightedData, loss: Loss, rules: list[Rule]) -> tuple[RuleList, float]:
    """Give each rule the best value for the rows that it decides. Return the list and its loss."""
    unmatched = np.ones(len(data.rows), dtype=bool)
    valued: list[Rule] = []
    cost = 0.0
    for rule in [*rules, _ELSE]:
        first = unmatched & rule.matches(data.rows)
        unmatched &= ~first
        values, weights = data.values[first], data.weights[first]
        value = loss.best_constant(values, weights)
        if valued and np.isclose(value, valued[-1].value, rtol=1e-12, atol=0):
            value = valued[-1].value  # Equal but for rounding, which must not read as a rise.
        cost += loss.total(values, value, weights)
        share = min(float(weights.sum() / data.weights.sum()), 1.0)
        valued.append(replace(rule, value=value, share=share))
    return RuleList(tuple(valued), data.rows.shape[1]), cost


def _is_falling(rules: RuleList) -> bool:
    return all(one.value >= following.value for one, following in pairwise(rules.rules))
