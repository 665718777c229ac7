"""The sheet that a person corrects. `label_errors/sheet.py` reads it back."""

from collections import defaultdict
from typing import Any

from whyso.formatting import as_csv, one_line, sanitize
from whyso.label_errors.keys import CORRECTED_COLUMN, GIVEN_COLUMN, KEY_COLUMN
from whyso.label_errors.result import LabelErrors, LabelledRow, Suspect
from whyso.label_errors.workbook import workbook

# Each with its width in a spreadsheet.
_COLUMNS = {
    "row": 7,
    "text": 60,
    GIVEN_COLUMN: 14,
    "suggested_label": 17,
    CORRECTED_COLUMN: 17,
    "score": 8,
    "finding": 24,
    "words": 30,
    "similar_rows": 60,
    "place": 12,
    KEY_COLUMN: 24,
}
_LIST_LENGTH = 255  # Of the choices in a cell's menu.


def sheet_columns(found: LabelErrors) -> dict[str, list[Any]]:
    """Return the sheet by column. A row is listed once, with all that was found about it."""
    rows: dict[int, LabelledRow] = {}
    findings = defaultdict(list)

    def note(each: LabelledRow, finding: str) -> None:
        rows.setdefault(each.row, each)
        findings[each.row].append(finding)

    for each in found.flagged:
        note(each, "flagged")
    for each in found.runners_up:
        note(each, "runner-up")
    for number, group in enumerate(found.conflicts, 1):
        for row in group:
            note(row, f"conflicting duplicates {number}")
    for row in found.rare:
        note(row, "rare label")
    for shared in found.shared or ():
        other = f", labelled {shared.test_label}" * shared.disagrees
        note(shared, f"in the test data at {shared.test_place}{other}")
    lines = [_line(each, found.row_scores[at], findings[at]) for at, each in rows.items()]
    return {name: [line[at] for line in lines] for at, name in enumerate(_COLUMNS)}


def csv_sheet(found: LabelErrors, theme: str) -> bytes:
    """Return the sheet as a CSV file."""
    lines = zip(*sheet_columns(found).values(), strict=True)
    rows = [dict(zip(_COLUMNS, line, strict=True)) for line in lines]
    return as_csv(rows) if rows else f"{','.join(_COLUMNS)}\r\n".encode()


def xlsx_sheet(found: LabelErrors, theme: str) -> bytes:
    """Return the sheet as a spreadsheet, with a menu of labels in the column to fill in."""
    lines = [*zip(*sheet_columns(found).values(), strict=True)]
    labels = [*map(str, found.labels)]

    def arrange(book: Any, sheet: Any) -> None:
        wrapped = {"text_wrap": True, "valign": "top"}
        for at, (name, width) in enumerate(_COLUMNS.items()):
            to_fill = {"num_format": "@", "bg_color": "#FFF8DC"} if name == CORRECTED_COLUMN else {}
            sheet.set_column(at, at, width, book.add_format(wrapped | to_fill))
            is_plain = all(x.isprintable() and not {*x} & {*',"'} for x in labels)
            if to_fill and lines and is_plain and len(",".join(labels)) <= _LIST_LENGTH:
                menu = {"validate": "list", "source": labels, "show_error": False}
                sheet.data_validation(1, at, len(lines), at, menu)
        sheet.autofilter(0, 0, len(lines), len(_COLUMNS) - 1)

    cells = [[sanitize(x) if isinstance(x, str) else x for x in line] for line in lines]
    return workbook([[*_COLUMNS], *cells], arrange)


def _line(each: LabelledRow, score: float, findings: list[str]) -> list[Any]:
    suggested, words, similar = None, "", ""
    if isinstance(each, Suspect):
        suggested, words = each.suggested, " / ".join(one_line(x.text) for x in each.words)
        similar = " / ".join(f"{x.place}: {one_line(x.text, 120)}" for x in each.similar)
    return [
        *(each.row, each.text, each.label, suggested, None, round(score, 3)),
        *(" / ".join(findings), words, similar, each.place, each.key),
    ]
