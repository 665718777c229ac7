"""Naming the columns of a table that has no header."""

from collections.abc import Sequence

from whyso.core.errors import InputError, quote
from whyso.data.cells import has_digit, is_code, is_short, is_usual_label, repeats
from whyso.data.headers import by_position
from whyso.data.rows import folded

BY_POSITION = "name its columns by position, as in --text column2 --label column1"


def columns_of(
    rows: Sequence[Sequence[str]], name: str, wanted: Sequence[str], *, in_prose: bool
) -> dict[str, int]:
    """Each column's name and position: column1 and so on, and `text` and `label` where clear.

    Args:
        rows: Equally wide.
        wanted: The columns of texts, where the user named them.
        in_prose: Whether the delimiter may be punctuation, as a comma before a space is.
    """
    columns = [[row[at] for row in rows if row[at].strip()] for at in range(len(rows[0]))]
    names = {f"column{at + 1}": at for at in range(len(columns))}
    filled = [at for at, column in enumerate(columns) if column]
    if by_position(wanted):
        texts = [names.get(folded(each)) for each in wanted]
    else:
        texts = [*_texts(columns, filled, in_prose=in_prose)]
    others = [at for at in filled if at not in texts]
    words = [at for at in others if not all(map(has_digit, columns[at]))]
    labels = [at for at in others if _holds_labels(columns[at], only=[at] in (others, words))]
    if len(labels) > 1:  # A column of one value says nothing.
        labels = [at for at in labels if len({*columns[at]}) > 1] or labels
    if not by_position(wanted):
        if len(texts) != 1 or len(labels) > 1:
            shown = ", ".join(f"column{at + 1} {quote(columns[at][0], 30)}" for at in filled[:8])
            raise InputError(
                f"{name} has no header, and its columns are unclear: {shown}. Add a header, or "
                f"{BY_POSITION}."
            )
        names["text"] = names[f"column{(texts[0] or 0) + 1}"]
    return names | ({"label": labels[0]} if len(labels) == 1 else {})


def _texts(columns: Sequence[Sequence[str]], filled: list[int], *, in_prose: bool) -> list[int]:
    """The columns that may hold the texts."""
    found = [at for at in filled if not _mostly(sum(map(is_code, columns[at])), columns[at])]
    if in_prose or len(found) == 1:
        return found
    found = [at for at in found if not repeats(columns[at])]
    spaced = [
        at for at in found if _mostly(sum(" " in c.strip() for c in columns[at]), columns[at])
    ]
    return spaced if len(found) > 1 else found


def _mostly(count: int, column: Sequence[str]) -> bool:
    return 2 * count > len(column)


def _holds_labels(column: Sequence[str], *, only: bool) -> bool:
    """`only` tells that it is the only column beside the texts, or the only one of words."""
    distinct = {cell.strip() for cell in column}
    if repeats(column) or all(map(is_usual_label, distinct)):
        return True
    # Too few rows for a label to come back. Ids count up, or are long.
    if distinct <= {*"0123456789"}:
        return not counts_up(column)
    few = only and len(distinct) <= 20 and all(map(is_short, distinct))
    return few and (len(distinct) < len(column) or not any(map(has_digit, distinct)))


def counts_up(column: Sequence[str]) -> bool:
    """Whether these are the numbers of the rows, from 0 or from 1."""
    cells = [cell.strip() for cell in column]
    return any(cells == [*map(str, range(start, start + len(cells)))] for start in (0, 1))
