"""Getting a classifier's decision on each of many inputs."""

from collections.abc import Callable, Iterable
from itertools import islice

from whyso.core.decision import DecisionRule
from whyso.core.errors import ModelError
from whyso.core.model import Model, SupportsBinding
from whyso.core.progress import Progress
from whyso.core.runner import Runner
from whyso.core.types import Input, Scores
from whyso.data.labels import ModelLabels


def is_predictor(model: Model) -> bool:
    """Tell whether a model has scores for an input alone, unlike a language model or a tagger."""
    return not isinstance(model, SupportsBinding) or bool(
        model.info.labels and model.info.provenance.template
    )


def labels_of(runner: Runner) -> ModelLabels:
    """Return the labels of a model that has been run, for matching those of some data."""
    return ModelLabels(runner.outputs.labels, runner.model.info.label_ids)


def decided_columns(runner: Runner, scores: Scores) -> list[int] | None:
    """Return the column of each row's decision, or None unless the model picks one label."""
    decider = DecisionRule.of(runner.record)
    if decider is None or not decider.exclusive:
        return None
    return [*decider.margins(scores).argmax(axis=1).tolist()]


def decisions(
    model: Model,
    inputs: Iterable[Input],
    count: int,
    progress: Progress,
    *,
    at_once: int,
    check: Callable[[ModelLabels], None] | None = None,
) -> tuple[list[int], ModelLabels]:
    """Run a classifier on `count` inputs, and return the column of each decision, and its labels.

    `check` is given those labels after each batch, so that a long run can fail early.
    """
    if not is_predictor(model):
        raise ModelError(f"{model.info.name} gives no one label for an input. Give a classifier.")
    runner, waiting, columns = Runner(model), iter(inputs), list[int]()
    with progress.step(f"Asking {model.info.name}", "rows"):
        progress.expect(count)
        while some := [*islice(waiting, at_once)]:
            runner.check_decisions(some, scores := runner.rerun(some))
            if (found := decided_columns(runner, scores)) is None:
                raise ModelError(
                    f"The scores of {model.info.name} do not tell one label for an input. Give a "
                    "single-label classifier, or declare its task or its threshold."
                )
            if check:
                check(labels_of(runner))
            columns += found
            progress.advance(len(columns))
    return columns, labels_of(runner)
