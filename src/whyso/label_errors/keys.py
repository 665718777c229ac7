"""The key that ties a line of the sheet to a row. It is a stored format, with the sheet's version.

A key such as "whyso1-17-9f86d081" is the version, the row's position, and a digest of the row's
cells and of the name of the label column. No spreadsheet takes it for a number or a date.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from whyso.data.labels import label_key
from whyso.data.rows import fold_name

VERSION = 1
KEY = re.compile(r"whyso([0-9]{1,4})-([0-9]{1,12})-[0-9a-f]{8}")
KEY_COLUMN, GIVEN_COLUMN, CORRECTED_COLUMN = "sheet_key", "label", "corrected_label"


def row_key(row: int, cells: Mapping[str, Any], label_column: str) -> str:
    """Return a row's key. It does not depend on the order of the columns, or on 1 against "1"."""
    named = (cell for name, cell in cells.items() if not name.startswith("Unnamed: "))
    values = sorted({" ".join(label_key(cell).split()) for cell in named} - {""})
    parts = [fold_name(label_column), label_key(cells.get(label_column)), *values]
    digest = hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()
    return f"whyso{VERSION}-{row}-{digest[:8]}"
