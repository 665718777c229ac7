"""`explain` and `explain_many`: checking their arguments, and handing them to an `Explainer`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

from whyso.api import sources
from whyso.api.explainer import Explainer
from whyso.api.inputs import document_of
from whyso.core.context import StopSignal
from whyso.core.document import Document
from whyso.core.errors import (
    BudgetError,
    Error,
    FileError,
    InputError,
    ModelError,
    SettingError,
    quote,
    unknown_choice,
)
from whyso.core.explanation import Explanation
from whyso.core.labels import find_label
from whyso.core.logs import as_target
from whyso.core.model import SupportsDecomposition
from whyso.core.settings import check_count, check_positive, missing_members, split_name
from whyso.core.targets import Output, Span, Target, ToolCall
from whyso.core.types import UserInput
from whyso.data.background import categories_of, read_background
from whyso.data.frames import is_table, table_rows
from whyso.data.rows import ID_COLUMNS, LABEL_COLUMNS, find_column
from whyso.methods.base import (
    METHOD_MEMBERS,
    AnyMethod,
    Method,
    SearchMethod,
    SupportsUnits,
    WhiteBoxMethod,
)
from whyso.methods.registry import by_name, method_names
from whyso.models.ranking import PassageRanker
from whyso.units.choices import Unit, check_unit_and_removal
from whyso.units.reasons import PoorReasons, as_poor_reasons
from whyso.views.progress import new_progress


def explain(
    model: Any,
    input: UserInput,
    *,
    method: str | AnyMethod = "auto",
    target: Target | None = None,
    versus: Target | None = None,
    unit: Unit = "auto",
    removal: str = "auto",
    fixed: Any = None,
    budget: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    poor_reasons: PoorReasons | Sequence[str] | None = None,
    background: Any = None,
) -> Explanation:
    """Explain why a model gave its answer, and check how far that explanation can be believed.

    Args:
        model: Anything that `whyso.model` takes, or what it returned.
        input: A text, a tuple of texts, a list of tokens, a mapping of named fields or a row of a
            data frame, a chat request or its list of messages, or an image (a `Path`, a Pillow
            image or an array).
        method: "lime", "occlusion", "shapley", "interactions", "anchor", "counterfactual",
            "sufficient", another name from the manual or a plug-in, or an object such as
            `whyso.Lime(surrogate="tree")`. "auto" is `whyso.Lime(refine=True)` if the unit is
            "auto" too, and else plain LIME; for a glass box, it is "exact".
        target: The label, `whyso.Output`, `whyso.ToolCall` or `whyso.Span` to explain, or a logged
            message of the assistant's. By default, the model's own.
        versus: Another label, output or call, to ask why the target rather than that one.
        unit: What gets a weight: "word", "phrase", "bag", "token", "char", "sentence", "line",
            "paragraph", "field", "superpixel", a list of (start, end) spans, or a function from a
            text to such a list. "auto" is words, which the default method may group; or larger
            parts of a very long text, and of a long prompt.
        removal: How a feature is left out: "delete" (what "auto" picks for text), "mask", "fill"
            by a masked language model, or for a region of an image its "mean" colour.
        fixed: Field names or spans that are never left out.
        budget: The most model calls, checks included. By default, until the weights are stable.
        seconds: Give the best answer that about this much time allows.
        seed: The seed of all sampling. The same one gives the same result.
        poor_reasons: Words that the decision should not rest on, or `whyso.PoorReasons`. The
            result tells whether it survives their removal.
        background: For a row, a table of other rows: a data frame, a file or a list of mappings.
            A category or a number that is left out is replaced by another value from it.

    Returns:
        The weights or the chosen features, the edits that back them, and a verdict.

    Raises:
        SettingError: If an argument is wrong.
        InputError: If the input cannot be explained.
        BudgetError: If `budget` is too small for this input.
        ModelError: If the model cannot be loaded, fails, or gives scores that cannot be used.

    Examples:
        >>> def model(texts):
        ...     return [2 * text.count("great") - text.count("slow") for text in texts]
        >>> why = whyso.explain(model, "a great but slow film")
        >>> [(each.text, round(each.weight, 2)) for each in why.top(2)]
        [('great', 2.0), ('slow', -1.0)]
        >>> why.trust.level
        'reliable'
    """
    document = document_of(input)
    explainer = make_explainer(
        model,
        method=method,
        target=target,
        versus=versus,
        unit=unit,
        removal=removal,
        fixed=fixed,
        budget=budget,
        seconds=seconds,
        seed=seed,
        poor_reasons=poor_reasons,
        background=categories_of(input) if background is None else background,
    )
    return explain_with_progress(explainer, document)


def explain_with_progress(
    explainer: Explainer, given: UserInput | Document, stop: StopSignal | None = None
) -> Explanation:
    """Explain one input, and display the progress in the way that suits where the program runs."""
    progress = new_progress(lasting=bool(explainer.model.info.runtime.remote))
    with progress.step("Explaining"):
        return explainer.explain(given, progress, stop)


def explain_many(
    model: Any,
    inputs: Iterable[UserInput],
    *,
    method: str | AnyMethod = "auto",
    target: Target | None = None,
    versus: Target | None = None,
    unit: Unit = "auto",
    removal: str = "auto",
    fixed: Any = None,
    budget: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    poor_reasons: PoorReasons | Sequence[str] | None = None,
    background: Any = None,
) -> Iterator[Explanation | Error]:
    """Explain each of several inputs, lazily, just as `explain` would.

    Args:
        model: Anything that `whyso.model` takes. It is loaded once.
        inputs: The inputs, in any iterable; or a data frame, whose rows they are.
        method, target, versus, unit, removal, fixed, seed, poor_reasons: As in `explain`.
        budget, seconds: As in `explain`. Each limit holds per input.
        background: As in `explain`. For a data frame, it is by default that frame.

    Returns:
        An iterator with an explanation per input. An input that cannot be explained has its
        `whyso.Error` in its place, so that the rest survive.

    Raises:
        Error: At once, for what is wrong with every input, such as a model that cannot be loaded.

    Examples:
        >>> def model(texts):
        ...     return [text.count("great") for text in texts]
        >>> [type(each).__name__ for each in whyso.explain_many(model, ["a great film", ""])]
        ['Explanation', 'InputError']
    """
    if is_table(inputs):
        inputs, background = _rows_of(inputs), inputs if background is None else background
    if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
        raise InputError(
            f"explain_many takes a list of inputs, not {quote(inputs)}. For one input, use explain."
        )
    explainer = make_explainer(
        model,
        method=method,
        target=target,
        versus=versus,
        unit=unit,
        removal=removal,
        fixed=fixed,
        budget=budget,
        seconds=seconds,
        seed=seed,
        poor_reasons=poor_reasons,
        background=background,
    )
    return _explain_each(explainer, inputs)


def resolve_method(
    method: str | AnyMethod, unit: Unit, removal: str
) -> tuple[AnyMethod, Unit, str]:
    """Return the method, with the unit and the removal that it will use, if they go together."""
    if isinstance(method, str):
        method = by_name(method)
    elif isinstance(method, type) or not isinstance(method, Method | SearchMethod | WhiteBoxMethod):
        if hasattr(method, "estimate") and (missing := missing_members(method, METHOD_MEMBERS)):
            raise SettingError(f"{quote(method)} is not a whyso.Method: it lacks {missing}.")
        raise unknown_choice("method", method, method_names())
    check_unit_and_removal(unit, removal)
    if isinstance(method, SupportsUnits):
        return method.resolve_units(unit, removal)
    if split_name(unit)[0] == "phrase":
        raise SettingError(f'Phrases overlap, so they need LIME, not {method.name}. Use "word".')
    return method, unit, removal


def _rows_of(table: Any) -> list[dict[str, Any]]:
    """Return a table's rows, unless it is one of texts, whose model would misread a mapping."""
    rows, aside = table_rows(table), (*LABEL_COLUMNS, *ID_COLUMNS)
    if len([name for row in rows[:1] for name in row if not find_column([name], aside)]) == 1:
        raise InputError(
            "This table has one column to explain. For a model of texts, pass that column as the "
            'list of inputs; for a model of rows, to_dict("records").'
        )
    return rows


