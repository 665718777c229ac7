"""Splitting a typed list into its entries, past bullets, numbers, quotes and comments."""

import re
from collections.abc import Iterator

# A kind after an entry, as in "Hi, team (phrase)", says that it is one term, exactly as written.
ENTRY_WITH_KIND = re.compile(
    r"(.+) \((phrase|punctuation|header|markup|address|field)\)", re.DOTALL
)

_QUOTES = ('""', "''", "``", "“”", "‘’", "„“", "„”", "«»", "「」")
_QUOTED = "|".join(
    rf"{a}(?:[^{a}{b}]|(?<=\w){b}(?=\w)|{b}{b})*+{b}" for a, b in map(tuple, _QUOTES)
)
_SEPARATOR = r"(?:[;\t|，；、]|(?<!\d),|,(?!\d{3}\b))"  # Not the comma of 1,000.
_COMMENT = r"\s(?:#|//)\s.*"
_CELL = re.compile(
    rf"(?:[^\S\t]*+({_QUOTED})[^\S\t]*+|(.*?))(?:({_SEPARATOR})|{_COMMENT}$|$)", re.DOTALL
)
_BULLETS = re.compile(
    r"(?:[-*+–—>]\s+|[•·‣◦▪●○■\uf0b7]\s*|[-–—](?=[^\W\d]{2})|\[[ xX]\]\s+"
    r"|\(?(?:\d{1,4}[.)]|[a-z]\))\s+|\d{1,4}[.)](?=[^\W\d][\w'’]))+"
)
_BRACKETED = re.compile(r"""[\[({](\s*["'].*["'],?\s*|[^][(){},]*+,[^][(){}]*+)[])}]""", re.DOTALL)
_EMPHASISED = re.compile(r"(\*{1,2}|_{1,2})([^\W_][^*]*?)\1")
_EMOTICON = re.compile(r";\W?\w")


class VerbatimEntry(str):
    """An entry that has been read from a list, and is not taken apart again."""

    __slots__ = ()


def split_entries(text: str) -> list[VerbatimEntry]:
    """Return the words and phrases in some lines. Signs alone, such as "!!", are one entry."""
    if isinstance(text, VerbatimEntry):
        return [text]
    return [cell for line in text.splitlines() for cell in split_cells(line) if cell]


def split_cells(line: str) -> list[VerbatimEntry]:
    """Return the entries of one line, with an empty one for each empty cell."""
    whole = " ".join(line.split())
    has_word = any(map(str.isalnum, _strip_bullet(whole)))
    if _EMOTICON.fullmatch(whole) or not has_word:
        return [VerbatimEntry(whole)]
    line = _strip_bullet(line.strip(" "))
    if ENTRY_WITH_KIND.fullmatch(whole):
        return [VerbatimEntry(" ".join(line.split()))]
    bracketed = _BRACKETED.fullmatch(line.strip())
    cells = [*_cells(bracketed[1] if bracketed else line)]
    is_list = _BULLETS.match(whole) or len(cells) > 1
    if is_list and re.fullmatch(r"[^.]*\w\.", cells[-1]):
        cells[-1] = cells[-1][:-1]  # The full stop ends the list.
    return [*map(VerbatimEntry, cells)]


def _cells(line: str) -> Iterator[str]:
    position = 0
    while match := _CELL.match(line, position):
        quoted, bare, separator = match.groups()
        if quoted:
            cell = quoted[1:-1].replace('""', '"')
        else:
            cell = _strip_bullet(bare.strip())
            cell = emphasised[2] if (emphasised := _EMPHASISED.fullmatch(cell)) else cell
        yield " ".join(cell.split())
        if not separator:
            return
        position = match.end()


def _strip_bullet(text: str) -> str:
    bullet = _BULLETS.match(text)
    return text[bullet.end() :] if bullet else text
