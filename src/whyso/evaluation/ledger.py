"""Every row's figures, every row that was left out, and the intervals over them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import stats

from whyso.core.errors import BudgetError, Error, InputError, ModelError
from whyso.core.evaluation import Score, Unscored
from whyso.core.records import Notice
from whyso.core.types import Floats, Masks
from whyso.models.hosted.client import ServerError

FEWEST_ROWS = 5
_RESAMPLES = 4_000


class Ledger:
    """Figures by measure, method and row."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._figures: dict[str, dict[str, dict[int, Any]]] = defaultdict(lambda: defaultdict(dict))
        self._left_out: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._warnings: dict[str, Notice] = {}
        self.first_error: Error | None = None

    def add(self, method: str, row: int, figures: Mapping[str, Any], suffix: str = "") -> None:
        for measure, value in figures.items():
            self._figures[measure + suffix][method][row] = value

    def leave_out(self, what: str, row: str, reason: str) -> None:
        self._left_out[what, reason].append(row)

    def warn(self, notices: Iterable[Notice]) -> None:
        self._warnings |= {each.code: each for each in notices}

    @contextmanager
    def guarding(self, what: str, row: str) -> Iterator[None]:
        """What is wrong with one row is put on record, and the rest go on."""
        try:
            yield
        except (InputError, BudgetError, ModelError) as error:
            if isinstance(error, ServerError) and not error.is_refusal:
                raise  # Every other row would fail too.
            self.first_error = self.first_error or error
            # Its message counts each row's features, which would make a reason of every length.
            too_few = isinstance(error, BudgetError)
            self.leave_out(
                what, row, "The budget is too small. Raise it." if too_few else str(error)
            )

    @property
    def unscored(self) -> tuple[Unscored, ...]:
        return tuple(Unscored(*key, tuple(rows)) for key, rows in self._left_out.items())

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """One of each kind."""
        return tuple(self._warnings.values())

    @property
    def measures(self) -> list[str]:
        return [*self._figures]

    def rows_of(self, measure: str, method: str) -> set[int]:
        return set(self._figures.get(measure, {}).get(method, ()))

    def drop(self, method: str) -> None:
        for by_method in self._figures.values():
            by_method.pop(method, None)

    def mean(self, measure: str, method: str, rows: Iterable[int]) -> float | None:
        """Over those of these rows that the method has."""
        own = self._figures.get(measure, {}).get(method, {})
        figures = [own[row] for row in rows if row in own]
        return float(np.mean(figures)) if figures else None

    def table(self, measure: str) -> dict[str, Floats]:
        """For each method that has this measure, its figures on the rows that all of them have."""
        by_method = self._figures.get(measure, {})
        rows = sorted(set.intersection(*map(set, by_method.values()))) if by_method else []
        return {
            name: np.array([own[row] for row in rows], dtype=float)
            for name, own in by_method.items()
            if rows
        }

    def scores(self, measures: Iterable[str]) -> dict[str, dict[str, Score]]:
        """By method and measure."""
        found: dict[str, dict[str, Score]] = defaultdict(dict)
        for measure in measures:
            for method, figures in self.table(measure).items():
                is_count = all(isinstance(x, bool) for x in self._figures[measure][method].values())
                found[method][measure] = wilson(figures) if is_count else self.interval(figures)
        return found

    def interval(self, figures: Floats, risk: float = 0.05) -> Score:
        """The mean; or of precisions and recalls, (rows, 2), the F1 of their means."""
        count = len(figures)
        value = float(_statistic(figures[None])[0])
        if count < FEWEST_ROWS:
            return Score(value, None, None, count)
        rng = np.random.default_rng(self._seed)
        parts = np.array_split(np.arange(_RESAMPLES), 1 + count * _RESAMPLES // 4_000_000)
        resampled = [
            _statistic(figures[rng.integers(count, size=(len(part), count))]) for part in parts
        ]
        # Plain percentiles are too narrow on few rows, so they are widened (Hesterberg 2015).
        tail = stats.norm.cdf(np.sqrt(count / (count - 1)) * stats.t.ppf(risk / 2, count - 1))
        low, high = np.quantile(np.concatenate(resampled), [tail, 1 - tail]).tolist()
        return Score(value, min(low, value), max(high, value), count)


def wilson(figures: Floats | Masks) -> Score:
    """For yes or no. A bootstrap would be sure of a share after a few rows that all agree."""
    count, share = len(figures), float(figures.mean())
    if count < FEWEST_ROWS:
        return Score(share, None, None, count)
    low, high = stats.binomtest(int(figures.sum()), count).proportion_ci(method="wilson")
    return Score(share, float(low), float(high), count)


def paired(one: Masks, other: Masks) -> Score:
    """The difference of two shares on the same rows, with the interval of Bonett and Price 2012."""
    count = len(one)
    only, only_other = ((int(x.sum()) + 1) / (count + 2) for x in (one & ~other, other & ~one))
    lead = only - only_other
    margin = 1.96 * float(np.sqrt((only + only_other - lead**2) / (count + 2)))
    value = float(one.mean() - other.mean())
    return Score(
        value, min(max(lead - margin, -1), value), max(min(lead + margin, 1), value), count
    )


def _statistic(samples: Floats) -> Floats:
    means = samples.mean(axis=1)
    if means.ndim == 1:
        return np.asarray(means)
    return np.asarray(2 * means.prod(axis=1) / np.maximum(means.sum(axis=1), 1e-300))
