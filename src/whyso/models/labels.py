"""Matching the names that a user gives a model's labels to the model's own."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from whyso.core.errors import SettingError, quote, quote_all
from whyso.core.model import ModelInfo
from whyso.core.types import Label

Labels: TypeAlias = tuple[Label, ...]
_SHORTEST_ABBREVIATION = 3


def as_labels(given: Any) -> Labels:
    """Convert labels to a tuple of plain Python values, and refuse none or a repeated one."""
    if isinstance(given, str | set | dict) or not hasattr(given, "__iter__"):
        raise SettingError(f"labels must be a list, in the order of the scores: {quote(given)}.")
    plain = (label.item() if isinstance(label, np.generic) else label for label in given)
    labels = tuple(x if type(x) in (str, int, float, bool) else str(x) for x in plain)
    if not labels or len(set(labels)) < len(labels):
        raise SettingError(f"Give at least one label, and each only once, not {quote(labels)}.")
    return labels


def match_labels(info: ModelInfo, given: Labels) -> tuple[Labels, Labels]:
    """Return one of these names for each of the model's scores, and the new `label_ids`.

    Names that the model has are matched in any case and order. Other names are taken by position
    only where the model's labels have an order that means something: it numbers them itself.
    """
    own, positions = info.labels or (), tuple(range(len(given)))
    if len(own) != len(given):  # Its first answer shows whether there is a name for each score.
        return given, positions
    indices = [_index_of(label, given) for label in own]
    if indices == [*positions]:
        return given, info.label_ids or positions
    ids = info.label_ids or (own if _are_numbers(own) else None)
    if ids is None and {*indices} == {*positions}:
        order = tuple(index or 0 for index in indices)
        return tuple(given[index] for index in order), order
    if _are_numbers(own):
        is_clear = {*indices} != {*positions}
    else:
        # scikit-learn sorts its names, and nobody chose that order.
        unlike = sum(not _resemble(*pair) for pair in zip(own, given, strict=True))
        has_order = ids is not None or _are_numbers(given) or unlike < 2
        is_clear = has_order and not _is_out_of_order(own, given)
    if not is_clear:
        raise SettingError(
            f"The model's own labels are {quote_all(own)}, and it is not clear which of "
            f"{quote_all(given)} stands for which. Leave `labels` out, or pair each with its new "
            f"name, as in labels={{{quote(own[0])}: ..., {quote(own[-1])}: ...}} or "
            f"--labels {own[0]}=NAME,{own[-1]}=NAME."
        )
    return given, ids or own


def rename_labels(info: ModelInfo, renamed: Mapping[Label, Label]) -> tuple[Labels, Labels]:
    """Return the model's own labels with some of them renamed, and the new `label_ids`."""
    if not (own := info.labels):
        raise SettingError(
            "This model does not name its labels before it answers, so they cannot be renamed. "
            "Give `labels` as a list, in the order of its scores."
        )
    names = [*own]
    for old, new in renamed.items():
        if (index := _index_of(old, own)) is None:
            raise SettingError(f"The model has no label {quote(old)}. It has {quote_all(own)}.")
        names[index] = new
    return as_labels(names), info.label_ids or own


def _fold(label: Label) -> str:
    return str(label).strip().casefold()


def _index_of(label: Label, among: Labels) -> int | None:
    """Return the index of the same name, or else of the only one that differs in case."""
    exact = [at for at, each in enumerate(among) if str(each) == str(label)]
    alike = [at for at, each in enumerate(among) if _fold(each) == _fold(label)]
    return exact[0] if exact else alike[0] if len(alike) == 1 else None


def _are_numbers(labels: Labels) -> bool:
    return all(not isinstance(each, str) or each.lstrip("-").isdecimal() for each in labels)


def _resemble(one: Label, other: Label) -> bool:
    """Tell whether two names are the same, or one abbreviates the other."""
    short, long = sorted((_fold(one), _fold(other)), key=len)
    return short == long or (len(short) >= _SHORTEST_ABBREVIATION and long.startswith(short))


def _is_out_of_order(own: Labels, given: Labels) -> bool:
    """Tell whether a name resembles the model's at another position, and not at its own."""
    return any(
        not _resemble(name, here) and any(_resemble(name, each) for each in own)
        for name, here in zip(given, own, strict=True)
    )
