"""The names of the units and of the removals, and which of them go together."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from numpy.typing import NDArray

from whyso.core.errors import SettingError, quote, unknown_choice
from whyso.core.settings import split_name
from whyso.core.types import FieldName
from whyso.units.spans import CustomSpans

Unit: TypeAlias = (
    str | CustomSpans | Mapping[FieldName, CustomSpans] | NDArray[Any] | Callable[[Any], Any]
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
_UNIT_ARGUMENTS = {
    "phrase": ("the most words in a phrase", 3, range(2, 9)),
    "superpixel": ("the rough number of regions", 50, range(2, 2_001)),
}


def unit_argument(unit: object) -> int:
    """Return the N of "phrase:N" or "superpixel:N", or its default."""
    name, argument = split_name(unit)
    meaning, default, allowed = _UNIT_ARGUMENTS[name or ""]
    if argument is not None and argument not in map(str, allowed):
        raise SettingError(
            f'In "{name}:N", N is {meaning}, from {allowed[0]} to {allowed[-1]:,}, '
            f"not {quote(argument)}."
        )
    return int(argument or default)


def check_unit_and_removal(unit: object, removal: object) -> None:
    """Refuse a unit or a removal that no input could have, and a pair that makes no sense."""
    name = split_name(unit)[0]
    removal_name, filler = split_name(removal)
    is_custom = name is None and (hasattr(unit, "__len__") or callable(unit))
    if name in _UNIT_ARGUMENTS:
        unit_argument(unit)
    elif not is_custom and unit not in UNITS:
        raise unknown_choice("unit", unit, UNITS)
    if removal_name is None or not (removal in REMOVALS or (removal_name == "fill" and filler)):
        raise unknown_choice("removal", removal, REMOVALS)
    if name == "superpixel" and removal_name not in ("auto", *IMAGE_REMOVALS):
        raise SettingError(
            f'The removal {quote(removal)} is for text. Give superpixels "mask" or "mean".'
        )
    if name in TEXT_UNITS and removal_name == "mean":
        raise SettingError(f'The removal "mean" is for images. Give a {name} "delete" or "mask".')
    if name in ("char", "token") and removal_name == "fill":
        raise SettingError(
            f'A masked language model fills in whole words, not a {name}. Use "word", or "mask".'
        )
