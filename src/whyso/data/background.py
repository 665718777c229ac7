"""Reading a background: the table from which the stand-ins of a row's fields are taken."""

from collections.abc import Mapping
from typing import Any

from whyso.core.columns import Column, Columns
from whyso.core.document import plain
from whyso.core.errors import Error, InputError
from whyso.data.frames import declared_categories
from whyso.data.tables import read_table

_MAX_ROWS = 20_000  # Of a longer data frame, so many are drawn.


def read_background(given: Any, declared: Columns, encoding: str | None = None) -> Columns:
    """Return the columns of a table, or none for None. `declared` are the model's own."""
    if given is None:
        return {}
    if isinstance(given, Mapping) and all(isinstance(each, Column) for each in given.values()):
        return given
    if hasattr(given, "iloc") and len(given) > _MAX_ROWS:
        given = given.sample(_MAX_ROWS, random_state=0)
    try:
        table = read_table(given, encoding, [*declared])
        names = [name for name in table.columns if name in declared] or table.columns
        return {name: own.summary(name) for name, own in table.fields(names, declared).items()}
    except Error as error:
        raise InputError(f"In the background: {error}") from None


def categories_of(row: Any) -> Columns | None:
    """Return the columns that a data frame's own types tell, where it has categories."""
    if not (categories := declared_categories(row)):
        return None
    columns = {name: Column() for name in map(str, row.columns)}
    for name, values in categories.items():
        columns[name] = Column("category", tuple(plain(name, value) for value in values))
    return columns
