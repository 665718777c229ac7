"""What participants are shown: items with their explanations, all made in advance."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from whyso.api import sources
from whyso.api.explain import make_explainer, resolve_method
from whyso.core.document import Document
from whyso.core.errors import SettingError
from whyso.core.explanation import Explanation
from whyso.core.files import expand
from whyso.core.model import Model
from whyso.core.progress import Progress
from whyso.core.records import Record
from whyso.data.loading import read_examples
from whyso.methods.base import SearchMethod
from whyso.studies.plan import StudyPlan
from whyso.studies.sampling import PredictedRow, choose_items, predict_rows
from whyso.views.progress import new_progress


class StudyItem(Record, frozen=True):
    """One row of the data. Labels are positions in `Material.labels`."""

    row: int
    truth: int
    answers: tuple[int, ...]  # Of each model, the better one first.
    explanations: dict[str, tuple[Explanation, ...]]  # By condition, and then by model.


class StudyMaterial(Record, frozen=True):
    """All that a study shows. A simulation's examples come first among the items."""

    plan: StudyPlan
    labels: tuple[str, ...]
    items: tuple[StudyItem, ...]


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
    rows, labels = predict_rows(plan, models, examples, data.parent, progress)
    items = _explain_rows(plan, models, rows if plan.rows else choose_items(plan, rows), progress)
    # An address may hold a secret, so the store gets the one that results show.
    names = [model.info.runtime.remote or name for model, name in zip(models, names, strict=True)]
    plan = replace(plan, data=str(data), model=names[0], worse_model=plan.worse_model and names[1])
    return StudyMaterial(plan, tuple(map(str, labels)), tuple(items))


def input_files(plan: StudyPlan, folder: Path) -> list[Path]:
    """Return the paths that may be a plan's data and models. Relative ones start from `folder`."""
    names = (plan.data, plan.model, plan.worse_model)
    return [folder / expand(_file_of(name)) for name in names if name]


def _explain_rows(
    plan: StudyPlan, models: Sequence[Model], rows: Sequence[PredictedRow], progress: Progress
) -> list[StudyItem]:
    explainers = {
        name: [make_explainer(m, method=name, budget=plan.budget, seed=plan.seed) for m in models]
        for name in plan.methods
    }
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
