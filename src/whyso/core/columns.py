"""`Column`: what is known of one field of a table, and the values that can replace its own."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, TypeAlias

import numpy as np

from whyso.core.records import Value
from whyso.core.types import Floats

ColumnKind: TypeAlias = Literal["text", "category", "number", "date", "unread"]
VALUE_KINDS = ("category", "number", "date")  # A field of these kinds is one feature.

_COMMONEST, _SPREAD = 128, 128  # Of more distinct values, so many of each are kept.
_TESTED_CATEGORIES, _TESTED_NUMBERS = 50, 20


@dataclass(frozen=True)
class Column:
    """The kind of a field, and the values that it takes in some data.

    Attributes:
        kind: "text", "category", "number", "date", or "unread" where the model ignores it. None
            leaves that to the data.
        values: Distinct values: numbers and dates in ascending order, and categories with the
            commonest first. A missing value is None, and comes last.
        counts: How many rows each value stands for. By default, equally many.
        is_estimate: Whether the values were worked out from statistics, such as a mean.
        is_accepted: Whether the model is known to score each of the values, the missing one too.

    Examples:
        >>> from whyso.plugins import Column
        >>> Column("category", ("Paris", "Rome", "Oslo")).typical("Paris")
        'Rome'
    """

    kind: ColumnKind | None = None
    values: tuple[Value, ...] = ()
    counts: tuple[float, ...] = ()
    is_estimate: bool = False
    is_accepted: bool = False

    @classmethod
    def of(cls, kind: ColumnKind, cells: Iterable[Value]) -> "Column":
        """Summarise a column's cells, in a size that does not grow with their number."""
        counts = Counter(cells) if kind in VALUE_KINDS else Counter[Value]()
        missing = counts.pop(None, 0)
        in_order = sorted(counts, key=lambda value: (isinstance(value, str), value))
        commonest = sorted(in_order, key=lambda value: -counts[value])
        kept: dict[Value, float] = dict(counts)
        if len(counts) > _COMMONEST + _SPREAD:
            least = counts[commonest[_COMMONEST]]
            kept = {value: counts[value] for value in commonest if counts[value] > least}
            rest = {value: counts[value] for value in in_order if value not in kept}
            step = sum(rest.values()) / _SPREAD
            kept |= {value: draws * step for value, draws in _spread(rest, _SPREAD).items()}
            kept = {in_order[0]: 1, in_order[-1]: 1} | kept
        values = [x for x in (commonest if kind == "category" else in_order) if x in kept]
        if missing:
            values, kept[None] = [*values, None], missing
        return cls(kind, tuple(values), tuple(kept[value] for value in values))

    def keeping(self, allowed: Iterable[Value]) -> "Column":
        """Return the column with only those of its values that are allowed."""
        wanted = set(allowed)
        kept = {value: count for value, count in self.counted().items() if value in wanted}
        return replace(self, values=tuple(kept), counts=tuple(kept.values()))

    def others(self, own: Value) -> dict[Value, float]:
        """Return the values that differ from a row's own, with their counts.

        The missing value is among them only where there is no other.
        """
        found: dict[Value, float] = {}
        for value, count in self.counted().items():
            if isinstance(own, str) and value is not None:
                value = str(value)  # A file does not tell a code from a number.
            elif self.is_estimate and isinstance(own, int) and isinstance(value, float):
                value = type(own)(round(value))
            if not _is_same(value, own):
                found[value] = found.get(value, 0) + count
        if len(found) > 1:
            found.pop(None, None)
        return found

    def typical(self, own: Value) -> Value:
        """Return the commonest or the median of the other values, or `own` if there are none."""
        others = self.others(own) or {own: 1}
        return next(iter(others if self.kind == "category" else _spread(others, 1)))

    def sample(self, own: Value, size: int) -> dict[Value, int]:
        """Return a systematic sample of the other values, with how often each was drawn."""
        others = self.others(own)
        return _spread(others, size) if others and size else {}

    def alternatives(self, own: Value) -> list[Value]:
        """Return the other values to test: all, or of many, some from end to end."""
        others = self.others(own)
        values = [*others]
        if self.kind == "category":
            values = values[:_TESTED_CATEGORIES]
        elif len(values) > _TESTED_CATEGORIES:
            values = [values[0], *_spread(others, _TESTED_NUMBERS - 2), values[-1]]
        may_be_missing = self.is_accepted and own is not None and None in self.values
        return [*dict.fromkeys([*values, *[None] * may_be_missing])]

    def quantiles(self, parts: int) -> list[Value]:
        """Return the values that divide the rows, without the missing ones, into equal parts."""
        counted = self.counted()
        counted.pop(None, None)
        return _values_at(counted, np.arange(1, parts) / parts)

    def counted(self) -> dict[Value, float]:
        """Return how many rows each value stands for."""
        return dict(zip(self.values, self.counts or [1.0] * len(self.values), strict=True))


Columns: TypeAlias = Mapping[str, Column]


def merge_columns(declared: Columns, background: Columns) -> dict[str, Column]:
    """Return a model's columns with the values of a background, where it has any that fit."""
    merged = dict(background)
    for name, own in declared.items():
        given = background.get(name)
        if given is None or own.kind in ("text", "unread"):
            merged[name] = own
        elif own.kind == "category" and own.values:  # The model knows no others.
            merged[name] = _known_categories(own, given)
        elif len(given.values) < 2 and own.values:
            merged[name] = own
    return merged


def _known_categories(own: Column, given: Column) -> Column:
    """Return the categories of a background that a model knows, and after them its others.

    Those stand for no row, so they are tested as poor reasons but never drawn as stand-ins.
    """
    seen = given.keeping(own.values).counted()
    if len(seen) < 2:
        return own
    if not given.is_accepted:
        unseen = (value for value in own.values if value not in seen and value is not None)
        seen |= dict.fromkeys(islice(unseen, _TESTED_CATEGORIES), 0)
    values = sorted(seen, key=lambda value: value is None)
    return replace(given, kind=own.kind, values=(*values,), counts=tuple(seen[x] for x in values))


def _spread(counted: Mapping[Value, float], size: int) -> dict[Value, int]:
    """Return the values at `size` equal steps through the counts, with how often each came."""
    return Counter(_values_at(counted, (np.arange(size) + 0.5) / size))


def _values_at(counted: Mapping[Value, float], shares: Floats) -> list[Value]:
    values, totals = [*counted], np.cumsum([*counted.values()])
    return [values[at] for at in np.searchsorted(totals, shares * totals[-1]).tolist()]


def _is_same(one: Value, other: Value) -> bool:
    if isinstance(one, float) and isinstance(other, float) and _is_near(one, other):
        with np.errstate(over="ignore"):  # One may have been a float32.
            return float(np.float32(one)) == other or float(np.float32(other)) == one
    return one == other


def _is_near(one: float, other: float) -> bool:
    return one != other and math.isclose(one, other, rel_tol=2e-7)
