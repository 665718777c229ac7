"""Adding up the weights of each term over the explanations, and ranking the terms by them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from whyso.api.pick import weights_by_word
from whyso.audits.analysis.terms import MOSTLY, PHRASE, WORD, TermIndex
from whyso.audits.audited_model import AuditedModel
from whyso.audits.labels import LabelSpace
from whyso.audits.result import Driver
from whyso.core.errors import Error
from whyso.core.explanation import Explanation
from whyso.core.records import ResultWarning
from whyso.core.types import Floats, Masks, Scale

_MAX_PICK_ROWS = 5_000  # Representatives are picked from these. Rows come in a random order.
_CHECKS = ("stable", "fits", "matters")
_MAX_CONSIDERED = 2_000
_MIN_END_WEIGHT = 0.4  # Of a phrase's first and last word, as a share of its mean word's.


class TermWeights:
    """The weights of all terms, from the explanations that are on one scale.

    Attributes:
        overall: The count, sum and sum of squares of a term's weight in a text: (terms, 3, labels).
        in_errors: The same for wrong decisions, towards the label that was decided.
        word_sizes: For each term, the summed absolute weights of its first, last and mean word.
        discovery: `overall` and `word_sizes` of the discovery rows, once a later row was added.
        top_words: The largest weights of each of the first `rows`.
    """

    def __init__(self, scale: Scale | None, terms: int, labels: int) -> None:
        self.scale = scale
        self.overall = np.zeros((terms, 3, labels))
        self.in_errors = np.zeros((terms, 3, labels))
        self.word_sizes = np.zeros((terms, 3))
        self.discovery: tuple[Floats, Floats] | None = None
        self.rows: list[int] = []
        self.top_words: list[dict[Hashable, float]] = []


@dataclass
class ExplanationSummary:
    """What one model's explanations add up to."""

    by_scale: list[TermWeights] = field(default_factory=list)  # The most common scale first.
    explained: list[int] = field(default_factory=list)
    unreliable: list[int] = field(default_factory=list)
    failed_checks: Counter[str] = field(default_factory=Counter)  # Of the unreliable rows.
    failures: dict[int, str] = field(default_factory=dict)  # Why a row has no explanation.
    # For each code, the first warning and the rows that got one.
    warnings: dict[str, tuple[ResultWarning, list[int]]] = field(default_factory=dict)


def summarise_explanations(index: TermIndex, model: AuditedModel) -> ExplanationSummary:
    """Add up the explanations of the selected rows, or raise an `Error` if every one failed."""
    shape, discovery_end = (len(index.keys), len(model.space.labels)), model.rows.discovery_end
    summary, by_scale = ExplanationSummary(), dict[Scale, TermWeights]()
    for row in model.selected:
        if isinstance(why := model.explanation(row), str):
            summary.failures[row] = why
            continue
        summary.explained.append(row)
        for warning in why.warnings:
            summary.warnings.setdefault(warning.code, (warning, []))[1].append(row)
        if why.trust.level == "unreliable":
            summary.unreliable.append(row)
            failed = [name for name in _CHECKS if getattr(why.trust, name).passed is False]
            summary.failed_checks.update(failed)
        if not index.distinct[row]:
            continue
        if why.scale not in by_scale:
            by_scale[why.scale] = TermWeights(why.scale, *shape)
        weights = by_scale[why.scale]
        if row >= discovery_end and not weights.discovery:
            weights.discovery = weights.overall.copy(), weights.word_sizes.copy()
        _add_row(weights, index, model, row, why)
    if summary.failures and not summary.explained:
        row, reason = next(iter(summary.failures.items()))
        raise Error(f"No row could be explained. For row {model.rows.numbers[row]}: {reason}")
    every = by_scale.values() or [TermWeights(None, *shape)]
    summary.by_scale = sorted(every, key=lambda each: -len(each.rows))
    return summary


def _add_row(
    total: TermWeights, index: TermIndex, model: AuditedModel, row: int, why: Explanation
) -> None:
    """Add one row. A term's weight in it is that of all the words of all its occurrences."""
    total.rows.append(row)
    if len(total.top_words) < _MAX_PICK_ROWS:
        total.top_words.append(weights_by_word(why))
    occurrences, start = index.occurrences_in(row), index.words_in(row).start
    first, last = index.first[occurrences] - start, index.last[occurrences] - start
    terms, inverse = np.unique(index.terms[occurrences].astype(np.intp), return_inverse=True)
    weights = _word_weights(index, row, why, model.space)
    sizes = np.abs(weights).max(axis=1)
    cumulative = np.zeros((len(weights) + 1, weights.shape[1] + 1))
    np.cumsum(np.column_stack([weights, sizes]), axis=0, out=cumulative[1:])
    by_occurrence = cumulative[last] - cumulative[first]
    word_sizes = sizes[first], sizes[last - 1], by_occurrence[:, -1] / (last - first)
    by_term = np.zeros((len(terms), weights.shape[1] + 3))
    np.add.at(by_term, inverse, np.column_stack([by_occurrence[:, :-1], *word_sizes]))
    moments = by_term[:, None, :-3] ** np.arange(3)[:, None]
    total.overall[terms] += moments
    total.word_sizes[terms] += by_term[:, -3:]
    if model.is_error[row]:
        decided = np.arange(weights.shape[1]) == model.decided[row]
        total.in_errors[terms] += moments * decided


