"""A list of poor reasons: a word or a phrase per line."""

import re
from collections.abc import Iterable
from pathlib import Path

from whyso.core.errors import FileError
from whyso.data.decoding import lines_of, name_of, read_text, unfenced

_MARK = "# whyso poor reasons, version "
# Joined lists have several, and a spreadsheet puts one in quotes.
_MARKED = re.compile(rf"{_MARK}([0-9]*)")


def words_file(words: Iterable[str]) -> bytes:
    return "".join(f"{' '.join(line.split())}\n" for line in (f"{_MARK}1", *words)).encode()


def read_words(path: Path) -> list[str]:
    """A list that was typed by hand needs no first line."""
    words = []
    for _, line in lines_of(unfenced(read_text(path)).replace("\ufeff", "")):
        word = " ".join(line.split())
        if not (mark := _MARKED.search(word)):
            words.append(word)
        elif mark[1] not in ("", "1"):
            raise FileError(
                f"{name_of(path)} was saved by a newer whyso. Upgrade whyso to read it."
            )
    if not words:
        raise FileError(f"{name_of(path)} lists no poor reasons. Put one on each line.")
    return words
