"""The readable rows of some data, in an order that depends only on their content and the seed."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whyso.audits.classes import UNKNOWN, Classes
from whyso.core.audit import Failure
from whyso.core.document import Document
from whyso.core.errors import InputError, listing
from whyso.core.records import Notice
from whyso.core.types import Indices, Input, Masks
from whyso.data.examples import Example
from whyso.data.labels import label_column, spelling
from whyso.data.rows import IDS, LABELS, PAIRS, TEXTS, find_column


def key_of(content: object) -> bytes:
    """A digest of plain data."""
    return hashlib.blake2b(json.dumps(content).encode(), digest_size=16).digest()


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

    @classmethod
    def of(cls, examples: Sequence[Example], label: str | None, seed: int, what: str) -> "Rows":
        failures, lots, seen = [], [], Counter[bytes]()
        for at, example in enumerate(examples):
            if fault := _fault_of(example):
                failures.append(Failure(at + 1, fault))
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
        usual = filter(None, (find_column(columns, [n]) for n in ([label] if label else LABELS)))
        given = {name: [example.values.get(name) for example in kept] for name in usual}
        known = [*IDS, *TEXTS, *(name for pair in PAIRS for name in pair)]
        others = [
            name
            for name in columns
            if not find_column([name], known) and kept[0].values.get(name) != kept[0].input
        ]
        return cls(
            [example.input for example in kept],
            keys,
            np.array([at + 1 for *_, at in lots]),
            [_id(example.values.get(named or "")) for example in kept],
            distinct,
            given,
            others,
            tuple(failures),
        )

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def digest(self) -> str:
        """Of the texts, in whatever order."""
        return hashlib.blake2b(b"".join(sorted(self.keys)), digest_size=16).hexdigest()

    @property
    def boundary(self) -> int:
        """The rows before it serve to find terms, and the distinct ones from it on to test them."""
        places = np.flatnonzero(self.distinct)
        return int(places[(len(places) - 1) // 2]) + 1

    def numbered(self, positions: Indices | Sequence[int]) -> tuple[int, ...]:
        return tuple(sorted(self.numbers[np.asarray(positions, dtype=np.intp)].tolist()))

    def truth(self, classes: Classes, task: str, what: str) -> tuple[Indices, list[Notice]]:
        """Each row's label, from the first column whose values the model knows."""
        columns = {name: own for name, own in self.given.items() if any(map(spelling, own))}
        if not columns:
            message = (
                f"No column of {what} is taken for its labels, so errors are not audited. If one "
                f"of {listing(self.others)} holds them, name it with label= or --label."
            )
            return np.full(len(self), UNKNOWN), [Notice("no-labels", message)] * bool(self.others)
        for values in columns.values():
            found = {text: _column(text, classes, task) for text in dict.fromkeys(map(str, values))}
            if _is_match(found, classes):
                truth = np.array([found[str(value)] for value in values])
                return truth, [*_unmatched(values, truth, what)]
        name, values = next(iter(columns.items()))
        raise InputError(
            f"The labels of {what}, in the column {name!r}, are "
            f"{listing(sorted({*map(spelling, values)} - {''}), 8)}, and the model's are "
            f"{listing(classes.labels, 8)}. Name the model's labels as the data does, in the "
            "model's order, with --labels or whyso.model(..., labels=[...])."
        )


def _fault_of(example: Example) -> str | None:
    if example.fault:
        return f"In {example.name}: {example.fault.rstrip('.')}."
    try:
        if not any(text.strip() for text in Document.of(example.input).texts.values()):
            return f"In {example.name}: it has no text."
    except InputError as error:
        return f"In {example.name}: {error}"
    return None


def _id(value: object) -> str | None:
    return None if value in (None, "") else str(value).encode(errors="replace").decode()


def _column(text: str, classes: Classes, task: str) -> int:
    if task != "regression":
        found = label_column(text, classes.labels)
        return UNKNOWN if found is None else found
    try:
        value = float(text)
    except ValueError:
        return UNKNOWN
    return UNKNOWN if np.isnan(value) else int(value >= (classes.decider.threshold or 0))


def _is_match(found: dict[str, int], classes: Classes) -> bool:
    """Numbers are positions only if all are: labels 1 and 2 are not the second and a third."""
    known = {spelling(text) for text, at in found.items() if at != UNKNOWN}
    stray = {spelling(text) for text, at in found.items() if at == UNKNOWN}
    names = {*map(spelling, classes.labels)}
    if any(not name.isdecimal() for name in known & names):
        return True
    # -1 often marks a row without a label, but beside 1 alone it is a label itself.
    counts = any(text.isdecimal() for text in stray) or ("-1" in stray and known == {"1"})
    return bool(known) and (not counts or known >= names)


def _unmatched(values: list[Any], truth: Indices, what: str) -> Iterator[Notice]:
    spelt = (spelling(values[at]) for at in np.flatnonzero(truth == UNKNOWN))
    if stray := Counter(filter(None, spelt)):
        yield Notice(
            "unknown-labels",
            f"{stray.total():,} row(s) of {what} have a label that the model lacks "
            f"({listing(sorted(stray), 5)}). They count as unlabelled.",
        )
