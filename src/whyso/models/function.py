"""A plain function from a list of inputs to scores, as a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whyso.core.document import as_given
from whyso.core.errors import ModelError, quote, quote_all
from whyso.core.model import ModelInfo, ModelOutput
from whyso.core.types import Input, Label
from whyso.models.labels import as_labels
from whyso.models.options import ModelOptions


class FunctionModel:
    """A function as a model. What is not declared is inferred from its output."""

    def __init__(self, function: Callable[[list[Any]], Any], options: ModelOptions) -> None:
        options.refuse_transformer_options("a function")
        self.function = function
        # Each look-up of a bound method makes a new object, so its owner is what is locked.
        self.source: object = getattr(function, "__self__", function)
        name = getattr(function, "__name__", type(function).__name__)
        self.info = options.apply_to(ModelInfo(str(name)))
        if options.task == "regression":
            self.info = replace(self.info, output="score")

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Call the function on copies of the inputs, since it may change them."""
        copies: Any = [*map(as_given, inputs)]
        if isinstance(inputs[0], np.ndarray):
            copies = np.stack(copies)
        return to_model_output(self.function(copies), self.info.labels)


def to_model_output(result: Any, labels: tuple[Label, ...] | None) -> ModelOutput:
    """Convert an array, a tensor, a data frame, or a mapping or label per input, to scores."""
    if hasattr(result, "__next__"):
        result = list(result)
    if hasattr(result, "detach"):
        result = result.detach().cpu().double().numpy()
    if hasattr(result, "columns"):
        names = as_labels(result.columns)
        unnamed = names == tuple(range(len(names)))
        return ModelOutput(_as_table(result.to_numpy()), None if unnamed else names)
    if hasattr(result, "to_numpy"):
        result = result.to_numpy()
    if isinstance(result, np.ndarray) and result.dtype.kind in "UO":
        result = result.tolist()
    if isinstance(result, list | tuple) and result:
        if all(isinstance(row, str) for row in result):
            return _from_labels([str(row) for row in result], labels)
        mappings = [_as_mapping(row) for row in result]
        if all(mappings):
            return _from_mappings(mappings)
    scores = _as_table(result)
    one_of_many = labels and len(labels) > 1 and scores.shape[1:] == (1,)
    if one_of_many and np.asarray(result).dtype.kind in "biu":
        return _from_labels(np.ravel(result).tolist(), labels)
    return ModelOutput(scores)


def _as_table(result: Any) -> Any:
    try:
        scores = np.array(result)
        if scores.ndim and scores.dtype.kind in "biufO":
            scores = scores.astype(np.float64)
            return scores[:, None] if scores.ndim == 1 else scores
    except (TypeError, ValueError):
        pass
    raise ModelError(
        f"The model returned {quote(result)}, which is not a table of numbers of one shape. "
        "It is given a list of inputs, and must return one row of scores for each."
    )


def _as_mapping(row: Any) -> Any:
    """Return {label: score} from that or from a pipeline's records, and else None."""
    records = row if isinstance(row, list) else [row]
    if all(isinstance(each, Mapping) and {"label", "score"} <= set(each) for each in records):
        if isinstance(row, Mapping):
            raise ModelError(
                "The model gave a score for its best label only. Make it score every label "
                "(for a transformers pipeline, pass top_k=None, or pass the pipeline itself)."
            )
        return {each["label"]: each["score"] for each in records}
    return row if isinstance(row, Mapping) else None


def _from_mappings(rows: list[Any]) -> ModelOutput:
    names = list(rows[0])
    for row in rows:
        if set(row) != set(names):
            raise ModelError(
                f"The model scored {quote_all(names)} for one input and {quote_all(row)} for "
                "another. It must score every label every time."
            )
    return ModelOutput(_as_table([[row[name] for name in names] for row in rows]), as_labels(names))


def _from_labels(decided: Sequence[Label], labels: tuple[Label, ...] | None) -> ModelOutput:
    """Return one-hot scores for a function that gives only labels."""
    if unknown := [label for label in decided if label not in (labels or ())]:
        raise ModelError(
            f"The model returned {quote(unknown[0])} instead of scores. Return scores, or "
            "list every label that it can give: whyso.model(function, labels=[...]). If these are "
            "a judge's replies, tell where the verdict is with verdict= (--verdict)."
        )
    return ModelOutput(
        np.array([[label == each for each in labels or ()] for label in decided], float)
    )