def _explain_each(
    explainer: Explainer, inputs: Iterable[UserInput]
) -> Iterator[Explanation | Error]:
    total = f" of {len(inputs):,}" if isinstance(inputs, Sized) else ""
    progress = new_progress(lasting=bool(explainer.model.info.runtime.remote))
    for number, item in enumerate(inputs, 1):
        result: Explanation | Error
        try:
            with progress.step(f"Explaining {number:,}{total}"):
                result = explainer.explain(item, progress)
        except (InputError, BudgetError, FileError, ModelError) as error:
            result = error
        yield result


def make_explainer(
    model: Any,
    *,
    method: str | AnyMethod,
    target: Target | None = None,
    versus: Target | None = None,
    unit: Unit = "auto",
    removal: str = "auto",
    fixed: Any = None,
    budget: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    poor_reasons: Any = None,
    background: Any = None,
    refine: bool = True,
) -> Explainer:
    """Check the arguments of `explain`, and only then load the model, which may take minutes.

    Without `refine`, the default keeps to one weight per word.
    """
    is_auto = isinstance(method, str) and method == "auto"
    is_default = is_auto and isinstance(unit, str) and unit == "auto"
    method = by_name("lime", refine=refine) if is_default else method
    method, unit, removal = resolve_method(method, unit, removal)
    budget = None if budget is None else check_count("budget", budget, least=1)
    seconds = None if seconds is None else check_positive("seconds", seconds)
    seed = check_count("seed", seed, least=0)
    poor_reasons = as_poor_reasons(poor_reasons)
    target, versus = as_target(target), as_target(versus)
    loaded = sources.model(model)
    if isinstance(loaded, PassageRanker) and isinstance(method, WhiteBoxMethod):
        raise SettingError(
            f"The method {quote(method.name)} looks inside the model on one pair, and a ranking "
            'has two. Use "lime", or explain each pair alone.'
        )
    if is_auto and isinstance(loaded, SupportsDecomposition) and split_name(unit)[0] != "phrase":
        method = by_name("exact")
    for label in (target, versus):
        if not isinstance(label, Output | Span | ToolCall | tuple | None) and loaded.info.labels:
            find_label(loaded.info.labels, label)
    choices = (target, versus, unit, removal, fixed, budget, seconds, seed, poor_reasons)
    columns = read_background(background, loaded.info.columns)
    return Explainer(loaded, method, *choices, columns, prefers_contrast=is_default)
