"""The readable rows of some data, in an order that depends only on their content and the seed."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from whyso.audits.result import Failure
from whyso.core.document import Document, values_of
from whyso.core.errors import InputError
from whyso.core.types import Indices, Input, Masks
from whyso.data.examples import Example
from whyso.data.labels import spelling
from whyso.data.rows import IDS, LABELS, PAIRS, TEXTS, find_column


def key_of(content: object) -> bytes:
    """A digest of plain data."""
    return hashlib.blake2b(json.dumps(content).encode(), digest_size=16).digest()


class Unreadable(NamedTuple):
    """What a row holds that no model is given: None where that is not known.

    Unless it `is_exact`, it is the row as its file has it, with separators, quotes and escapes.
    """

    content: str | None
    is_exact: bool


@dataclass(frozen=True)
class Rows:
    """Any first part of them is a fair sample. `numbers` count from 1, in the data's own order."""

    inputs: list[Input]
    keys: list[bytes]
    numbers: Indices
    ids: list[str | None]
    distinct: Masks  # False for a text that came before.
    given: dict[str, list[Any]]  # Each column that may hold the labels.
    others: list[str]
    failures: tuple[Failure, ...]
    unreadable: list[Unreadable]  # For each of the failures.

    @classmethod
    def of(
        cls, examples: Sequence[Example], what: str, *, label: str | None, target: object, seed: int
    ) -> "Rows":
        failures, lots, seen = [], [], Counter[bytes]()
        unreadable = []
        for at, example in enumerate(examples):
            if fault := _fault_of(example):
                failures.append(Failure(at + 1, fault))
                unreadable.append(_unreadable(example, label))
                continue
            seen[key := key_of(example.input)] += 1
            lots.append((key_of([seed, key.hex(), seen[key]]), key, at))
        if not lots:
            raise InputError(f"No row of {what} can be read. {failures[0].reason}")
        lots.sort()
        kept, keys = [examples[at] for *_, at in lots], [key for _, key, _ in lots]
        distinct = np.zeros(len(keys), dtype=bool)
        distinct[[*{key: at for at, key in reversed([*enumerate(keys)])}.values()]] = True
        columns = dict.fromkeys(name for example in kept for name in example.values)
        named = find_column(columns, IDS)
        given = {
            name: [example.values.get(name) for example in kept]
            for name in _label_columns(columns, label, target)
        }
        known = [*IDS, *TEXTS, *(name for pair in PAIRS for name in pair)]
        others = [
            name
            for name in columns
            if not find_column([name], known) and str(kept[0].values.get(name)) != kept[0].input
        ]
        return cls(
            inputs=[example.input for example in kept],
            keys=keys,
            numbers=np.array([at + 1 for *_, at in lots]),
            ids=[_id(example.values.get(named or "")) for example in kept],
            distinct=distinct,
            given=given,
            others=others,
            failures=tuple(failures),
            unreadable=unreadable,
        )

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def digest(self) -> str:
        """Of the texts, in whatever order."""
        return hashlib.blake2b(b"".join(sorted(self.keys)), digest_size=16).hexdigest()

    @property
    def label_digest(self) -> str:
        return key_of([[*map(spelling, own)] for own in self.given.values()]).hex()

    @property
    def boundary(self) -> int:
        """The rows before it serve to find terms, and the distinct ones from it on to test them."""
        places = np.flatnonzero(self.distinct)
        return int(places[(len(places) - 1) // 2]) + 1

    def numbered(self, positions: Indices | Sequence[int]) -> tuple[int, ...]:
        return tuple(sorted(self.numbers[np.asarray(positions, dtype=np.intp)].tolist()))


def _label_columns(columns: Collection[str], label: str | None, target: object) -> list[str]:
    """Only names such as label and label_name are taken to say the same in two ways."""
    if (label or target) and (own := find_column(columns, [str(label or target)])):
        return [own]
    usual = [column for name in LABELS if (column := find_column(columns, [name]))]
    return [*usual[:1], *(column for column in usual[1:] if "label" in column.casefold())]


def _fault_of(example: Example) -> str | None:
    if example.fault:
        return f"In {example.name}: {example.fault.rstrip('.')}."
    try:
        if not any(text.strip() for text in Document.of(example.input).texts.values()):
            return f"In {example.name}: it has no text."
    except InputError as error:
        return f"In {example.name}: {error}"
    return None


def _unreadable(example: Example, label: str | None) -> Unreadable:
    texts = "\n".join(map(str, values_of(example.input)))
    if not example.fault and texts.strip():
        return Unreadable(texts, is_exact=True)
    if example.fault in (None, "it has no text"):  # It may stand in another column, or in a list.
        names = [*IDS, *LABELS, label or "label"]
        cells = example.values.items()
        others = (v for k, v in cells if " " in str(v) or not find_column([k], names))
        return Unreadable("\n".join(str(v) for v in others if v is not None), is_exact=True)
    return Unreadable(example.raw or None, is_exact=False)


def _id(value: object) -> str | None:
    return None if value in (None, "") else str(value).encode(errors="replace").decode()
