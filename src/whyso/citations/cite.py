"""`cite`: checking its arguments, and handing them to a `Citer`."""

from typing import Any

from whyso.api import sources as models
from whyso.citations.citer import Citer
from whyso.citations.context import Context
from whyso.citations.requests import context_of_request
from whyso.citations.result import Citations
from whyso.citations.support import SupportChecker
from whyso.core.document import check_texts
from whyso.core.errors import InputError, quote
from whyso.core.logs import Answer, as_target, is_chat, split_record
from whyso.core.settings import check_count
from whyso.core.targets import Output, ToolCall
from whyso.models.language.answers import writer_of
from whyso.models.language.replies import reasoning_end
from whyso.views.progress import new_progress


def cite(
    model: Any,
    question: Any,
    sources: Any = None,
    answer: Any = None,
    *,
    entailment: Any = "auto",
    budget: int | None = None,
    seed: int = 0,
) -> Citations:
    """Cut an answer into claims, and find the source sentences that caused each.

    Args:
        model: A language model, local or hosted, as `whyso.model` takes it; or a function from a
            list of prompts to their replies. Its `template`, with {question} and {sources}, takes
            the place of whyso's prompt.
        question: A text; or a logged chat request, its messages, or a record with its response.
        sources: A list of texts, or a mapping from their names to texts. Each may also be a mapping
            or an object with a "text" and a "title". For a request, by default all its texts but
            the question; or else the passages in it.
        answer: A logged answer: a text, the assistant's message, or a `whyso.ToolCall`. By default
            the request's, or else the model's own.
        entailment: The model that tells whether the sentences support each claim: any classifier
            of pairs with the label "entailment". "auto" is a small English one, and None is none.
        budget: The most calls to `model`. By default until the citations are stable, within a limit
            that grows as the logarithm of the number of sentences.
        seed: The seed of all sampling. The same one gives the same result.

    Returns:
        The answer and its claims, each with its citations, its grounding and its support.

    Raises:
        InputError: If the question, the sources or the answer cannot be read.
        SettingError: If another argument is wrong.
        BudgetError: If `budget` is too small for this answer.
        ModelError: If a model cannot be loaded, fails, or is not of its kind.

    Examples:
        >>> def model(prompts):
        ...     return ["It opened in 1967." if "1967" in each else "No idea." for each in prompts]
        >>> sources = {"ferry": "The ferry is slow.", "bridge": "The bridge opened in 1967."}
        >>> (claim,) = whyso.cite(model, "When did it open?", sources, entailment=None).claims
        >>> claim.grounded, claim.citations[0].source
        (True, 'bridge')
    """
    context, fixed = read_case(question, sources, answer)
    if not context.sentences:
        raise InputError("The sources hold no text, so there is nothing to cite.")
    citer = make_citer(model, entailment, budget, seed)
    progress = new_progress(lasting=bool(citer.model.info.runtime.remote))
    if citer.model.info.runtime.remote:  # Before any request: each may cost money.
        progress.tell(citer.announcement(context, fixed))
    with progress.step("Citing"):
        return citer.cite(context, fixed, progress)


def make_citer(model: Any, entailment: Any, budget: int | None, seed: int) -> Citer:
    """Check the arguments of `cite`, and only then load the models."""
    budget = None if budget is None else check_count("budget", budget, least=1)
    seed = check_count("seed", seed, least=0)
    loaded = models.model(model)
    writer_of(loaded)
    return Citer(loaded, SupportChecker(entailment), budget, seed)


def read_case(question: Any, sources: Any, answer: Any) -> tuple[Context, Answer | None]:
    """Return what a model answers from and any given answer, or raise an `InputError`."""
    logged = None
    if is_chat(question):
        request, logged = split_record(question)
        context = context_of_request(request, sources)
    elif sources is None:
        raise InputError("Give the sources of this question, or a whole chat request in its place.")
    else:
        context = Context.of(question, sources)
    context.sentences  # noqa: B018 (it refuses too many, before a model is loaded)
    answer = logged if answer is None else answer
    return context, None if answer is None else _as_answer(answer)


def _as_answer(given: Any) -> Answer:
    answer = given if isinstance(given, str) else as_target(given)
    if isinstance(answer, Output):
        answer = answer.text
    if isinstance(answer, str) and (end := reasoning_end(answer)):  # It gives the claims away.
        answer = answer[end:].strip()
    if isinstance(answer, ToolCall):
        return (answer,)
    if isinstance(answer, tuple) and answer and all(isinstance(x, ToolCall) for x in answer):
        return answer
    if not (isinstance(answer, str) and answer.strip()):
        raise InputError(
            f"The answer must be a text with words in it, or a logged message, not {quote(given)}."
        )
    check_texts([answer])
    return answer
