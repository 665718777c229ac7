"""The units and the ways to leave one out, and which of them go together."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from numpy.typing import NDArray

from whyso.core.errors import SettingError, quote, unknown_choice
from whyso.core.settings import split_name
from whyso.core.types import FieldName
from whyso.units.spans import OwnSpans

Unit: TypeAlias = (
    str | OwnSpans | Mapping[FieldName, OwnSpans] | NDArray[Any] | Callable[[Any], Any]
)

TEXT_UNITS = (
    "word",
    "phrase",
    "bag",
    "lime-bag",
    "token",
    "char",
    "sentence",
    "line",
    "paragraph",
    "field",
)
UNITS = ("auto", *TEXT_UNITS, "superpixel")
TEXT_REMOVALS = ("delete", "mask", "fill", "erase")
IMAGE_REMOVALS = ("mask", "mean")
REMOVALS = ("auto", *TEXT_REMOVALS, "mean")

# What the number in "name:N" is, its default, and its range.
_COUNTED = {
    "phrase": ("the most words in a phrase", 3, range(2, 9)),
    "superpixel": ("the rough number of regions", 50, range(2, 2_001)),
}


def count_in(unit: object) -> int:
    """The number of a unit that takes one."""
    name, argument = split_name(unit)
    meaning, default, allowed = _COUNTED[name or ""]
    if argument is not None and argument not in map(str, allowed):
        raise SettingError(
            f'In "{name}:N", N is {meaning}, from {allowed[0]} to {allowed[-1]:,}, '
            f"not {quote(argument)}."
        )
    return int(argument or default)


def check_unit_and_removal(unit: object, removal: object) -> None:
    """Refuse a unit or a removal that no input could have, and a pair that makes no sense."""
    name, way = split_name(unit)[0], split_name(removal)[0]
    own = name is None and (hasattr(unit, "__len__") or callable(unit))
    if name in _COUNTED:
        count_in(unit)
    elif not own and unit not in UNITS:
        raise unknown_choice("unit", unit, UNITS)
    if way is None or not (removal in REMOVALS or (way == "fill" and split_name(removal)[1])):
        raise unknown_choice("removal", removal, REMOVALS)
    if name == "superpixel" and way not in ("auto", *IMAGE_REMOVALS):
        raise SettingError(
            f'The removal {quote(removal)} is for text. Give superpixels "mask" or "mean".'
        )
    if name in TEXT_UNITS and way == "mean":
        raise SettingError(f'The removal "mean" is for images. Give a {name} "delete" or "mask".')
    if name in ("char", "token") and way == "fill":
        raise SettingError(
            f'A masked language model fills in whole words, not a {name}. Use "word", or "mask".'
        )
