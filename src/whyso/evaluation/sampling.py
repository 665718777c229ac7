"""The rows that an evaluation runs on."""

from collections.abc import Iterator, Sequence

import numpy as np

from whyso.core.document import Document
from whyso.core.errors import Error, InputError
from whyso.core.model import Model
from whyso.core.records import ResultWarning
from whyso.core.settings import check_count
from whyso.data.examples import Example
from whyso.evaluation.case import Item
from whyso.evaluation.ledger import Ledger
from whyso.units.choices import Unit


def sample_of(
    examples: Sequence[Example], sample: int | None, seed: int, ledger: Ledger
) -> list[int]:
    """Positions, in the data's order. Every unreadable row is put on record, drawn or not."""
    for example in examples:
        if example.fault:
            ledger.leave_out(
                "everything",
                example.name,
                f"{example.fault[0].upper()}{example.fault[1:].rstrip('.')}.",
            )
    sound = [at for at, example in enumerate(examples) if not example.fault]
    count = len(sound) if sample is None else check_count("sample", sample, least=1)
    return sorted(np.random.default_rng(seed).permutation(sound)[:count].tolist())


def items_of(
    model: Model,
    examples: Sequence[Example],
    drawn: Sequence[int],
    ledger: Ledger,
    *,
    unit: Unit,
    seed: int,
) -> dict[int, Item]:
    """Those that can be cut into features."""
    items = {}
    for at in drawn:
        with ledger.guarding("everything", examples[at].name):
            item = Item(model, Document.of(examples[at].input), unit, seed, at)
            if len(item.segments) < 2:
                raise InputError("It has only one feature, so there is nothing to rank.")
            items[at] = item
    return items


def nothing_scored(ledger: Ledger) -> Error:
    """The error for a run in which every row was left out."""
    first = ledger.unscored[0]
    kind = type(ledger.first_error) if ledger.first_error else InputError
    return kind(f"No row could be scored. For {first.rows[0]}: {first.reason}")


def warnings_for(items: Sequence[Item]) -> Iterator[ResultWarning]:
    """Each kind once."""
    if cut := sum(bool(item.reading.windows) for item in items):
        yield ResultWarning(
            "truncated",
            f"{cut:,} of the texts are past the model's limit. Only what it reads is scored.",
        )
    yield from {each.code: each for item in items for each in item.reading.warnings}.values()
