"""Scoring masks with a classifier function, through the Game."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from whyso.api.sources import model
from whyso.compat.lime._pieces import IndexedText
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

_BATCH_SIZE = 512


@dataclass(frozen=True, kw_only=True)
class _IndexedSegments(Segments):
    """Segments whose edited texts are built as lime builds them."""

    indexed: IndexedText

    def build(self, masks: Masks) -> list[Input]:
        """Return the text of each mask."""
        return [*self.indexed.build_texts(masks)]


class _MinTwoTextsModel(FunctionModel):
    """Sends a lone text twice. lime never sends one, so users' functions may squeeze results."""

    def score(self, inputs: Any) -> ModelOutput:
        """Return one row of scores per text."""
        if len(inputs) > 1:
            return super().score(inputs)
        scores, labels = super().score([*inputs, *inputs])
        return ModelOutput(scores[:1] if len(scores) == 2 else scores, labels)


def score_masks(indexed: IndexedText, function: Callable[[list[str]], Any], masks: Masks) -> Scores:
    """Return one row of scores per mask."""
    if not callable(function):
        raise ModelError(
            "classifier_fn must be a function from a list of texts to probabilities, not "
            f"{quote(function)}. For a scikit-learn pipeline, pass its predict_proba."
        )
    segments = _segments(indexed)
    runner = Runner(_choose_model(function, segments))
    scores = Game(segments, runner)(masks)
    if runner.used_stand_in:
        message = (
            f"classifier_fn failed on an empty text, so {EMPTY_TEXT_STAND_IN!r} stood in for it."
        )
        warnings.warn(message, stacklevel=3)
    return scores


def _segments(indexed: IndexedText) -> _IndexedSegments:
    features = []
    for number, word in enumerate(indexed.inverse_vocab):
        spans = tuple((at, at + len(word)) for at in indexed.string_position(number).tolist())
        features.append(Feature(word, "text", spans))
    removal = Removal("mask", "" if indexed.bow else indexed.mask_string)
    document = Document.of(indexed.raw)
    return _IndexedSegments(
        document, (*features,), "span", removal, keep_apart=False, indexed=indexed
    )


def _choose_model(function: Any, segments: _IndexedSegments) -> Model:
    """Return the pipeline of a bound `predict_proba` if it has a faster path, else the function."""
    pipeline = hasattr(getattr(function, "__self__", None), "__sklearn_tags__")
    if pipeline and function.__name__ == "predict_proba" and all(segments.indexed.as_list):
        with suppress(ModelError):  # Calling it may work all the same, as it would under lime.
            found = model(function)
            if isinstance(found, SupportsMaskScoring) and found.mask_scorer(segments):
                return found
    return _MinTwoTextsModel(function, ModelOptions(batch_size=_BATCH_SIZE))
