"""Choosing a study's items from the data, by what the model predicts for them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from whyso.api.decisions import decisions
from whyso.api.inputs import document_for, document_of
from whyso.core.errors import InputError, quote, quote_all
from whyso.core.model import Model
from whyso.core.progress import Progress
from whyso.core.types import Label
from whyso.data.examples import Example
from whyso.data.labels import ModelLabels, label_key
from whyso.studies.plan import StudyPlan

_MAX_CANDIDATES = 1_000
_BATCH_SIZE = 16


class PredictedRow(NamedTuple):
    """A row of the data, numbered from 1, with its true label and each model's answer."""

    number: int
    input: Any
    truth: int
    answers: tuple[int, ...]


def predict_rows(
    plan: StudyPlan,
    models: Sequence[Model],
    examples: Sequence[Example],
    folder: Path,
    progress: Progress,
) -> tuple[list[PredictedRow], tuple[Label, ...]]:
    """Predict the named rows, or a random pool of distinct ones. Also return the model's labels."""
    usable = {
        number: example
        for number, example in enumerate(examples, 1)
        if not example.fault and str(example.input).strip() and label_key(example.label)
    }
    if not usable:
        raise InputError(
            f"No row of {quote(plan.data)} has both an input and a label. Name their columns "
            f"with `text` or `image`, and `label`, from: {quote_all(examples[0].values)}."
        )
    if missing := {*plan.rows} - usable.keys():
        raise InputError(
            f"Row {min(missing)} of the data is missing, or has no input or label. Name another."
        )
    distinct = [*{example.input: number for number, example in usable.items()}.values()]
    drawn = np.random.default_rng(plan.seed).permutation(distinct)[:_MAX_CANDIDATES].tolist()
    numbers = plan.rows or drawn
    inputs = [folder / str(usable[n].input) if plan.image else usable[n].input for n in numbers]
    predictions = [_predict(model, inputs, progress) for model in models]
    lookup = predictions[0][1]
    lookup.check_numbering([example.label for example in usable.values()], "the data")

    def column(label: object, whose: str) -> int:
        if (found := lookup.find(label)) is None:
            raise InputError(
                f"The label {quote(label)} of {whose} is none of the model's: "
                f"{quote_all(lookup.names)}. Spell them alike, in the data or in `labels`."
            )
        return found

    answers = [[column(label, "the worse model") for label in labels] for labels, _ in predictions]
    truths = [column(usable[number].label, "the data") for number in numbers]
    return [*map(PredictedRow, numbers, inputs, truths, zip(*answers, strict=True))], lookup.names


def choose_items(plan: StudyPlan, rows: list[PredictedRow]) -> list[PredictedRow]:
    """Choose the examples and the items: the plan's share of errors, evenly over the answers."""
    groups: dict[tuple[bool, int], list[PredictedRow]] = defaultdict(list)
    for row in rows:
        groups[plan.wrong is not None and row.answers[0] != row.truth, row.answers[0]].append(row)
    chosen = []
    for count in (plan.example_count, plan.items):
        errors, used = round(count * (plan.wrong or 0)), Counter[int]()
        if plan.wrong and count > 1:
            errors = max(errors, 1)
        for is_wrong in [True] * errors + [False] * (count - errors):
            available = [
                answer for (wrong, answer), left in groups.items() if wrong == is_wrong and left
            ]
            if not available:
                found = sum(row.answers[0] != row.truth for row in rows)
                raise InputError(
                    f"The model is wrong on {found:,} of {len(rows):,} rows, so too few have a "
                    f"{'wrong' if is_wrong else 'right'} answer. Give more data, or change `items` "
                    f"or `wrong`, which is {plan.wrong}."
                )
            answer = min(available, key=used.__getitem__)
            used[answer] += 1
            chosen.append(groups[is_wrong, answer].pop(0))
    return chosen


def _predict(
    model: Model, inputs: Sequence[Any], progress: Progress
) -> tuple[list[Label], ModelLabels]:
    if remote := model.info.runtime.remote:
        progress.tell(f"choosing the items makes {len(inputs):,} calls to {remote}.")
    read = (document_for(model, document_of(each)).input for each in inputs)
    columns, lookup = decisions(model, read, len(inputs), progress, at_once=_BATCH_SIZE)
    return [lookup.names[column] for column in columns], lookup
