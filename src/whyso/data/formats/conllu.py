"""Treebanks in CoNLL-U, a sentence at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from whyso.core.errors import FileError, quote
from whyso.data.text_files import all_lines, decode_data, quoted_name, read_unpacked

_SUFFIXES = (".conllu", ".conll", ".conllu.gz", ".conll.gz")
_ID = re.compile(r"([0-9]{1,6})(?:([-.])([0-9]{1,6}))?")


@dataclass(frozen=True)
class DependencyTree:
    """A sentence's syntactic words: the parts of a multi-word token, and no empty node."""

    line: int  # The number of its first word's line.
    rows: list[list[str]]  # The ten fields of each word.
    heads: list[int] | None  # The index of each word's head, -1 for the root. None without a tree.


def is_conllu(path: Path) -> bool:
    """Tell by a file's name whether it is a treebank."""
    return path.name.lower().endswith(_SUFFIXES)


def read_trees(path: Path, encoding: str | None = None) -> Iterator[DependencyTree]:
    """Yield the sentences of a file. A broken line is a `FileError` that gives its number."""
    name = quoted_name(path)
    lines = all_lines(decode_data(read_unpacked(path), name, encoding))
    for _, block in groupby(lines, key=lambda numbered: not numbered[1].strip()):
        words: dict[int, list[str]] = {}  # By the number of the line.
        for number, line in block:
            if line.strip() and not line.startswith("#"):
                fields = line.rstrip().split("\t")
                if fault := _fault(line, fields, len(words)):
                    raise _broken(name, number, fault)
                if fields[0].isdecimal():
                    words[number] = fields
        if words:
            yield DependencyTree(min(words), [*words.values()], _heads(words, name))


def _fault(line: str, fields: list[str], words_before: int) -> str | None:
    if len(fields) != 10:
        hint = ", and spaces do not part them" if len(line.split()) == 10 else ""
        return f"it has {len(fields)} field(s) between tabs, where CoNLL-U has 10{hint}"
    if not (match := _ID.fullmatch(fields[0])):
        return f"its ID is {quote(fields[0])}, and not like 3, 3-4 or 3.1"
    if match[2] != "." and int(match[1]) != words_before + 1:
        hint = " (is a blank line missing?)" if int(match[1]) == 1 else ""
        return f"its ID is {fields[0]}, where {words_before + 1} comes next{hint}"
    if not fields[1]:
        return "it has no word"
    return None


def _heads(words: dict[int, list[str]], name: str) -> list[int] | None:
    if all(row[6] == "_" for row in words.values()):
        return None
    heads = []
    for number, row in words.items():
        if not (row[6].isdecimal() and len(row[6]) < 7 and int(row[6]) <= len(words)):
            fault = f"its HEAD is {quote(row[6])}, in a sentence of {len(words)} words"
            raise _broken(name, number, fault)
        heads.append(int(row[6]) - 1)
    rooted = {-1}
    for word, number in enumerate(words):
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
