"""Asking a classifier function about masks, through the Runner."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from whyso.api.sources import model
from whyso.compat.lime._pieces import Indexed
from whyso.core.document import Document
from whyso.core.errors import ModelError, quote
from whyso.core.game import Game
from whyso.core.model import Model, ModelOutput, SupportsMaskScoring
from whyso.core.records import Feature
from whyso.core.runner import EMPTY_TEXT_STAND_IN, Runner
from whyso.core.segments import Removal, Segments
from whyso.core.types import Input, Masks, Scores
from whyso.models.function import FunctionModel
from whyso.models.options import ModelOptions

_BATCH = 512


@dataclass(frozen=True, kw_only=True)
class _Cut(Segments):
    indexed: Indexed

    def build(self, masks: Masks) -> list[Input]:
        return [*self.indexed._texts(masks)]


class _NeverAlone(FunctionModel):
    """lime never passes a single text, so its users' functions may squeeze their result."""

    def score(self, inputs: Any) -> ModelOutput:
        if len(inputs) > 1:
            return super().score(inputs)
        scores, labels = super().score([*inputs, *inputs])
        return ModelOutput(scores[:1] if len(scores) == 2 else scores, labels)


def score_masks(indexed: Indexed, function: Callable[[list[str]], Any], masks: Masks) -> Scores:
    """One row of scores per mask."""
    if not callable(function):
        raise ModelError(
            f"classifier_fn must be a function from a list of texts to probabilities, not "
            f"{quote(function)}. For a scikit-learn pipeline, pass its predict_proba."
        )
    segments = _segments(indexed)
    runner = Runner(_model(function, segments))
    scores = Game(segments, runner)(masks)
    if runner.used_stand_in:
        message = (
            f"classifier_fn failed on an empty text, so {EMPTY_TEXT_STAND_IN!r} stood in for it."
        )
        warnings.warn(message, stacklevel=3)
    return scores


def _segments(indexed: Indexed) -> _Cut:
    features = tuple(
        Feature(
            word, "text", tuple((at, at + len(word)) for at in indexed.string_position(n).tolist())
        )
        for n, word in enumerate(indexed.inverse_vocab)
    )
    removal = Removal("mask", "" if indexed.bow else indexed.mask_string)
    document = Document.of(indexed.raw)
    return _Cut(document, features, "span", removal, keep_apart=False, indexed=indexed)


def _model(function: Any, segments: _Cut) -> Model:
    """The pipeline behind a bound `predict_proba` where it has a faster path, else the function."""
    pipeline = hasattr(getattr(function, "__self__", None), "__sklearn_tags__")
    if pipeline and function.__name__ == "predict_proba" and all(segments.indexed.as_list):
        try:
            found = model(function)
            if isinstance(found, SupportsMaskScoring) and found.mask_scorer(segments):
                return found
        except ModelError:
            pass  # Calling it may work all the same, as it would under lime.
    return _NeverAlone(function, ModelOptions(batch_size=_BATCH))
