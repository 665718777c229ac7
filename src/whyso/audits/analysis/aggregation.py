"""Adding up the weights of each term over the explanations, one explanation at a time."""

import copy
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from whyso.api.pick import weights_by_word
from whyso.audits.analysis.terms import TermIndex
from whyso.audits.audited_model import AuditedModel
from whyso.audits.label_space import LabelSpace
from whyso.core.document import values_of
from whyso.core.errors import Error
from whyso.core.explanation import Explanation
from whyso.core.records import ResultWarning
from whyso.core.types import Floats, Indices, Masks, Scale

_MAX_PICK_ROWS = 5_000  # Representatives are picked from these. Rows come in a random order.
_CHECKS = ("stable", "fits", "matters")


class WeightMoments:
    """The count, sum and sum of squares of each term's weight in a text, for each label."""

    def __init__(self, terms: int, labels: int) -> None:
        self._sums = np.zeros((terms, 3, labels))

    def add(self, terms: Indices, weights: Floats, labels: Masks | bool = True) -> None:
        """Add one text's weights of some terms, for all labels or for those of a mask."""
        self._sums[terms] += weights[:, None] ** np.arange(3)[:, None] * labels

    @property
    def support(self) -> Floats:
        """The number of texts: (terms, labels)."""
        return self._sums[:, 0]

    @property
    def means(self) -> Floats:
        """The mean weight: (terms, labels)."""
        return np.asarray(self._sums[:, 1] / np.maximum(self.support, 1))

    @property
    def half_widths(self) -> Floats:
        """Half the width of Student's 95% interval of the mean: (terms, labels)."""
        count, freedom = np.maximum(self.support, 1), np.maximum(self.support - 1, 1)
        variance = np.maximum(self._sums[:, 2] - count * self.means**2, 0) / freedom
        degrees, inverse = np.unique(freedom, return_inverse=True)
        return np.asarray(special.stdtrit(degrees, 0.975)[inverse] * np.sqrt(variance / count))


@dataclass
class TermWeights:
    """The weights of all terms, from the explanations that are on one scale.

    Attributes:
        overall: Over all rows.
        in_errors: Over the rows that were decided wrongly, towards the label that was decided.
        word_sizes: For each term, the summed absolute weights of its first, last and mean word.
        discovery: `overall` and `word_sizes` of the discovery rows, once a later row was added.
        rows: The rows that were added.
        top_words: The largest weights of each of the first rows.
    """

    scale: Scale | None
    overall: WeightMoments
    in_errors: WeightMoments
    word_sizes: Floats
    discovery: tuple[WeightMoments, Floats] | None = None
    rows: list[int] = field(default_factory=list)
    top_words: list[dict[Hashable, float]] = field(default_factory=list)

    @classmethod
    def empty(cls, scale: Scale | None, terms: int, labels: int) -> "TermWeights":
        """Return the weights before any row is added."""
        overall, in_errors = WeightMoments(terms, labels), WeightMoments(terms, labels)
        return cls(scale, overall, in_errors, np.zeros((terms, 3)))


@dataclass
class ExplanationSummary:
    """What one model's explanations add up to.

    Attributes:
        by_scale: The term weights on each scale, the most common scale first.
        explained: The rows that have an explanation.
        unreliable: Those whose explanation is unreliable.
        failed_checks: How many of those failed each check.
        failures: Why each other row has none.
        warnings: For each code, the first warning and the rows that got one.
    """

    by_scale: list[TermWeights] = field(default_factory=list)
    explained: list[int] = field(default_factory=list)
    unreliable: list[int] = field(default_factory=list)
    failed_checks: Counter[str] = field(default_factory=Counter)
    failures: dict[int, str] = field(default_factory=dict)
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
            summary.failed_checks.update(
                c for c in _CHECKS if getattr(why.trust, c).passed is False
            )
        if not index.distinct[row]:
            continue
        if why.scale not in by_scale:
            by_scale[why.scale] = TermWeights.empty(why.scale, *shape)
        weights = by_scale[why.scale]
        if row >= discovery_end and not weights.discovery:
            weights.discovery = copy.deepcopy((weights.overall, weights.word_sizes))
        _add_row(weights, index, model, row, why)
    if summary.failures and not summary.explained:
        row, reason = next(iter(summary.failures.items()))
        raise Error(f"No row could be explained. For row {model.rows.numbers[row]}: {reason}")
    every = by_scale.values() or [TermWeights.empty(None, *shape)]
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
    total.overall.add(terms, by_term[:, :-3])
    total.word_sizes[terms] += by_term[:, -3:]
    if model.is_error[row]:
        decided = np.arange(weights.shape[1]) == model.decided[row]
        total.in_errors.add(terms, by_term[:, :-3], decided)


def _word_weights(index: TermIndex, row: int, why: Explanation, space: LabelSpace) -> Floats:
    """Share each feature's weight among its occurrences: (words, labels). Unread words get 0."""
    starts, shift = index.words.starts[index.words_in(row)], len(values_of(why.input)[0]) + 1
    occurrences = [
        (start + shift if feature.field == 1 else start, at, len(feature.spans))
        for at, feature in enumerate(why.features)
        for start, _ in feature.spans
    ]
    positions, features, counts = np.array(occurrences).T
    weights = np.zeros((len(starts), len(space.labels)))
    words = np.maximum(np.searchsorted(starts, positions, side="right") - 1, 0)
    np.add.at(weights, words, space.weights(why)[features] / counts[:, None])
    return weights
