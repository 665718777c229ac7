"""Treebanks in CoNLL-U, a sentence at a time."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whyso.core.errors import FileError, brief
from whyso.core.files import expand, marked_encoding
from whyso.data.decoding import name_of

ENDINGS = (".conllu", ".conll", ".conllu.gz", ".conll.gz")
_ID = re.compile(r"([0-9]{1,6})(?:([-.])([0-9]{1,6}))?")
_UNDECODED = re.compile("[\udc80-\udcff\0]")


@dataclass(frozen=True)
class Tree:
    """The syntactic words: the parts of a multi-word token, and no empty node."""

    line: int
    rows: list[list[str]]  # The ten fields of each word.
    heads: list[int] | None  # From 0, and -1 for the root. None where it has no tree.


def is_conllu(path: Path) -> bool:
    return path.name.lower().endswith(ENDINGS)


def read_trees(path: Path, encoding: str | None = None) -> Iterator[Tree]:
    """The file is never held whole. A broken line is an error that gives its number."""
    name, first = name_of(path), 0
    rows: list[list[str]] = []
    numbers: list[int] = []
    for number, line in _lines(path, encoding):
        if not line.strip():
            if rows:
                yield Tree(first, rows, _heads(rows, numbers, name))
            rows, numbers = [], []
        elif not line.startswith("#"):
            fields = line.rstrip().split("\t")
            if fault := _fault(line, fields, len(rows)):
                raise _broken(name, number, fault)
            if fields[0].isdecimal():
                first = first if rows else number
                rows.append(fields)
                numbers.append(number)
    if rows:
        yield Tree(first, rows, _heads(rows, numbers, name))


def _lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    name = name_of(path)
    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer
            if str(path) != "-":
                raw = stack.enter_context(expand(path).open("rb"))
            if raw.peek(2).startswith(b"\x1f\x8b"):
                raw = gzip.open(raw)  # noqa: SIM115 (it holds nothing but the file above)
            codec = codecs.lookup(encoding or marked_encoding(raw.peek(4))).name
            for number, line in enumerate(io.TextIOWrapper(raw, codec, "surrogateescape"), 1):
                if _UNDECODED.search(line):
                    raise FileError(
                        f"Line {number} of {name} is not {codec} text. Name its encoding, as in "
                        "--encoding cp1252, or save it as UTF-8."
                    )
                # Files that were joined end to end have a byte order mark each.
                yield number, line.removeprefix("\ufeff")
    except LookupError:
        raise FileError(f"There is no encoding {brief(encoding)}. Try utf-8 or cp1252.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise FileError(f"{name} is damaged ({error}). Restore it.") from None
    except OSError as error:
        raise FileError(f"Cannot read {name}: {error.strerror}. Check the path.") from None


def _fault(line: str, fields: list[str], before: int) -> str | None:
    if len(fields) != 10:
        hint = ", and spaces do not part them" * (len(line.split()) == 10)
        return f"it has {len(fields)} field(s) between tabs, where CoNLL-U has 10{hint}"
    if not (match := _ID.fullmatch(fields[0])):
        return f"its ID is {brief(fields[0])}, and not like 3, 3-4 or 3.1"
    if match[2] != "." and int(match[1]) != before + 1:
        hint = " (is a blank line missing?)" * (int(match[1]) == 1)
        return f"its ID is {fields[0]}, where {before + 1} comes next{hint}"
    if not fields[1]:
        return "it has no word"
    return None


def _heads(rows: list[list[str]], numbers: list[int], name: str) -> list[int] | None:
    if all(row[6] == "_" for row in rows):
        return None
    heads = []
    for row, number in zip(rows, numbers, strict=True):
        if not (row[6].isdecimal() and len(row[6]) < 7 and int(row[6]) <= len(rows)):
            fault = f"its HEAD is {brief(row[6])}, in a sentence of {len(rows)} words"
            raise _broken(name, number, fault)
        heads.append(int(row[6]) - 1)
    rooted = {-1}
    for word, number in enumerate(numbers):
        path: set[int] = set()
        while word not in rooted:
            if word in path:
                raise _broken(name, number, "its HEAD leads round in a circle")
            path.add(word)
            word = heads[word]
        rooted |= path
    return heads if heads.count(-1) == 1 else None


def _broken(name: str, number: int, fault: str) -> FileError:
    return FileError(f"Line {number} of {name} is broken: {fault}. Correct it.")
