"""A table of per-row values, by measure and method."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from whyso.core.records import Metric
from whyso.core.types import Floats
from whyso.evaluation.intervals import bootstrap_mean, wilson_proportion


class Measurements(dict[str, dict[str, dict[int, Any]]]):
    """Maps a measure to a method to a row's position to the value there."""

    def add(self, method: str, row: int, values: Mapping[str, Any], suffix: str = "") -> None:
        """Record one method's values on one row, with `suffix` added to each measure's name."""
        for measure, value in values.items():
            self.setdefault(measure + suffix, {}).setdefault(method, {})[row] = value

    def drop_method(self, method: str) -> None:
        """Delete all the values of a method."""
        for by_method in self.values():
            by_method.pop(method, None)

    def on_common_rows(self, measure: str) -> dict[str, Floats]:
        """Return each method's values on the rows that all methods with this measure have."""
        by_method = self.get(measure, {})
        first = next(iter(by_method.values()), {})
        rows = [row for row in first if all(row in own for own in by_method.values())]
        if not rows:
            return {}
        return {name: np.array([own[row] for row in rows]) for name, own in by_method.items()}

    def summarise(self, seed: int) -> dict[str, dict[str, Metric]]:
        """Return the means on the common rows, with their intervals, by method and measure."""
        metrics: dict[str, dict[str, Metric]] = defaultdict(dict)
        for measure in self:
            for method, values in self.on_common_rows(measure).items():
                is_binary = values.dtype == bool
                metrics[method][measure] = (
                    wilson_proportion(values) if is_binary else bootstrap_mean(values, seed)
                )
        return metrics
