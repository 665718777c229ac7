"""The explanations of an audit as JSON Lines, CSV, xlsx or Parquet, written as a stream."""

import csv
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from whyso.audits.analysis.subject import Subject
from whyso.audits.classes import UNKNOWN
from whyso.audits.result import Failure
from whyso.core.document import values_of
from whyso.core.errors import SettingError, quote, quote_all, require
from whyso.core.explanation import Explanation
from whyso.core.files import expand, read_bytes
from whyso.core.storage import json_line
from whyso.views.table import csv_cell, spans_text

STEM = "explanations"
# The name and the Arrow type of each.
_COLUMNS = {
    **dict.fromkeys(("model", "row"), "int64"),
    **dict.fromkeys(("id", "label", "decision"), "string"),
    "score": "float64",
    **dict.fromkeys(("trust", "target", "scale", "word"), "string"),
    **dict.fromkeys(("weight", "stderr"), "float64"),
    "rank": "int64",
    **dict.fromkeys(("field", "spans", "text", "text_pair", "error"), "string"),
}
_SHEET_LINES = 1_048_576
_CELL_LENGTH = 32_767
_LINES_AT_ONCE = 20_000
_HEAD_BYTES = 4_096


class Entry(NamedTuple):
    head: dict[str, Any]
    why: Explanation | None


def entries_of(
    subjects: Sequence[Subject], wanted: Sequence[int], unread: Sequence[Failure]
) -> Iterator[Entry]:
    """For each model in the order of the data, with the rows that failed."""
    for subject in subjects:
        rows, labels = subject.rows, subject.classes.labels
        own: list[tuple[int, int | str]] = [
            (int(rows.numbers[r]), r) for r in {*wanted, *subject.faults}
        ]
        own += [(each.row, each.reason) for each in unread]
        support = subject.classes.support(subject.scores)
        for number, row in sorted(own, key=lambda pair: pair[0]):
            head: dict[str, Any] = {"model": subject.index + 1, "row": number}
            if isinstance(row, str):
                yield Entry(head | {"error": row}, None)
                continue
            truth, decided = subject.truth[row], subject.decided[row]
            head |= {"id": rows.ids[row], "label": None if truth == UNKNOWN else labels[truth]}
            if decided != UNKNOWN:
                head |= {"decision": labels[decided], "score": float(support[row, decided])}
            why = subject.faults.get(row) or subject.explanation(row)
            yield Entry(head | {"error": why}, None) if isinstance(why, str) else Entry(head, why)


def export_path(given: object, folder: Path | None) -> Path:
    """A format's name stands for a file in the audit's folder."""
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else ""
    if name.lower() in FORMATS:
        if folder is None:
            raise SettingError(f"To export as {name}, give `out` too, or the path of a file.")
        name = str(folder / f"{STEM}.{name.lower()}")
    ending = (path := expand(name)).suffix.lower()[1:]
    if ending not in FORMATS:
        raise SettingError(
            f"Cannot export as {quote(given)}. Give one of {quote_all(FORMATS)}, or a path that "
            "ends so."
        )
    if module := {"xlsx": "xlsxwriter", "parquet": "pyarrow"}.get(ending):
        require("tables", f"Exporting as {ending}", module)
    return path


def export(format: str, entries: Iterable[Entry], path: Path) -> None:
    FORMATS[format](path, entries)


def is_export(path: Path) -> bool:
    """Whether a file has the columns or the keys of an export."""
    ending = path.suffix.lower()
    if ending == ".jsonl":
        return read_bytes(path, 100).startswith(b'{"model":1,"row":')
    content = read_bytes(path, _HEAD_BYTES)
    with suppress(OSError, KeyError, zipfile.BadZipFile):
        if ending == ".xlsx":
            with zipfile.ZipFile(path) as book, book.open("xl/worksheets/sheet1.xml") as sheet:
                content = sheet.read(_HEAD_BYTES)
        elif ending == ".parquet":  # Its columns are named at its end.
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - 2**20))
                content = file.read()
    return all(name.encode() in content for name in _COLUMNS)


def _lines(entries: Iterable[Entry]) -> Iterator[list[Any]]:
    """One for each word. The text, which is the same for all, stands in a row's first only."""
    for head, why in entries:
        head = head | {
            key: str(head[key]) for key in ("label", "decision") if head.get(key) is not None
        }
        if why is None:
            yield [*map(head.get, _COLUMNS)]
            continue
        head |= {"trust": why.trust.level, "target": str(why.target), "scale": why.scale}
        weights, stderr = why.weights, why.stderr
        texts = dict(zip(("text", "text_pair"), values_of(why.input), strict=False))
        for rank, at in enumerate(np.argsort(-np.abs(weights), kind="stable").tolist(), 1):
            feature = why.features[at]
            own = {
                "word": feature.text,
                "weight": float(weights[at]),
                "stderr": None if stderr is None else float(stderr[at]),
                "rank": rank,
                "field": "text_pair" if feature.field == 1 else "text",
                "spans": spans_text(feature.spans),
            }
            yield [*map((head | own | (texts if rank == 1 else {})).get, _COLUMNS)]


def _jsonl(path: Path, entries: Iterable[Entry]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for head, why in entries:
            line = head | {"explanation": why} if why else head
            file.write(json_line(msgspec.json.encode(line).decode()))


def _csv(path: Path, entries: Iterable[Entry]) -> None:
    # Without the mark, Excel reads anything beyond ASCII in the system's legacy encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        csv.writer(file).writerow(_COLUMNS)
        writer.writerows([*map(csv_cell, _COLUMNS, line)] for line in _lines(entries))


def _xlsx(path: Path, entries: Iterable[Entry]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(path, {"constant_memory": True, "use_zip64": True})
    sheet, at = _sheet(book), 0
    for line in _lines(entries):
        if (at := at + 1) == _SHEET_LINES:
            sheet, at = _sheet(book), 1
        for column, value in enumerate(line):
            if isinstance(value, str):
                _write_text(sheet, at, column, value)
            elif value is not None:
                sheet.write_number(at, column, value)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


def _sheet(book: Any) -> Any:
    sheet = book.add_worksheet()
    sheet.write_row(0, 0, _COLUMNS, book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    return sheet


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(units := text.encode("utf-16-le")) > 2 * _CELL_LENGTH:
        text = units[: 2 * _CELL_LENGTH - 2].decode("utf-16-le", "ignore") + "…"
    if text.startswith("<r>"):  # The library would take it for its own markup, and not escape it.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _parquet(path: Path, entries: Iterable[Entry]) -> None:
    import pyarrow
    from pyarrow import parquet

    schema, lines = pyarrow.schema(_COLUMNS.items()), _lines(entries)
    with parquet.ParquetWriter(path, schema) as writer:
        while some := [*islice(lines, _LINES_AT_ONCE)]:
            writer.write_table(pyarrow.table([*map(list, zip(*some, strict=True))], schema=schema))


FORMATS: dict[str, Callable[[Path, Iterable[Entry]], None]] = {
    "jsonl": _jsonl,
    "csv": _csv,
    "xlsx": _xlsx,
    "parquet": _parquet,
}
