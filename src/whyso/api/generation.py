"""The scale of a generated text, and finishing its explanation."""

from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from whyso.core.bodies import PairsBody, Weights
from whyso.core.chat import Chat
from whyso.core.document import Document
from whyso.core.errors import ModelError, SettingError
from whyso.core.explanation import Explanation
from whyso.core.locks import lock_for
from whyso.core.logs import ends_in_answer, split_record
from whyso.core.model import Binding, Model, SupportsBinding, SupportsContrast
from whyso.core.records import Contrast, Evidence, ReasonTest, Rivals
from whyso.core.scales import TEXT_SCALES
from whyso.core.targets import Output, Target

_Edit = TypeVar("_Edit", Evidence, ReasonTest)


def split_answer(model: Model, document: Document) -> tuple[Document, Target | None]:
    """Take a logged answer off the end of a chat, where the model is one that writes answers."""
    chat = document.input if document.form == "chat" else None
    if not (model.info.task == "generation" and isinstance(chat, Chat) and ends_in_answer(chat)):
        return document, None
    request, answer = split_record(chat.request())
    return Document.of(request), Output(answer) if isinstance(answer, str) else answer


def bind(
    model: Model,
    document: Document,
    target: Target | None,
    versus: Target | None,
    scale: str,
    prefers_contrast: bool,
) -> Binding:
    """Fix what a model's scores are of, with an output's rivals where the scale is "contrast".

    Raises:
        SettingError: If `scale` is that of a generated text, and does not suit the question.
        ModelError: If the model cannot give it.
    """
    if scale in TEXT_SCALES and model.info.task != "generation":
        raise SettingError(
            f'The scale {scale!r} is for a model that writes text. Use scale="auto".'
        )
    if scale == "contrast" and versus is not None:
        raise SettingError(
            'The scale "contrast" chooses the rivals of an output, and `versus` names one. '
            "Leave one of the two out."
        )
    if not isinstance(model, SupportsBinding):
        return Binding.to_labels(model, target, versus, [])
    wants_rivals = scale == "contrast" or (prefers_contrast and versus is None)
    with lock_for(model):
        if wants_rivals and isinstance(model, SupportsContrast):
            bound = model.bind_with_rivals(document, target)
        else:
            bound = model.bind(document, target, versus)
    if scale == "contrast" and bound.output and bound.output.is_call:
        raise SettingError(
            'The scale "contrast" is for a text. Set a call against another with `versus`, or use '
            'scale="auto".'
        )
    if scale == "contrast" and not bound.rivals:
        raise ModelError(
            'The scale "contrast" needs the log-probability of any token, which only a local '
            'model gives. Name one rival with `versus`, or use scale="auto".'
        )
    if scale == "log-probability" and bound.model.info.output != scale:
        raise ModelError(
            'This model cannot score a given text, so it has no log-probability. Use scale="auto".'
        )
    return bound


def finish_generation(why: Explanation, bound: Binding) -> Explanation:
    """Make the output's words the targets. The whole output's weights stay in the last row."""
    why = _as_contrast(why, bound.rivals) if bound.rivals else why
    words = tuple(each for each in why.targets if each != why.target) or why.targets
    body = why.body
    is_linear = type(body) in (Weights, PairsBody) and not why.tradeoff
    if isinstance(body, Weights) and is_linear and body.stderr and words != why.targets:
        body = replace(body, values=_adding_up(body.values, body.stderr))
    return replace(why, targets=words, body=body, output=bound.output, versus=bound.foil)


def _as_contrast(why: Explanation, rivals: Rivals) -> Explanation:
    """Take the rivals' columns out of all scores, which leaves the model's log-probabilities."""
    count = len(why.labels) // 2

    def value(scores: tuple[float, ...]) -> float:
        return scores[count - 1] - scores[-1]  # The whole output is the last of each half.

    def own(edits: tuple[_Edit, ...]) -> tuple[_Edit, ...]:
        return tuple(replace(edit, scores=edit.scores[:count]) for edit in edits)

    reasons = why.poor_reasons
    return replace(
        why,
        labels=why.labels[:count],
        scores=why.scores[:count],
        evidence=own(why.evidence),
        poor_reasons=reasons and replace(reasons, tests=own(reasons.tests)),
        run=replace(why.run, settings=why.run.settings | {"scale": "contrast"}),
        contrast=Contrast(rivals, value(why.scores), tuple(value(x.scores) for x in why.evidence)),
    )


def _adding_up(
    table: tuple[tuple[float, ...], ...], stderr: tuple[tuple[float, ...], ...]
) -> tuple[tuple[float, ...], ...]:
    """Make the words' weights add up to the whole's, which is known better, by their variances."""
    values, variances = np.array(table), np.array(stderr[:-1]) ** 2 + 1e-300
    values[:-1] += (values[-1] - values[:-1].sum(axis=0)) * variances / variances.sum(axis=0)
    return tuple(map(tuple, values.tolist()))
