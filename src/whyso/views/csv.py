"""Rows as CSV in which no spreadsheet finds a formula."""

import csv
import io
from typing import Any

from whyso.formatting import csv_cell


def as_csv(rows: list[dict[str, Any]]) -> bytes:
    """Return rows as a CSV file, with every column that any row has."""
    output = io.StringIO()
    columns = dict.fromkeys(name for row in rows for name in row)
    writer = csv.DictWriter(output, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow({name: csv_cell("", name) for name in columns})  # A name can hold a text too.
    writer.writerows({name: csv_cell(name, value) for name, value in row.items()} for row in rows)
    text = output.getvalue()
    # Without the mark, Excel reads anything beyond ASCII in the system's legacy encoding.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
