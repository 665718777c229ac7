"""How the texts that hold each term fall over the labels."""

from dataclasses import dataclass

import numpy as np

from whyso.audits.analysis.terms import TermIndex
from whyso.audits.label_space import UNKNOWN
from whyso.audits.result import TermLabelCounts
from whyso.core.types import Floats, Indices


@dataclass(frozen=True)
class LabelCounts:
    """The distinct texts of each label: those with each term, as (terms, labels), and all."""

    with_term: Indices
    totals: Indices

    @property
    def base_rates(self) -> Floats:
        """Each label's smoothed share of all texts."""
        return np.asarray((self.totals + 0.5) / (self.totals.sum() + 1))

    @property
    def support(self) -> Indices:
        """The number of texts with each term: (terms, 1)."""
        return np.asarray(self.with_term.sum(axis=1, keepdims=True))

    @property
    def lifts(self) -> Floats:
        """0 where a term tells nothing of a label, and 1 where all its texts have that label."""
        base = self.base_rates
        shares = np.where(self.support, self.with_term / np.maximum(self.support, 1), base)
        return np.asarray((shares - base) / (1 - base))

    @property
    def lift_variances(self) -> Floats:
        """The variance of each lift, were the terms to tell nothing."""
        base = self.base_rates
        return np.asarray(base / (1 - base) / np.maximum(self.support, 1e-9))

    def record(self, term: int) -> TermLabelCounts:
        """Return one term's counts in their stored form."""
        return TermLabelCounts(tuple(self.with_term[term].tolist()), tuple(self.totals.tolist()))


def count_labels(index: TermIndex, truth: Indices, label_count: int) -> LabelCounts | None:
    """Count the labelled texts. Return None unless there are two labels to tell apart."""
    totals = np.bincount(truth[index.distinct & (truth != UNKNOWN)], minlength=label_count)
    if np.count_nonzero(totals) < 2:
        return None
    return LabelCounts(index.count_texts(truth, label_count), totals)
