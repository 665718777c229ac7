"""Tables in memory: a pandas or polars data frame, or an Arrow table."""

from typing import Any

from whyso.data.rows import check_distinct_columns


def is_table(data: Any) -> bool:
    """Tell whether this is a data frame or an Arrow table, without importing their libraries."""
    is_pandas = hasattr(data, "columns") and hasattr(data, "iloc")
    is_arrow = hasattr(data, "schema") and hasattr(data, "column_names")
    return is_pandas or is_arrow or hasattr(data, "to_dicts")


def table_rows(table: Any) -> list[dict[str, Any]]:
    """Return a table's rows. A missing cell is None."""
    if hasattr(table, "iloc"):
        check_distinct_columns(table.columns, "The data frame")
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        return [{str(name): cell for name, cell in row.items()} for row in rows]
    if hasattr(table, "to_dicts"):
        return list(table.to_dicts())
    check_distinct_columns(table.column_names, "The table")
    return list(table.to_pylist())


def declared_categories(data: Any) -> dict[str, list[Any]]:
    """Return the categories of each column of a pandas data frame whose type is "category"."""
    types = data.dtypes.items() if is_table(data) and hasattr(data, "iloc") else ()
    return {str(name): [*kind.categories] for name, kind in types if hasattr(kind, "categories")}
