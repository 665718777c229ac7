"""Scores over sentences."""

from typing import Any, TypeAlias

import numpy as np

from whyso.core.main_reasons import Z95

Figures: TypeAlias = dict[str, float]


def share(hits: Any, totals: Any) -> tuple[float, float]:
    """With half its 95% interval, over sentences, since their words' errors go together."""
    # As if two more had been right and two wrong, or a perfect score would have no error.
    hits, totals = np.append(hits, [1, 1, 0, 0]), np.append(totals, [1, 1, 1, 1])
    errors = hits - hits.sum() / totals.sum() * totals
    value = hits[:-4].sum() / max(totals[:-4].sum(), 1)
    return float(value), float(Z95 * np.sqrt((errors**2).sum()) / totals.sum())
