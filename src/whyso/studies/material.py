"""What participants are shown: items that are chosen from the data, and explained in advance."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from whyso.api import sources
from whyso.api.decisions import decisions
from whyso.api.explain import make_explainer, resolve_method
from whyso.api.inputs import document_for, document_of
from whyso.core.document import Document
from whyso.core.errors import InputError, SettingError, quote, quote_all
from whyso.core.explanation import Explanation
from whyso.core.files import expand
from whyso.core.model import Model
from whyso.core.progress import Progress
from whyso.core.records import Record
from whyso.core.types import Label
from whyso.data.examples import Example
from whyso.data.labels import label_key
from whyso.data.loading import read_examples
from whyso.methods.base import SearchMethod
from whyso.studies.plan import StudyPlan
from whyso.views.progress import new_progress

_MAX_CANDIDATES = 1_000
_BATCH_SIZE = 16


class StudyItem(Record, frozen=True):
    """One row of the data. Labels are positions in `StudyMaterial.labels`."""

    row: int
    truth: int
    answers: tuple[int, ...]  # Of each model, the better one first.
    explanations: dict[str, tuple[Explanation, ...]]  # By condition, and then by model.


class StudyMaterial(Record, frozen=True):
    """All that a study shows. A simulation's examples come first among the items."""

    plan: StudyPlan
    labels: tuple[str, ...]
    items: tuple[StudyItem, ...]


class PredictedRow(NamedTuple):
    """A row of the data, numbered from 1, with its true label and each model's answer."""

    number: int
    input: Any
    truth: int
    answers: tuple[int, ...]


def prepare_material(plan: StudyPlan, folder: Path) -> StudyMaterial:
    """Choose and explain the items. Paths start from `folder`, and in the result are absolute."""
    for name in plan.methods:
        if isinstance(resolve_method(name, "auto", "auto")[0], SearchMethod):
            raise SettingError(f'A study shows weights, and {name!r} gives none. Use "lime".')
    folder, progress = folder.absolute(), new_progress(lasting=True)
    data = folder / expand(plan.data)
    examples = read_examples(data, plan.image or plan.text, plan.label)
    names = [_locate_model(folder, name) for name in (plan.model, plan.worse_model) if name]
    models = [sources.model(name, labels=plan.labels) for name in names]
    rows, labels = _predict_rows(plan, models, examples, data.parent, progress)
    items = _explain_rows(plan, models, rows if plan.rows else _choose_items(plan, rows), progress)
    # An address may hold a secret, so the store gets the one that results show.
    names = [model.info.runtime.remote or name for model, name in zip(models, names, strict=True)]
    plan = replace(plan, data=str(data), model=names[0], worse_model=plan.worse_model and names[1])
    return StudyMaterial(plan, tuple(map(str, labels)), tuple(items))


def input_files(plan: StudyPlan, folder: Path) -> list[Path]:
    """Return the paths that may be a plan's data and models. Relative ones start from `folder`."""
    names = (plan.data, plan.model, plan.worse_model)
    return [folder / expand(_file_of(name)) for name in names if name]


def _predict_rows(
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
    predictions = []
    for model in models:
        if remote := model.info.runtime.remote:
            progress.tell(f"choosing the items makes {len(inputs):,} calls to {remote}.")
        read = (document_for(model, document_of(each)).input for each in inputs)
        columns, own = decisions(model, read, len(inputs), progress, at_once=_BATCH_SIZE)
        predictions.append(([own.names[column] for column in columns], own))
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


def _choose_items(plan: StudyPlan, rows: list[PredictedRow]) -> list[PredictedRow]:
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


def _explain_rows(
    plan: StudyPlan, models: Sequence[Model], rows: Sequence[PredictedRow], progress: Progress
) -> list[StudyItem]:
    # Participants are shown a set number of words, so the words are not grouped.
    make = partial(make_explainer, budget=plan.budget, seed=plan.seed, refine=False)
    explainers = {name: [make(m, method=name) for m in models] for name in plan.methods}
    for model, *of_model in zip(models, *explainers.values(), strict=True):
        if remote := model.info.runtime.remote:
            most = sum(each.most_calls(Document.of(row.input)) for each in of_model for row in rows)
            progress.tell(f"explaining may make up to {most:,} calls to {remote}.")
    items = []
    with progress.step("Explaining", "items"):
        progress.expect(len(rows))
        for row in rows:
            found = {
                name: tuple(e.explain(row.input) for e in explainers[name]) for name in explainers
            }
            items.append(StudyItem(row.number, row.truth, row.answers, found))
            progress.advance(len(items))
    return items


def _file_of(name: str) -> str:
    return name.rpartition(".py:")[0] + ".py" if ".py:" in name else name


def _locate_model(folder: Path, name: str) -> str:
    """Return the path of a model's file in this folder. Any other name is left as it is."""
    return str(folder / expand(name)) if os.path.lexists(folder / expand(_file_of(name))) else name