def _word_weights(index: TermIndex, row: int, why: Explanation, space: LabelSpace) -> Floats:
    """Share each feature's weight among its occurrences: (words, labels). Unread words get 0."""
    starts, offsets = index.words.starts[index.words_in(row)], index.offsets(row)
    occurrences = [
        (offsets[feature.field] + start, at, len(feature.spans) or 1)
        for at, feature in enumerate(why.features)
        for start, _ in feature.spans or [(0, 0)] * (offsets[feature.field] in starts)
    ]
    positions, features, counts = np.array(occurrences, dtype=np.intp).reshape(-1, 3).T
    weights = np.zeros((len(starts), len(space.labels)))
    words = np.maximum(np.searchsorted(starts, positions, side="right") - 1, 0)
    np.add.at(weights, words, space.weights(why)[features] / counts[:, None])
    return weights


@dataclass(frozen=True)
class TermRanking:
    """A score for each term and label, with the figures behind it. Each is (terms, labels)."""

    index: TermIndex
    row_limit: int | None  # Only the occurrences in the rows before it are looked at.
    is_tight: Masks  # For each term. False for a phrase with an idle word at an end: "the worst".
    support: Floats
    means: Floats
    half_widths: Floats
    scores: Floats

    def best(self, label: int) -> Iterator[int]:
        """Yield a label's terms by score, but for phrases that add nothing to their words."""
        scores = self.scores[:, label]
        for term in np.argsort(-scores, kind="stable")[:_MAX_CONSIDERED].tolist():
            if scores[term] > 0 and self._adds_to_its_words(term, label):
                yield term

    def non_overlapping(self, terms: Iterable[int], count: int) -> list[int]:
        """Return the first `count` terms that do not mostly lie inside an earlier one."""
        index, chosen = self.index, list[int]()
        covered = np.zeros(len(index.words.rows), dtype=bool)
        for term in terms:
            if len(chosen) == count:
                break
            found = index.occurrences_of(term, self.row_limit)
            is_inside = covered[index.first[found]] & covered[index.last[found] - 1]
            if len(found) and is_inside.mean() < MOSTLY:
                chosen.append(term)
                covered[index.words_of(found)] = True
        return chosen

    def drivers(self, label: int, count: int) -> tuple[Driver, ...]:
        """Return a label's best terms, each with its mean weight and interval."""
        drivers = []
        for term in self.non_overlapping(self.best(label), count):
            mean, half = self.means[term, label], self.half_widths[term, label]
            figures = (float(f"{each:.4g}") for each in (mean, mean - half, mean + half))
            support = int(self.support[term, label])
            drivers.append(Driver(*self.index.describe(term), support, *figures))
        return tuple(drivers)

    def _adds_to_its_words(self, term: int, label: int) -> bool:
        """Tell whether a phrase's words rarely stand apart, or do much less elsewhere."""
        index = self.index
        if index.kinds[term] != PHRASE:
            return True
        at = index.occurrences_of(term)[0]
        near = index.occurrences_in(index.rows[at])
        inside = (index.first[near] >= index.first[at]) & (index.last[near] <= index.last[at])
        terms = index.terms[near][inside]
        words = terms[index.kinds[terms] == WORD]
        together = self.support[term, label] >= MOSTLY * self.support[words, label].min()
        low = self.means[term, label] - self.half_widths[term, label]
        return bool(together or self.means[words, label].sum() < low / 2)


def rank_terms(
    index: TermIndex,
    moments: Floats,
    word_sizes: Floats,
    min_texts: int,
    row_limit: int | None = None,
) -> TermRanking:
    """Score each term by the low end of Student's 95% interval, times the root of its support.

    The first keeps a lucky term down, and the second one that is strong but rare.
    """
    support, sums, squares = moments.swapaxes(0, 1)
    count, freedom = np.maximum(support, 1), np.maximum(support - 1, 1)
    means = sums / count
    variance = np.maximum(squares - count * means**2, 0) / freedom
    degrees, inverse = np.unique(freedom, return_inverse=True)
    half_widths = special.stdtrit(degrees, 0.975)[inverse] * np.sqrt(variance / count)
    ends_count = word_sizes[:, :2].min(axis=1) >= _MIN_END_WEIGHT * word_sizes[:, 2]
    is_tight = (index.kinds != PHRASE) | ends_count
    lows, rounding = means - half_widths, 1e-6 * np.abs(means).max(initial=0)
    usable = (support >= min_texts) & is_tight[:, None] & (lows > rounding)
    scores = np.where(usable, lows * np.sqrt(support), 0)
    return TermRanking(index, row_limit, is_tight, support, means, half_widths, scores)
