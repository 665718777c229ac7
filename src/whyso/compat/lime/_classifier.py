"""The user's `classifier_fn`, as a model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from whyso.compat.lime._pixels import describe
from whyso.core.errors import Error, ModelError, cause, quote
from whyso.core.model import ModelOutput
from whyso.core.settings import name_of
from whyso.models.function import FunctionModel
from whyso.models.options import ModelOptions


class ClassifierModel(FunctionModel):
    """A function that must return a row of scores per input, as lime asks."""

    def __init__(self, function: Callable[[Any], Any], batch_size: int) -> None:
        def score_in_rows(inputs: Any) -> Any:
            result = function(inputs)
            _check_rows(result, len(inputs))
            return result

        score_in_rows.__name__ = name_of(function)
        super().__init__(score_in_rows, ModelOptions(batch_size=batch_size))
        self.source = getattr(function, "__self__", function)


class MinTwoTextsModel(ClassifierModel):
    """Sends a lone text twice. lime never sends one, so users' functions may squeeze results."""

    def score(self, inputs: Sequence[Any]) -> ModelOutput:
        """Return the scores of these texts."""
        if len(inputs) > 1:
            return super().score(inputs)
        scores, labels = super().score([*inputs, *inputs])
        return ModelOutput(scores[:1] if len(scores) == 2 else scores, labels)


class ImageModel(ClassifierModel):
    """A function of an array of images, whose errors say what it was given."""

    def score(self, inputs: Sequence[Any]) -> ModelOutput:
        """Return the scores of these images."""
        try:
            output = super().score(inputs)
        except Error:
            raise
        except Exception as error:
            raise ModelError(
                f"classifier_fn failed ({cause(error)}). It was given an array shaped "
                f"{(len(inputs), *inputs[0].shape)}, of {describe(inputs[0])}. Make it convert "
                "that to the shape, type and range that the model takes."
            ) from error
        if not np.isfinite(output.scores).all():
            raise ModelError(
                "classifier_fn returned NaN or infinity. Make it return finite scores, also for "
                "an image with segments hidden, or give another hide_color."
            )
        return output


def check_classifier(function: Any, inputs: str) -> None:
    """Raise a `ModelError` unless `function` can be called. `inputs` says what it would take."""
    if not callable(function):
        raise ModelError(
            f"classifier_fn, the second argument, must be a function from {inputs} to "
            f"probabilities, not {quote(function)}. For a scikit-learn model, pass its "
            "predict_proba."
        )


def _check_rows(result: Any, count: int) -> None:
    # A flat result may be class numbers, or one input's scores: read as a column, it would mislead.
    is_flat_list = isinstance(result, list | tuple) and all(map(np.isscalar, result))
    is_array = hasattr(result, "shape") and getattr(result, "dtype", None) != np.dtype(object)
    if is_flat_list or (is_array and (len(result.shape) != 2 or result.shape[0] != count)):
        shape = (len(result),) if is_flat_list else tuple(result.shape)
        raise ModelError(
            f"classifier_fn was given {count} input(s) at once and returned a result of shape "
            f"{shape}. It must return one row per input and one column per class, as "
            "predict_proba does and predict does not. For one probability p per input, return "
            "numpy.column_stack([1 - p, p])."
        )
