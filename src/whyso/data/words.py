"""A list of poor reasons: a word or a phrase per line."""

from collections.abc import Iterable
from pathlib import Path

from whyso.core.errors import FileError
from whyso.data.decoding import lines_of, name_of, read_text

_MARK = "# whyso poor reasons, version "


def words_file(words: Iterable[str]) -> bytes:
    return "".join(f"{' '.join(line.split())}\n" for line in (f"{_MARK}1", *words)).encode()


def read_words(path: Path) -> list[str]:
    """A list that was typed by hand needs no first line."""
    words = [line.strip() for _, line in lines_of(read_text(path))]
    if words and words[0].startswith(_MARK) and words.pop(0) != f"{_MARK}1":
        raise FileError(f"{name_of(path)} was saved by a newer whyso. Upgrade whyso to read it.")
    if not words:
        raise FileError(f"{name_of(path)} lists no poor reasons. Put one on each line.")
    return words
