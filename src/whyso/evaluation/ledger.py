"""Every row's figures, and every row that was left out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from whyso.core.errors import BudgetError, Error, InputError, ModelError
from whyso.core.records import Metric, ResultWarning, SkippedRows
from whyso.core.types import Floats
from whyso.evaluation.intervals import bootstrap, wilson
from whyso.models.hosted.transport import ServerError


class Ledger:
    """Figures by measure, method and row."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._figures: dict[str, dict[str, dict[int, Any]]] = defaultdict(lambda: defaultdict(dict))
        self._left_out: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._warnings: dict[str, ResultWarning] = {}
        self.first_error: Error | None = None

    def add(self, method: str, row: int, figures: Mapping[str, Any], suffix: str = "") -> None:
        for measure, value in figures.items():
            self._figures[measure + suffix][method][row] = value

    def leave_out(self, what: str, row: str, reason: str) -> None:
        self._left_out[what, reason].append(row)

    def warn(self, notices: Iterable[ResultWarning]) -> None:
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
    def unscored(self) -> tuple[SkippedRows, ...]:
        return tuple(SkippedRows(*key, tuple(rows)) for key, rows in self._left_out.items())

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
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

    def forget(self, measures: Iterable[str]) -> None:
        for measure in measures:
            self._figures.pop(measure, None)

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

    def scores(self, measures: Iterable[str]) -> dict[str, dict[str, Metric]]:
        """By method and measure."""
        found: dict[str, dict[str, Metric]] = defaultdict(dict)
        for measure in measures:
            for method, figures in self.table(measure).items():
                is_count = all(isinstance(x, bool) for x in self._figures[measure][method].values())
                found[method][measure] = wilson(figures) if is_count else self.interval(figures)
        return found

    def interval(self, figures: Floats, risk: float = 0.05) -> Metric:
        return bootstrap(figures, self._seed, risk)
