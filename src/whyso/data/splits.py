"""Named splits of a data set, such as train and test, and choosing one of them."""

import re
from collections.abc import Collection, Sequence

from whyso.core.errors import FileError, quote, quote_all
from whyso.data.rows import DataRow, column_names, find_column
from whyso.data.text_files import STANDARD_INPUT

_SPLIT_WORD = re.compile(
    r"(?<![a-z])(?:train(?:ing)?|test(?:ing)?|dev|val|valid|validation|eval)(?:set)?(?![a-z])"
)


def is_split_name(name: str) -> bool:
    """Tell whether a name holds a usual word for a split, as "oos_test" and "dev.tsv" do."""
    return bool(_SPLIT_WORD.search(name.casefold()))


def choose_split(splits: Collection[str], chosen: str | None, name: str) -> str:
    """Return the split that the user named, or else the only one.

    Raises:
        FileError: If there is no such split, or there are several and none is named.
    """
    if chosen is None and len(splits) == 1:
        return next(iter(splits))
    if chosen is None:
        example = next((each for each in splits if "test" in each), next(iter(splits)))
        start = "Save it as a file, and choose" if name == STANDARD_INPUT else "Choose"
        raise FileError(
            f"{name} holds several splits: {quote_all(splits)}. {start} one by adding # and its "
            f"name to the path, as in {quote(f'PATH#{example}')}."
        )
    if found := find_column(splits, [chosen]):
        return found
    raise FileError(f"{name} has no split {quote(chosen)}. Choose from: {quote_all(splits)}.")


def rows_of_split(rows: Sequence[DataRow], chosen: str | None, name: str) -> list[DataRow]:
    """Return the rows whose column `split` has this name, or all if none is named."""
    if chosen is None:
        return [*rows]
    column = find_column(column_names(rows), ["split"]) or ""
    # A row that cannot be read may be of any split, so it is reported with each.
    own = [None if row.fault else str(row.values.get(column) or "").strip() for row in rows]
    if not (splits := dict.fromkeys(filter(None, own))):
        raise FileError(f"{name} has no splits. Leave out {quote(f'#{chosen}')}.")
    split = choose_split(splits, chosen, name)
    return [row for row, each in zip(rows, own, strict=True) if each in (split, None)]
