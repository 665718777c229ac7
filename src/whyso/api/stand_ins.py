"""Choosing what a category or a number becomes when it is left out."""

import copy
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from datetime import date, datetime, time

import numpy as np

from whyso.core.columns import VALUE_KINDS, Column, Columns, merge_columns
from whyso.core.document import Document, parse_date
from whyso.core.errors import InputError, ModelError, quote, quote_all
from whyso.core.game import Game
from whyso.core.model import ModelInfo
from whyso.core.records import Value
from whyso.core.runner import Runner
from whyso.core.segments import Removal, Segments
from whyso.core.types import FieldName, Floats, Input

_SAMPLE_SIZE = 12


def with_stand_ins(
    removal: Removal,
    document: Document,
    info: ModelInfo,
    background: Columns,
    only: Collection[FieldName] | None = None,
) -> Removal:
    """Give a removal each field's stand-in: the user's, or else a typical other value of the data.

    With `only`, the other fields are passed over.

    Raises:
        InputError: If the background does not fit the input.
    """
    columns = merge_columns(info.columns, background)
    _check_background(document, info, background, columns)
    stand_ins, kept, ignored = dict[str, Value](), dict[str, Column](), set[str]()
    for name, value in document.by_name.items() if document.form == "mapping" else ():
        column = columns.get(str(name), Column())
        if column.kind == "unread" or (info.columns and name not in info.columns):
            ignored.add(str(name))
        elif only is not None and name not in only:
            continue
        elif column.values and column.kind in VALUE_KINDS:
            column = _as_dates(str(name), column, value) if name in document.dates else column
            kept[str(name)], stand_ins[str(name)] = column, column.typical(value)
        elif value == 0 and not isinstance(value, float):
            stand_ins[str(name)] = type(value)(1)  # Most code takes None for 0 or False.
        elif value is True and info.columns:
            stand_ins[str(name)] = False  # Few estimators take a missing value.
        elif column.kind in VALUE_KINDS and isinstance(value, str):
            stand_ins[str(name)] = None
    stand_ins |= info.stand_ins
    return replace(removal, stand_ins=stand_ins, columns=kept, ignored=frozenset(ignored))


def _as_dates(name: str, column: Column, own: Value) -> Column:
    """Return a column in the form of a row's own date, which a file may have written otherwise."""
    like = parse_date(name, own)

    def recast(value: Value) -> Value:
        found: date | None = parse_date(name, value)
        if isinstance(found, datetime) != isinstance(like, datetime) and found and like:
            start = datetime.combine(found, time(), getattr(like, "tzinfo", None))
            found = start if isinstance(like, datetime) else start.date()
        return found.isoformat() if found else None

    counts = defaultdict[Value, float](float)
    for value, count in column.counted().items():
        counts[recast(value)] += count
    values = sorted(counts, key=lambda value: (value is None, value))
    return replace(column, kind="date", values=(*values,), counts=tuple(counts[x] for x in values))


def _check_background(
    document: Document, info: ModelInfo, background: Columns, columns: Columns
) -> None:
    if not background:
        return
    if document.form != "mapping" or not background.keys() & {*document.names}:
        raise InputError(
            f"The background has the columns {quote_all(background)}, and the input has no such "
            "field. Give a row of that table as the input, or leave the background out."
        )
    for name in document.names:
        is_known = name in (*document.texts, *columns, *info.stand_ins) or info.columns
        if not is_known:
            raise InputError(
                f"The background has no column {quote(name)}, so that field has no other values. "
                f"Add it, or name its stand-in. The columns are: {quote_all(background)}."
            )


class StandInTrial:
    """Tries other values of each field on the untouched input, to find one that is representative.

    The median of a number may lie on the row's own side of a threshold, and the commonest other
    category may be treated like its own. Either would hide a field that decides the answer.

    Args:
        segments: The input, with typical stand-ins.
        named: The fields whose stand-ins the user has named.
        calls: The most calls to make, or None for as many as it takes.
    """

    def __init__(self, segments: Segments, named: Collection[str], calls: int | None) -> None:
        self._document, columns = segments.document, segments.removal.columns
        free = {feature.field for feature in segments.features} - {*named}
        names, own = [name for name in columns if name in free], self._document.by_name
        size = _SAMPLE_SIZE if calls is None else min(_SAMPLE_SIZE, calls // (len(names) or 1))
        samples = {name: columns[name].sample(own[name], size) for name in names}
        self._samples = {name: sample for name, sample in samples.items() if len(sample) > 1}
        needed = sum(map(len, self._samples.values()))
        # Values are tried again singly where the model fails on one.
        self.most_calls = 2 * needed if calls is None else needed

    def run(self, game: Game, runner: Runner, *, strongest: bool) -> Game:
        """Return the game with the chosen stand-ins.

        With `strongest`, each is the value that lowers the target most, as a search needs.
        """
        end, chosen = runner.run.calls + self.most_calls, {}
        for name, sample in self._samples.items():
            values = [*sample]
            edits = [self._edited(name, value) for value in values]
            effects = _effects(game, runner, edits, end)
            if (answered := np.isfinite(effects)).any():
                shares = np.array([*sample.values()]) * answered
                at = np.nanargmax(effects) if strongest else _representative(effects, shares)
                is_idle = np.nanmax(np.abs(effects)) <= game.resolution
                if not (is_idle and answered.all()):
                    chosen[name] = values[at]
        return game.with_segments(game.segments.with_stand_ins(chosen)) if chosen else game

    def _edited(self, name: str, value: Value) -> Input:
        return self._document.assemble([*(self._document.by_name | {name: value}).values()])


def _effects(game: Game, runner: Runner, edits: list[Input], end: int) -> Floats:
    """Return how far each edit lowers the target: NaN where the model fails or calls run out."""
    if runner.run.calls + len(edits) <= end:
        try:
            # A copy shares the cache, and keeps a failure from shrinking the later batches.
            scores = copy.copy(runner).score(edits)
            return np.asarray(game.target_values(game.intact[None]) - game.target_values(scores))
        except ModelError:
            pass
    if len(edits) == 1:
        return np.array([np.nan])
    return np.concatenate([_effects(game, runner, [edit], end) for edit in edits])


def _representative(effects: Floats, shares: Floats) -> int:
    """Return the position of the effect that is nearest to the mean, as a ratio.

    So a value without effect is never chosen while others have one on balance.
    """
    if not (mean := np.nansum(effects * shares) / shares.sum()):
        return int(np.nanargmin(np.abs(effects)))
    ratios = np.where(effects * mean > 0, effects / mean, np.inf)
    return int(np.argmin(np.abs(np.log(ratios))))
