"""Means and shares over rows, with their intervals."""

import numpy as np
from scipy import stats

from whyso.core.records import Metric
from whyso.core.types import Floats, Masks

FEWEST_ROWS = 5
_RESAMPLES = 4_000


def bootstrap(figures: Floats, seed: int, risk: float = 0.05) -> Metric:
    """The mean; or of precisions and recalls, (rows, 2), the F1 of their means."""
    count = len(figures)
    value = float(_statistic(figures[None])[0])
    if count < FEWEST_ROWS:
        return Metric(value, None, None, count)
    rng = np.random.default_rng(seed)
    parts = np.array_split(np.arange(_RESAMPLES), 1 + count * _RESAMPLES // 4_000_000)
    resampled = [
        _statistic(figures[rng.integers(count, size=(len(part), count))]) for part in parts
    ]
    # Plain percentiles are too narrow on few rows, so they are widened (Hesterberg 2015).
    tail = stats.norm.cdf(np.sqrt(count / (count - 1)) * stats.t.ppf(risk / 2, count - 1))
    low, high = np.quantile(np.concatenate(resampled), [tail, 1 - tail]).tolist()
    return Metric(value, min(low, value), max(high, value), count)


def wilson(figures: Floats | Masks, fewest: int = FEWEST_ROWS) -> Metric:
    """For yes or no. A bootstrap would be sure of a share after a few rows that all agree."""
    count, share = len(figures), float(figures.mean())
    if count < fewest:
        return Metric(share, None, None, count)
    low, high = stats.binomtest(int(figures.sum()), count).proportion_ci(method="wilson")
    return Metric(share, float(low), float(high), count)


def paired(one: Masks, other: Masks) -> Metric:
    """The difference of two shares on the same rows, with the interval of Bonett and Price 2012."""
    count = len(one)
    only, only_other = ((int(x.sum()) + 1) / (count + 2) for x in (one & ~other, other & ~one))
    lead = only - only_other
    margin = 1.96 * float(np.sqrt((only + only_other - lead**2) / (count + 2)))
    value = float(one.mean() - other.mean())
    return Metric(
        value, min(max(lead - margin, -1), value), max(min(lead + margin, 1), value), count
    )


def _statistic(samples: Floats) -> Floats:
    means = samples.mean(axis=1)
    if means.ndim == 1:
        return np.asarray(means)
    return np.asarray(2 * means.prod(axis=1) / np.maximum(means.sum(axis=1), 1e-300))
