"""The scores of the user's model for each row: as it gives them, or out of fold from its clones."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from whyso.api import sources
from whyso.core.context import RunContext
from whyso.core.document import as_given
from whyso.core.errors import ModelError, cause, require
from whyso.core.model import Model
from whyso.core.progress import Progress
from whyso.core.records import ModelRecord
from whyso.core.runner import Runner
from whyso.core.types import Floats, Indices, Input
from whyso.data.labels import ModelLabels
from whyso.label_errors.classifiers import assign_folds
from whyso.label_errors.reading import LabelledData
from whyso.label_errors.scoring import NONE
from whyso.models.sklearn.columns import FrameBuilder
from whyso.models.sklearn.estimator import SklearnModel
from whyso.models.sklearn.steps import flatten_steps

_FOLDS = 5


class ModelScores(NamedTuple):
    """A model's scores as (rows, the data's labels), with NaN where it has none."""

    scores: Floats
    record: ModelRecord
    is_cross_validated: bool


def is_unfitted(model: Any) -> bool:
    """Tell whether this is a scikit-learn estimator that has yet to be fitted."""
    if not (isinstance(model, BaseEstimator) and hasattr(model, "fit")):
        return False
    try:
        check_is_fitted(flatten_steps(model)[-1])
    except NotFittedError:
        return True
    return False


def fit_on_all(estimator: Any, data: LabelledData) -> Model:
    """Return the model of a clone that is fitted on all the labelled rows."""
    kept = np.flatnonzero(data.labels != NONE)
    inputs = [data.examples[row].input for row in kept.tolist()]
    return _refit(estimator, None, inputs, np.array(data.names)[data.labels[kept]])


def score_rows(
    model: Model, data: LabelledData, groups: Indices, seed: int, unseen: bool, progress: Progress
) -> ModelScores:
    """Score the labelled rows. Unless they are `unseen`, a scikit-learn model is refitted."""
    kept, inputs = np.flatnonzero(data.labels != NONE), data.inputs
    runner = Runner(model, RunContext(seed=seed, progress=progress))
    runner.score([inputs[kept[0]]])
    columns = _columns(runner, data)
    scores = np.full((len(inputs), len(runner.outputs.labels) + 1), np.nan)  # The last is no label.
    is_refitted = isinstance(model, SklearnModel) and not unseen
    if isinstance(model, SklearnModel) and is_refitted:
        kept = kept[columns[data.labels[kept]] != NONE]
        targets, own = columns[data.labels[kept]], [inputs[row] for row in kept]
        with progress.step("Cross-validating the model", "folds"):
            scores[kept, :-1] = _cross_validate(model, own, targets, groups[kept], seed, progress)
    else:
        with progress.step("Scoring the rows", "rows"):
            progress.expect(len(kept))
            scores[kept, :-1] = runner.score([inputs[row] for row in kept])
    return ModelScores(scores[:, columns], runner.record, is_refitted)


def _columns(runner: Runner, data: LabelledData) -> Indices:
    """Return the model's column for each of the data's labels, or -1."""
    if runner.record.task != "single-label":
        raise ModelError(
            f"This model's task is {runner.record.task!r}, and labels are checked with one that "
            "gives a score for each label and chooses one. Give such a model, or none."
        )
    known = ModelLabels(runner.outputs.labels, runner.model.info.label_ids)
    columns = [*known.find_all(data.names).values()]
    if len({*columns} - {None}) < 2:
        raise known.mismatch_error([*map(str, data.names)], "the data")
    return np.array([NONE if each is None else each for each in columns])


def _cross_validate(
    model: SklearnModel,
    inputs: Sequence[Input],
    targets: Indices,
    groups: Indices,
    seed: int,
    progress: Progress,
) -> Floats:
    """Return each row's scores from a clone that saw neither it nor its duplicates."""
    estimator = getattr(model.source, "best_estimator_", model.source)
    classes = np.asarray(estimator.classes_)
    _, firsts, entries = np.unique(groups, return_index=True, return_inverse=True)
    folds = assign_folds(targets[firsts], _FOLDS, seed)[entries]
    scores = np.full((len(inputs), len(classes)), np.nan)
    progress.expect(_FOLDS)
    for fold in np.unique(folds).tolist():
        held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        if len({*targets[rest]}) > 1:
            fitted = _refit(
                estimator, model, [inputs[at] for at in rest.tolist()], classes[targets[rest]]
            )
            source: Any = fitted.source
            columns = [classes.tolist().index(each) for each in source.classes_.tolist()]
            scores[np.ix_(held, columns)] = Runner(fitted).score(
                [inputs[at] for at in held.tolist()]
            )
        progress.advance(fold + 1)
    return scores


def _refit(
    estimator: Any, like: SklearnModel | None, inputs: Sequence[Input], labels: Any
) -> Model:
    rows: Any = [*map(as_given, inputs)]
    try:
        if like and isinstance(inputs[0], Mapping):
            rows = FrameBuilder(like.steps, like.info.columns)(rows)
        elif isinstance(inputs[0], Mapping):
            require("tables", "Fitting a pipeline on a table", "pandas")
            from pandas import DataFrame

            rows = DataFrame(rows)
        fitted = clone(estimator).fit(rows, labels)
    except Exception as error:
        raise ModelError(
            f"The model could not be fitted on these rows, to cross-validate it ({cause(error)}). "
            "If it was trained on other rows, say so with unseen=True or --unseen. Otherwise "
            "leave the model out."
        ) from error
    return sources.model(fitted)
