"""`explain` and `explain_many`."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

from whyso.api import sources
from whyso.api.job import Job
from whyso.core.document import Document
from whyso.core.errors import BudgetError, Error, InputError, ModelError, brief, unknown
from whyso.core.explanation import Explanation
from whyso.core.objective import find_label
from whyso.core.settings import check_count, check_positive
from whyso.core.types import Input, Label
from whyso.methods import METHODS, by_name
from whyso.methods.base import Method
from whyso.units.segment import Unit, check_unit
from whyso.views.progress import new_progress

REMOVALS = ("auto", "delete", "mask")


def explain(
    model: Any,
    input: Input,
    *,
    method: str | Method = "auto",
    target: Label | None = None,
    versus: Label | None = None,
    unit: Unit = "auto",
    removal: str = "auto",
    fixed: Any = None,
    budget: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
) -> Explanation:
    """Tell why a model gave its answer, and how far that explanation can be believed.

    Args:
        model: Anything that `whyso.model` takes, or what it returned.
        input: A text, a tuple of texts, or a mapping of named fields.
        method: "lime" (what "auto" picks), "occlusion", or an object such as `whyso.Lime()`.
        target: The label to explain. By default, the one that the model predicted.
        versus: Another label, to ask why the target rather than that one.
        unit: "word", "bag", "token", "char", "sentence", "line", "paragraph", or a list of
            (start, end) spans. "auto" is words, or larger parts past 1,000 words.
        removal: How a feature is left out: "delete" (what "auto" picks) or "mask".
        fixed: Field names or spans that are never left out.
        budget: The most model calls, checks included. By default, until the weights are stable.
        seconds: Draw no more edits once about this much time has passed.
        seed: The same seed gives the same result.

    Raises:
        whyso.Error: With the cause and the way out.
    """
    document = Document.of(input)
    job = _job(model, method, target, versus, unit, removal, fixed, budget, seconds, seed)
    progress = new_progress()
    with progress.step("Explaining"):
        return job.explain(document, progress)


def explain_many(
    model: Any,
    inputs: Iterable[Input],
    *,
    method: str | Method = "auto",
    target: Label | None = None,
    versus: Label | None = None,
    unit: Unit = "auto",
    removal: str = "auto",
    fixed: Any = None,
    budget: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
) -> Iterator[Explanation | Error]:
    """Explain each input in turn, lazily, just as `explain` would. Limits are per input.

    An input that cannot be explained yields its `whyso.Error` in its place, so the rest survive.
    What is wrong for every input, such as a model that cannot be loaded, is raised.
    """
    single = isinstance(inputs, str | bytes | Mapping) or hasattr(inputs, "columns")
    if single or not isinstance(inputs, Iterable):
        raise InputError(
            f"explain_many takes a list of inputs, not {brief(inputs)}. For one input, use "
            'explain; for a data frame, pass a column or to_dict("records").'
        )
    job = _job(model, method, target, versus, unit, removal, fixed, budget, seconds, seed)
    return _each(job, inputs)


def _each(job: Job, inputs: Iterable[Input]) -> Iterator[Explanation | Error]:
    total = f" of {len(inputs):,}" if isinstance(inputs, Sized) else ""
    progress = new_progress()
    for number, item in enumerate(inputs, 1):
        result: Explanation | Error
        try:
            with progress.step(f"Explaining {number:,}{total}"):
                result = job.explain(Document.of(item), progress)
        except (InputError, BudgetError, ModelError) as error:
            result = error
        yield result


def _job(
    model: Any,
    method: str | Method,
    target: Label | None,
    versus: Label | None,
    unit: Unit,
    removal: str,
    fixed: Any,
    budget: int | None,
    seconds: float | None,
    seed: int,
) -> Job:
    """Check the arguments before the model is loaded, since that may take minutes."""
    if isinstance(method, str):
        method = by_name(method)
    elif isinstance(method, type) or not isinstance(method, Method):
        raise unknown("method", method, METHODS)
    if removal not in REMOVALS:
        raise unknown("removal", removal, REMOVALS)
    check_unit(unit)
    budget = None if budget is None else check_count("budget", budget, least=1)
    seconds = None if seconds is None else check_positive("seconds", seconds)
    seed = check_count("seed", seed, least=0)
    loaded = sources.model(model)
    for label in (target, versus):
        if label is not None and loaded.info.labels:
            find_label(loaded.info.labels, label)
    return Job(
        loaded, method, target, versus, unit, removal == "mask", fixed, budget, seconds, seed
    )
