"""Finding a word in a text, however either is written."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

from whyso.core.layout import CharacterClass
from whyso.core.types import Span

_INVISIBLE = "\u200b"  # Stands for every character that is not drawn.
_NOT_DRAWN = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\x00-\x08\x0e-\x1b\x7f]")
_HANGUL = regex.compile(r"\p{Hangul}+")
_CHARACTER = regex.compile(r"(?s).\p{M}*")
_LOOKALIKES = str.maketrans(
    dict.fromkeys("’‘ʼʻ`´′＇", "'") | dict.fromkeys("‐‑‒–—―−﹣", "-") | dict.fromkeys("İı", "i")
)
_WITHIN_WORD = rf"(?:{_INVISIBLE}(?:[ \t\r]*\n\s*)?|-[ \t\r]*\n\s*)*"
_BETWEEN_WORDS = rf"[\s{_INVISIBLE}_-]+"
_GAP = re.compile(r"\s+|(?<=\w)-(?=\w)")


def find_word(word: str, text: str) -> Iterator[Span]:
    """Yield the spans of a word or phrase, but none inside a longer word of a spaced script.

    Case, Unicode forms, the kind of apostrophe, a hyphen for a space, invisible characters and a
    word's division over two lines make no difference.
    """
    if (pattern := _pattern(word)) is None:
        return
    folded, origins = _fold_text(text)
    position = 0
    while match := pattern.search(folded, position):
        position = match.start() + 1
        start, end = origins[match.start()], origins[match.end()]
        # In Korean, a particle follows its word with no space.
        goes_on = _is_inside_word(text, end) and not _HANGUL.fullmatch(text[end - 1 : end + 1])
        if min(start, end) >= 0 and not (_is_inside_word(text, start) or goes_on):
            yield start, end


@lru_cache(maxsize=65_536)
def _pattern(word: str) -> re.Pattern[str] | None:
    if not (folded := _fold_text(word)[0].replace(_INVISIBLE, "").strip()):
        return re.compile(_INVISIBLE) if word.strip() else None
    parts = (_WITHIN_WORD.join(map(re.escape, part)) for part in _GAP.split(folded))
    return re.compile(_BETWEEN_WORDS.join(parts))


@lru_cache(maxsize=8)
def _fold_text(text: str) -> tuple[str, Sequence[int]]:
    """Return the text in one spelling, and each position's origin: -1 inside a character."""
    if text.isascii() and not _NOT_DRAWN.search(text):
        return text.lower().replace("`", "'"), range(len(text) + 1)
    pieces, origins = [], []
    for match in _CHARACTER.finditer(text):
        pieces.append(piece := _fold_character(match[0]))
        origins += [match.start(), *[-1] * (len(piece) - 1)]
    return "".join(pieces), [*origins, len(text)]


@lru_cache(maxsize=65_536)
def _fold_character(character: str) -> str:
    drawn = _NOT_DRAWN.sub("", unicodedata.normalize("NFC", character)).translate(_LOOKALIKES)
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", drawn).casefold())
    return plain.translate(_LOOKALIKES) or _INVISIBLE


def _is_inside_word(text: str, at: int) -> bool:
    """Tell whether a word goes on across this position. An underscore ends one."""
    pair = text[at - 1 : at + 1] if at else ""
    return "_" not in pair and [*map(CharacterClass.of, pair)] == [CharacterClass.WORD] * 2
