"""The texts and labels that a glass box can use."""

import os
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from whyso.core.errors import InputError, quote_all
from whyso.core.records import SkippedRows
from whyso.core.types import Label
from whyso.data.examples import Example
from whyso.data.holdout import SEEN, check_unseen
from whyso.data.labels import in_one_spelling, spelling
from whyso.data.sources import read_examples


@dataclass(frozen=True)
class Rows:
    """Usable rows, the test's last. A label is None where its row has none."""

    texts: list[str]
    labels: list[Label | None]
    tested: int  # 0 where they are still to be held out.
    unscored: tuple[SkippedRows, ...]

    @classmethod
    def read(cls, data: Any, test: Any, *, need_labels: bool, **columns: Any) -> "Rows":
        left_out: dict[tuple[str, str], list[str]] = defaultdict(list)
        parts = []
        for what, given in {"the data": data, "the test data": test}.items():
            examples = (
                [] if given is None and what != "the data" else read_examples(given, **columns)
            )
            if any(not isinstance(each.input, str) for each in examples):
                raise InputError(
                    "A glass box reads one text, and these rows are pairs. Name one column with "
                    "text= or --text, or join the two."
                )
            for each in examples:
                if fault := _fault(each, need_labels):
                    left_out[what, fault].append(each.name)
            parts.append([each for each in examples if not _fault(each, need_labels)])
            if examples and not parts[-1]:
                raise InputError(
                    f"No row of {what} can be used: {_fault(examples[0], need_labels)}. Name "
                    f"the columns with --text and --label, from: {quote_all(examples[0].values)}."
                )
        trained = {text_key(str(each.input)) for each in parts[0]} if parts[1] else set()
        if seen := [each.name for each in parts[1] if text_key(str(each.input)) in trained]:
            left_out["the test data", SEEN] = seen
            parts[1] = [each for each in parts[1] if text_key(str(each.input)) not in trained]
            check_unseen(len(parts[1]), len(seen))
        every = [*parts[0], *parts[1]]
        typed = not isinstance(data, str | os.PathLike)
        named = iter(in_one_spelling([e.label for e in every if spelling(e.label)], typed=typed))
        return cls(
            [str(each.input) for each in every],
            [next(named) if spelling(each.label) else None for each in every],
            len(parts[1]),
            tuple(SkippedRows(*key, tuple(rows)) for key, rows in left_out.items()),
        )


def text_key(text: str) -> str:
    """Alike for repeats of a text, also in another letter case or spacing."""
    return " ".join(text.lower().split())


def _fault(example: Example, need_labels: bool) -> str | None:
    if example.fault or not str(example.input).strip():
        return example.fault or "it has no text"
    if need_labels and isinstance(example.label, list | tuple | dict):
        return "its label is a list"
    return "it has no label" if need_labels and not spelling(example.label) else None
