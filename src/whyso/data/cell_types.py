"""Telling labels, ids and prose apart by their looks, where no name of a column tells."""

import re
from collections.abc import Callable, Sequence

_LABEL_SETS = (
    {"0", "1", "-1", "+1"},
    {"true", "false"},
    {"yes", "no"},
    {"spam", "ham"},
    {"pos", "neg", "neu"},
    {"positive", "negative", "neutral"},
    {"entailment", "contradiction", "neutral"},
)
_USUAL_LABELS = {label for labels in _LABEL_SETS for label in labels}
_CODE = re.compile(r"[A-Za-z_#+-]{0,12}[0-9][A-Za-z0-9_.:/-]{0,40}")
_TIMESTAMP = re.compile(r"(?:[A-Z][a-z]{2},? |[0-9]+[ T./,-]+)+[0-9]+:[0-9:.]+[A-Z0-9 +:-]*")
_DIGIT = re.compile("[0-9]")


def is_usual_label(cell: str) -> bool:
    """Tell whether a cell is a common label, such as 1, "pos" or "spam"."""
    return cell.strip().casefold() in _USUAL_LABELS


def is_code(cell: str) -> bool:
    """Tell whether it is a number, an id such as "u17", or a usual label."""
    return is_usual_label(cell) or bool(_CODE.fullmatch(cell.strip()))


def is_timestamp(cell: str) -> bool:
    """Tell whether a cell is a date with a time, whose spaces make it look like prose."""
    return len(cell) <= 40 and bool(_TIMESTAMP.fullmatch(cell.strip()))


def _is_label_like(cell: str) -> bool:
    """Tell whether a cell is short enough for a label, and is no sentence."""
    cell = cell.strip()
    return len(cell) <= 40 and len(cell.split()) <= 3 and not cell.endswith((".", "!", "?"))


def is_categorical(column: Sequence[str]) -> bool:
    """Tell whether a column holds a few short values again and again, as labels do."""
    distinct = {*column}
    distinct -= {f"{cell}." for cell in distinct}  # The same label, with a stray full stop.
    return 3 * len(distinct) <= 2 * len(column) and all(map(_is_label_like, distinct))


def resembles_column(cell: str, column: Sequence[str]) -> bool:
    """Tell whether a cell looks like one more value of a column, and not like its name."""
    if not (cell := cell.strip()):
        return False
    others = {other.strip() for other in column}
    if cell in others:
        return True
    sets = [labels for labels in _LABEL_SETS if cell.casefold() in labels]
    if any(other.casefold() in labels for labels in sets for other in others):
        return True
    shape = _DIGIT.sub("0", cell)
    return has_digit(cell) and any(_DIGIT.sub("0", other) == shape for other in others)


def has_digit(cell: str) -> bool:
    """Tell whether a cell holds an ASCII digit."""
    return bool(_DIGIT.search(cell))


def mostly(test: Callable[[str], bool], column: Sequence[str]) -> bool:
    """Tell whether more than half of a column passes a test."""
    return 2 * sum(map(test, column)) > len(column)


def holds_labels(column: Sequence[str], *, only: bool) -> bool:
    """Tell whether a column holds labels. `only`: no other column beside the texts could."""
    distinct = {cell.strip() for cell in column}
    if is_categorical(column) or all(map(is_usual_label, distinct)):
        return True
    # Too few rows for a label to come back. Ids count up, or are long.
    if distinct <= {*"0123456789"}:
        return not counts_up(column)
    few = only and len(distinct) <= 20 and all(map(_is_label_like, distinct))
    return few and (len(distinct) < len(column) or not any(map(has_digit, distinct)))


def counts_up(column: Sequence[str]) -> bool:
    """Tell whether these are the numbers of the rows, from 0 or from 1."""
    cells = [cell.strip() for cell in column]
    return any(cells == [*map(str, range(start, start + len(cells)))] for start in (0, 1))
