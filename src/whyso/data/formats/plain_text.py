"""Text files with no header: a text per line, perhaps with a label or an id beside it."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import TypeAlias

from whyso.core.errors import InputError, quote
from whyso.data.cell_types import counts_up, is_categorical, is_code, is_usual_label, mostly
from whyso.data.formats import delimited
from whyso.data.grids import (
    POSITION_ADVICE,
    Grid,
    are_positional,
    rows_from_grid,
    rows_from_headerless_grid,
)
from whyso.data.rows import SAMPLE_ROWS, DataRow
from whyso.data.text_files import nonblank_lines

WHOLE_LINE = "line"  # As the column of texts, it has each line read whole.
_CSV_DELIMITERS = ("|", ";", ",")
_DELIMITERS = (" ||| ", "|||", *_CSV_DELIMITERS)
_SEPARATORS = (*_DELIMITERS, "@", ": ", " - ")
_ANSWERS = {"yes", "no", "true", "false"}  # "No, thanks" begins with no label.
_SURE_LABELS = {"0", "1", "-1", "+1", "pos", "neg", "neu", "spam", "ham"}
_FASTTEXT = re.compile(r"(?<![^\s,])__label__([^\s,]+)(?: ?,)?\s*")
_TWO_LEVELS = re.compile(r"(([A-Z]+):[a-z]+)\s+(.+)")  # As in TREC: "NUM:date When …".
_NUMBERED = re.compile(r"\s*([0-9]+)[.):]\s+(.*)")

_NumberedLines: TypeAlias = Sequence[tuple[int, str]]


def whole_lines(text: str, column: str = "text") -> list[DataRow]:
    """Return a row for each line that is not blank."""
    return [DataRow(f"line {number}", {column: line}) for number, line in nonblank_lines(text)]


def is_fasttext(text: str) -> bool:
    """Tell whether most lines begin or end with a label such as __label__pos."""
    ends = [line.split() for _, line in islice(nonblank_lines(text), SAMPLE_ROWS)]
    marked = sum(own[0].startswith("__label__") or own[-1].startswith("__label__") for own in ends)
    return 2 * marked >= len(ends) > 0


def from_fasttext(text: str) -> list[DataRow]:
    """Read fastText's format. Where any line has several labels, each row's are a list."""
    lines = [
        (n, _FASTTEXT.sub("", s).strip(), _FASTTEXT.findall(s)) for n, s in nonblank_lines(text)
    ]
    several = any(len(labels) > 1 for *_, labels in lines)
    return [
        DataRow(
            f"line {n}", {"text": own, "label": labels if several else next(iter(labels), None)}
        )
        for n, own, labels in lines
    ]


def from_lines(text: str, name: str, text_columns: Sequence[str]) -> list[DataRow]:
    """Read the rows of a file that does not begin with a header."""
    lines = [*nonblank_lines(text)]
    if labelled := _with_two_level_labels(lines):
        return labelled
    shares = {each: _share_with(text, lines, each) for each in _SEPARATORS}
    try:
        if _share_with(text, lines, "\t") >= 0.5:
            grid, delimiter = delimited.parse_grid(text, name, "\t", text_columns)
            return [*rows_from_grid(grid, name, text_columns, delimiter)]
        for separator in sorted(_SEPARATORS, key=lambda each: -shares[each]):
            if shares[separator] > 0.5 and (grid := _split_at_separator(text, lines, separator)):
                _check_not_prose(grid, lines, separator, name, text_columns)
                return [*rows_from_grid(grid, name, text_columns, separator)]
        if numbered := _numbered_items(lines):
            return numbered
        if grid := _split_at_word(lines, name, text_columns):
            return [*rows_from_headerless_grid(grid, name, text_columns)]
    except InputError as error:
        raise InputError(f"{error} To read each line whole, give --text {WHOLE_LINE}.") from None
    return whole_lines(text)


def _with_two_level_labels(lines: _NumberedLines) -> list[DataRow]:
    """Return the rows, if nearly all lines begin with a coarse and a fine label. Else empty."""
    matches = [_TWO_LEVELS.fullmatch(line.strip()) for _, line in lines]
    if sum(map(bool, matches)) < max(2, 0.9 * len(lines)):
        return []
    return [
        DataRow(f"line {n}", {"text": own[3], "label": own[2], "fine_label": own[1]})
        if own
        else DataRow(f"line {n}", {"text": line})
        for (n, line), own in zip(lines, matches, strict=True)
    ]


def _check_not_prose(
    grid: Grid, lines: _NumberedLines, separator: str, name: str, text_columns: Sequence[str]
) -> None:
    """Raise where words beside a spaced separator may be text, as in "Storm ahead | Reuters"."""
    spaced = sum(f"{separator} " in line for _, line in lines)
    if separator not in _CSV_DELIMITERS or 2 * spaced <= len(lines) or are_positional(text_columns):
        return
    ends = ([cells[at] for _, cells in grid] for at in (0, -1))
    if not any(mostly(is_code, cells) for cells in ends):
        raise InputError(
            f"In {name}, what stands beside {quote(separator)} may be a label or a part of the "
            f"text. If it is a label, {POSITION_ADVICE}."
        )


def _share_with(text: str, lines: _NumberedLines, separator: str) -> float:
    """Return the share of the first rows that hold a separator. A quoted row may span lines."""
    start = lines[:SAMPLE_ROWS]
    share = sum(separator in line.strip() for _, line in start) / (len(start) or 1)
    quotable = separator in ("\t", *_CSV_DELIMITERS)
    return max(share, delimited.share_delimited(text, separator) if quotable else 0)


def _split_at_separator(text: str, lines: _NumberedLines, separator: str) -> Grid:
    """Split each line into its text and the labels or ids around it. Empty if it has none."""
    quoted = delimited.parse_quoted_grid(text, separator) if separator in _CSV_DELIMITERS else []
    grid = quoted or [(n, line.strip().split(separator)) for n, line in lines]
    if separator in _CSV_DELIMITERS:  # A spreadsheet also saves empty rows and columns.
        grid = [(n, row) for n, row in grid if any(row)]
        width = max((at for _, row in grid for at, cell in enumerate(row, 1) if cell), default=0)
        if len({len(row) for _, row in grid}) == 1 and width > 1:
            grid = [(n, row[:width]) for n, row in grid]

    def is_field(at: int) -> bool:
        """Tell whether the cells at this index, from either end, are labels or ids."""
        rows = [row for _, row in grid if len(row) > before + after + 1]
        if 2 * len(rows) <= len(grid):
            return False
        # The cells on either side of the separator.
        sides = [(row[at], row[at + 1]) if at >= 0 else (row[at - 1], row[at]) for row in rows]
        cells = [row[at].strip() for row in rows]
        if separator in _DELIMITERS and not (separator == "," and _is_punctuation(sides)):
            is_spaced = mostly(lambda cell: cell.startswith(" "), [right for _, right in sides])
            # Labels that come back may also be phrases.
            return (not is_spaced and any(cells) and is_categorical(cells)) or _is_field(
                cells, len(grid)
            )
        # Where the separator may be part of a text, only plain labels count.
        digits = separator == "," and all(re.fullmatch("[0-9]", cell) for cell in cells)
        answers = at >= 0 and _ANSWERS & {*map(str.casefold, cells)}
        usual = all(map(is_usual_label, cells)) and not answers
        return len(rows) == len(grid) and (digits or usual)

    before = after = 0
    while is_field(-after - 1):
        after += 1
    while is_field(before):
        before += 1
    if not before + after:
        return []
    joined = []
    for number, row in grid:
        if (end := len(row) - after) > before:
            row = [*row[:before], separator.join(row[before:end]), *row[end:]]
        joined.append((number, [cell.strip() for cell in row]))
    return joined


def _is_punctuation(sides: Sequence[tuple[str, str]]) -> bool:
    """Tell whether most of these commas come before a space, or within a number."""
    count = sum(
        right.startswith(" ") or (left[-1:].isdigit() and right[:1].isdigit() and not is_code(left))
        for left, right in sides
    )
    return 2 * count > len(sides)


def _is_field(cells: Sequence[str], count: int) -> bool:
    """Tell whether these cells, from one end of `count` lines, are labels or ids and not text."""
    if 2 * sum(map(is_code, cells)) > count:
        return True
    words = all(re.fullmatch(r"[\w/-]+(?:\.[\w-]+)*", cell) for cell in cells)
    return words and (
        is_categorical(cells) or (len(cells) == count > 1 and "".join(cells).isascii())
    )


def _numbered_items(lines: _NumberedLines) -> list[DataRow]:
    """Return the items of a numbered list without their numbers. Empty if it is no list."""
    items = [(n, match) for n, line in lines if (match := _NUMBERED.fullmatch(line))]
    if len(items) == len(lines) > 1 and counts_up([match[1] for _, match in items]):
        return [DataRow(f"line {n}", {"text": match[2]}) for n, match in items]
    return []


def _split_at_word(lines: _NumberedLines, name: str, text_columns: Sequence[str]) -> Grid:
    """Split each line in two, where its first or last word is a label or an id. Else empty."""
    for end, split in ((0, str.split), (-1, str.rsplit)):
        if not (lines and is_code(split(lines[0][1], None, 1)[end].strip("[]()"))):
            continue
        grid = [(n, split(line.strip(), None, 1)) for n, line in lines]
        words = [cells[end] for _, cells in grid if len(cells) == 2]
        distinct = {word.casefold() for word in words}
        if len(words) < len(grid) or len(distinct) < 2:
            continue
        if distinct <= _SURE_LABELS:
            return grid
        labels = all(is_usual_label(w.strip("[]()")) and w not in _ANSWERS for w in distinct)
        codes = all(map(is_code, words)) and not distinct & _ANSWERS
        if labels or (codes and (is_categorical(words) or (end == 0 and len(words) > 2))):
            if are_positional(text_columns):
                return grid
            raise InputError(
                f"Each line of {name} {'ends' if end else 'begins'} with what may be a label or "
                f"an id, such as {quote(words[0])}. If it is one, {POSITION_ADVICE}."
            )
    return []
