"""Naming the columns of a table that has no header."""

from collections.abc import Callable, Sequence

from whyso.core.errors import InputError, quote
from whyso.data.layout.cell_types import (
    has_digit,
    is_categorical,
    is_code,
    is_label_like,
    is_usual_label,
)
from whyso.data.layout.header import are_positional
from whyso.data.rows import fold_name

POSITION_ADVICE = "name its columns by position, as in --text column2 --label column1"


def name_columns(
    rows: Sequence[Sequence[str]], name: str, text_columns: Sequence[str], *, in_prose: bool
) -> dict[str, int]:
    """Return the columns' indices by name: column1 and so on, and `text` and `label` if clear.

    Args:
        rows: Rows of equal width.
        name: The file's name, for messages.
        wanted: The columns of texts, where the user named them.
        in_prose: Whether the delimiter may be punctuation, as a comma before a space is.
    """
    columns = [[row[at] for row in rows if row[at].strip()] for at in range(len(rows[0]))]
    names = {f"column{at + 1}": at for at in range(len(columns))}
    filled = [at for at, column in enumerate(columns) if column]
    if are_positional(text_columns):
        texts = [names.get(fold_name(each)) for each in text_columns]
    else:
        texts = [*_text_candidates(columns, filled, in_prose=in_prose)]
    others = [at for at in filled if at not in texts]
    words = [at for at in others if not all(map(has_digit, columns[at]))]
    labels = [at for at in others if _holds_labels(columns[at], only=[at] in (others, words))]
    if len(labels) > 1:  # A column of one value says nothing.
        labels = [at for at in labels if len({*columns[at]}) > 1] or labels
    if not are_positional(text_columns):
        if len(texts) != 1 or len(labels) > 1:
            shown = ", ".join(f"column{at + 1} {quote(columns[at][0], 30)}" for at in filled[:8])
            raise InputError(
                f"{name} has no header, and its columns are unclear: {shown}. Add a header, or "
                f"{POSITION_ADVICE}."
            )
        names["text"] = texts[0] or 0
    return names | ({"label": labels[0]} if len(labels) == 1 else {})


def _text_candidates(
    columns: Sequence[Sequence[str]], filled: list[int], *, in_prose: bool
) -> list[int]:
    """Return the columns that may hold the texts."""
    found = [at for at in filled if not _mostly(is_code, columns[at])]
    if in_prose or len(found) == 1:
        return found
    found = [at for at in found if not is_categorical(columns[at])]
    spaced = [at for at in found if _mostly(lambda cell: " " in cell.strip(), columns[at])]
    return spaced if len(found) > 1 else found


def _mostly(test: Callable[[str], bool], column: Sequence[str]) -> bool:
    return 2 * sum(map(test, column)) > len(column)


def _holds_labels(column: Sequence[str], *, only: bool) -> bool:
    """Tell whether a column holds labels. `only`: no other column beside the texts could."""
    distinct = {cell.strip() for cell in column}
    if is_categorical(column) or all(map(is_usual_label, distinct)):
        return True
    # Too few rows for a label to come back. Ids count up, or are long.
    if distinct <= {*"0123456789"}:
        return not counts_up(column)
    few = only and len(distinct) <= 20 and all(map(is_label_like, distinct))
    return few and (len(distinct) < len(column) or not any(map(has_digit, distinct)))


def counts_up(column: Sequence[str]) -> bool:
    """Tell whether these are the numbers of the rows, from 0 or from 1."""
    cells = [cell.strip() for cell in column]
    return any(cells == [*map(str, range(start, start + len(cells)))] for start in (0, 1))
