"""What participants are shown, all made in advance."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
from whyso.data.labels import ModelLabels, spelling
from whyso.data.sources import read_examples
from whyso.methods.base import SearchMethod
from whyso.studies.plan import Plan
from whyso.views.progress import new_progress

_POOL = 1_000
_AT_ONCE = 16


class Item(Record, frozen=True):
    """Labels are positions in `Material.labels`. The better model comes first."""

    row: int
    truth: int
    answers: tuple[int, ...]
    explanations: dict[str, tuple[Explanation, ...]]  # By condition.


class Material(Record, frozen=True):
    plan: Plan
    labels: tuple[str, ...]
    items: tuple[Item, ...]


@dataclass(frozen=True)
class _Row:
    number: int
    input: Any
    truth: int
    answers: tuple[int, ...]


def prepare(plan: Plan, folder: Path) -> Material:
    """Paths in the plan start from `folder`. In the result they are absolute."""
    for name in plan.methods:
        if isinstance(resolve_method(name, "auto", "auto")[0], SearchMethod):
            raise SettingError(f'A study shows weights, and {name!r} gives none. Use "lime".')
    folder = folder.absolute()
    data = folder / expand(plan.data)
    examples = read_examples(data, plan.image or plan.text, plan.label)
    names = [_beside(folder, name) for name in (plan.model, plan.worse_model) if name]
    models = [sources.model(name, labels=plan.labels) for name in names]
    rows, labels = _answered(plan, models, examples, data.parent)
    chosen, progress, items = _chosen(plan, rows), new_progress(lasting=True), list[Item]()
    _announce(plan, models, chosen, progress)
    with progress.step("Explaining", "items"):
        progress.expect(len(chosen))
        for row in chosen:
            found = {
                name: tuple(
                    make_explainer(model, method=name, budget=plan.budget, seed=plan.seed).explain(
                        row.input
                    )
                    for model in models
                )
                for name in plan.methods
            }
            items.append(Item(row.number, row.truth, row.answers, found))
            progress.advance(len(items))
    # An address may hold a secret, so the store gets the one that results show.
    first, *second = (
        model.info.runtime.remote or name for model, name in zip(models, names, strict=True)
    )
    located = replace(plan, data=str(data), model=first, worse_model=next(iter(second), None))
    return Material(located, tuple(map(str, labels)), tuple(items))


def input_files(plan: Plan, folder: Path) -> list[Path]:
    """The paths that may be a stored plan's data and models. Relative ones start from `folder`."""
    names = (plan.data, plan.model, plan.worse_model)
    return [folder / expand(_file_of(name)) for name in names if name]


def _announce(
    plan: Plan, models: Sequence[Model], rows: Sequence[_Row], progress: Progress
) -> None:
    for model in (each for each in models if each.info.runtime.remote):
        jobs = [make_explainer(model, method=name, budget=plan.budget) for name in plan.methods]
        most = sum(job.most_calls(Document.of(row.input)) for job in jobs for row in rows)
        progress.tell(f"explaining may make up to {most:,} calls to {model.info.runtime.remote}.")


def _file_of(name: str) -> str:
    return name.rpartition(".py:")[0] + ".py" if ".py:" in name else name


def _beside(folder: Path, name: str) -> str:
    """A model's file in this folder, where there is one. Any other name is left as it is."""
    own = str(folder / expand(name))
    return own if os.path.lexists(folder / expand(_file_of(name))) else name


def _answered(
    plan: Plan, models: Sequence[Model], examples: Sequence[Example], folder: Path
) -> tuple[list[_Row], tuple[Label, ...]]:
    """The named rows, or a random pool of distinct ones, with each model's answer."""
    usable = [
        at
        for at, e in enumerate(examples)
        if not e.fault and str(e.input).strip() and spelling(e.label)
    ]
    if not usable:
        raise InputError(
            f"No row of {quote(plan.data)} has both an input and a label. Name their columns "
            f"with `text` or `image`, and `label`, from: {quote_all(examples[0].values)}."
        )
    if stray := {*plan.rows} - {at + 1 for at in usable}:
        raise InputError(
            f"Row {min(stray)} of the data is missing, or has no input or label. Name another."
        )
    distinct = [*{examples[at].input: at for at in usable}.values()]
    drawn = np.random.default_rng(plan.seed).permutation(distinct)[:_POOL].tolist()
    places = [number - 1 for number in plan.rows] or drawn
    inputs = [
        folder / str(examples[at].input) if plan.image else examples[at].input for at in places
    ]
    answers = [_decisions(model, inputs) for model in models]
    lookup = answers[0][1]
    labels = lookup.names
    lookup.check_numbering([examples[at].label for at in usable], "the data")

    def column(label: object, whose: str) -> int:
        if (found := lookup.find(label)) is None:
            raise InputError(
                f"The label {quote(label)} of {whose} is none of the model's: {quote_all(labels)}. "
                "Spell them alike, in the data or in `labels`."
            )
        return found

    said = [
        [column(own.names[at], "the worse model") for at in columns] for columns, own in answers
    ]
    truths = [column(examples[at].label, "the data") for at in places]
    numbers = (at + 1 for at in places)
    return [*map(_Row, numbers, inputs, truths, zip(*said, strict=True))], labels


def _decisions(model: Model, inputs: Sequence[Any]) -> tuple[list[int], ModelLabels]:
    read = (document_for(model, document_of(each)).input for each in inputs)
    progress = new_progress(lasting=True)
    if model.info.runtime.remote:
        progress.tell(
            f"choosing the items makes {len(inputs):,} calls to {model.info.runtime.remote}."
        )
    return decisions(model, read, len(inputs), progress, at_once=_AT_ONCE)


def _chosen(plan: Plan, rows: list[_Row]) -> list[_Row]:
    """So many that the model gets wrong, and all spread evenly over its answers."""
    if plan.rows:
        return rows
    groups: dict[tuple[bool, int], list[_Row]] = defaultdict(list)
    for row in rows:
        groups[plan.wrong is not None and row.answers[0] != row.truth, row.answers[0]].append(row)
    chosen: list[_Row] = []
    for count in (plan.taught, plan.items):
        errors, used = round(count * (plan.wrong or 0)), Counter[int]()
        errors = max(errors, int(bool(plan.wrong) and count > 1))
        for is_wrong in [True] * errors + [False] * (count - errors):
            left = [answer for (kind, answer), own in groups.items() if kind == is_wrong and own]
            if not left:
                found = sum((row.answers[0] != row.truth) for row in rows)
                raise InputError(
                    f"The model is wrong on {found:,} of {len(rows):,} rows, so too few have a "
                    f"{'wrong' if is_wrong else 'right'} answer. Give more data, or change `items` "
                    f"or `wrong`, which is {plan.wrong}."
                )
            used[answer := min(left, key=used.__getitem__)] += 1
            chosen.append(groups[is_wrong, answer].pop(0))
    return chosen
