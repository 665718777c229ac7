"""`check_model`: the rules that every kind of model keeps."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from whyso.api import sources
from whyso.api.explain import make_explainer
from whyso.api.inputs import coverage_of, document_for, document_of, segments_of
from whyso.core.document import Document, values_of
from whyso.core.model import (
    MODEL_MEMBERS,
    Binding,
    Model,
    ModelInfo,
    ModelOutput,
    SupportsBinding,
    SupportsMaskScoring,
    SupportsSessions,
    SupportsStreaming,
    SupportsTokenSpans,
)
from whyso.core.outputs import OutputValidator
from whyso.core.segments import Segments
from whyso.core.settings import missing_members
from whyso.core.targets import Target
from whyso.core.types import Input, Masks, Scores, UserInput
from whyso.plugins.conformance import expect, run_checks

_TEXT = "the soup was very good but a little cold"
_EDITS = 6


def check_model(
    model: Any, input: UserInput = _TEXT, *, target: Target | None = None, tolerance: float = 1e-4
) -> None:
    """Test that a model keeps the `Model` protocol. Call it from your package's tests.

    The model must give one row of finite scores per input, of the kind that it declares. An
    input's scores must not depend on its batch or on earlier calls, and each optional capability
    must agree with `score`. Whether the scores are those of your library is for you to test.

    Args:
        model: An instance of the model, or a name or an object that an installed plug-in accepts.
        input: An input of several features, to which the model reacts.
        target: What to explain, for a model that needs a `whyso.Output` or a `whyso.Span`.
        tolerance: How far two scores of one input may differ by rounding.

    Raises:
        ConformanceError: With each rule that the model breaks.

    Examples:
        >>> from whyso.plugins import check_model
        >>> check_model(lambda texts: [text.count("good") for text in texts])
    """
    if isinstance(getattr(model, "info", None), ModelInfo):
        missing = missing_members(model, MODEL_MEMBERS)
        expect(not missing, f"{type(model).__name__} is no model: it lacks {missing}.")
    model = sources.model(model)
    expect(isinstance(model.info, ModelInfo), "The model's `info` is not a ModelInfo.")
    document = document_for(model, document_of(input))
    checks = (
        _check_output,
        _check_declaration,
        _check_batches,
        _check_state,
        _check_inputs_kept,
        _check_faster_paths,
        _check_spans,
        _check_explanation,
    )
    run_checks(f"The model {model.info.name!r}", checks, _case(model, document, target, tolerance))


@dataclass(frozen=True)
class _ModelCase:
    """A model with some edits of one input. The first mask keeps every feature."""

    model: Model
    binding: Binding
    target: Target | None
    segments: Segments
    masks: Masks
    tolerance: float

    @property
    def inputs(self) -> list[Input]:
        return self.segments.build(self.masks)

    def score(self, inputs: list[Input], model: Model | None = None) -> Scores:
        """Score inputs in one call, with the columns in one order whatever the batch."""
        output = (model or self.binding.model).score(inputs)
        return (
            output.scores[:, np.argsort([*map(str, output.labels)])]
            if output.labels
            else output.scores
        )

    def expect_close(self, found: Scores, expected: Scores, what: str) -> None:
        gap = float(np.abs(found - expected).max())
        allowed = self.tolerance * max(1.0, float(np.abs(expected).max()))
        expect(gap <= allowed + self.model.info.runtime.jitter, f"{what} differ by {gap:.3g}.")


def _case(model: Model, document: Document, target: Target | None, tolerance: float) -> _ModelCase:
    if isinstance(model, SupportsBinding):
        binding = model.bind(document, target, None)
    else:
        binding = Binding.to_labels(model, target, None, [])
    coverage = coverage_of(binding.model, document)
    segments = segments_of(binding.model, document, coverage, "auto", "auto", None, binding.span)
    masks = np.random.default_rng(0).random((_EDITS, len(segments))) < 0.6
    masks[0] = True
    # The last feature of each field stays, since a model need not accept an empty text.
    masks[:, [*{each.field: at for at, each in enumerate(segments.features)}.values()]] = True
    return _ModelCase(model, binding, target, segments, masks, tolerance)


def _check_output(case: _ModelCase) -> None:
    """`score` returns a `ModelOutput` with an array of floats, shaped (inputs, labels)."""
    for inputs in (case.inputs[:1], case.inputs):
        output = case.binding.model.score(inputs)
        expect(isinstance(output, ModelOutput), f"It returned a {type(output).__name__}.")
        is_floats = isinstance(output.scores, np.ndarray) and output.scores.dtype.kind == "f"
        expect(is_floats, "Its scores are not a NumPy array of floats.")
        OutputValidator(case.binding.model.info).accept(output, len(inputs), inputs.__getitem__)


def _check_declaration(case: _ModelCase) -> None:
    """Its labels are distinct, and the probabilities of a single-label model add up to 1."""
    info = case.binding.model.info
    expect(len({*(info.labels or ())}) == len(info.labels or ()), "A label comes twice.")
    if (info.task, info.output) == ("single-label", "probability"):
        sums = case.score(case.inputs).sum(axis=1)
        expect(np.allclose(sums, 1, atol=1e-2), f"They add up to {sums.round(3).tolist()}.")


def _check_batches(case: _ModelCase) -> None:
    """An input's scores do not depend on the others in its batch, or on its place there."""
    together = case.score(case.inputs)
    alone = np.concatenate([case.score([item]) for item in case.inputs])
    case.expect_close(alone, together, "Scores alone and in a batch")
    case.expect_close(case.score(case.inputs[::-1])[::-1], together, "Scores in two orders")


def _check_state(case: _ModelCase) -> None:
    """It is not random and keeps no state: the same inputs get the same scores each time."""
    first = case.score(case.inputs)
    case.score(case.inputs[1:3])
    case.expect_close(case.score(case.inputs), first, "The scores of two equal calls")


def _check_inputs_kept(case: _ModelCase) -> None:
    """`score` leaves its inputs as they are."""
    given, original = case.inputs, copy.deepcopy(case.inputs)
    case.score(given)
    expect(len(given) == len(original), "It changed the list of inputs.")
    for after, before in zip(given, original, strict=True):
        pairs = zip(values_of(after), values_of(before), strict=False)
        same = len(values_of(after)) == len(values_of(before))
        expect(same and all(np.array_equal(*pair) for pair in pairs), "It changed an input.")


def _check_faster_paths(case: _ModelCase) -> None:
    """`new_session`, `stream` and `mask_scorer`, where it has them, give the scores of `score`."""
    model = case.binding.model
    expected = model.score(case.inputs).scores
    if isinstance(model, SupportsSessions):
        model = model.new_session()
        case.expect_close(model.score(case.inputs).scores, expected, "A session's scores")
    if isinstance(model, SupportsStreaming):
        positions, scores = map(np.concatenate, zip(*model.stream(case.inputs), strict=True))
        expect(sorted(positions) == [*range(_EDITS)], "`stream` does not yield each input once.")
        case.expect_close(scores[np.argsort(positions)], expected, "The scores of `stream`")
    if isinstance(model, SupportsMaskScoring) and (scorer := model.mask_scorer(case.segments)):
        case.expect_close(scorer.score(case.masks), expected, "The scores of `mask_scorer`")


def _check_spans(case: _ModelCase) -> None:
    """The spans of its tokens, and of what it reads, lie within the text."""
    model, document = case.binding.model, case.segments.document
    windows = coverage_of(model, document).windows
    for name, text in document.texts.items():
        spans = [windows.get(name, (0, 0))]
        if isinstance(model, SupportsTokenSpans):
            spans += model.token_spans(text) or []
        outside = [(start, end) for start, end in spans if not 0 <= start <= end <= len(text)]
        expect(not outside, f"The text has {len(text)} characters, and it gave {outside}.")


def _check_explanation(case: _ModelCase) -> None:
    """It can be explained, and the explanation reports the scores that it gives by itself."""
    explainer = make_explainer(case.model, method="occlusion", target=case.target)
    why = explainer.explain(case.segments.document)
    output = case.binding.model.score(case.inputs[:1])
    own = dict(zip(output.labels or why.labels, output.scores[0], strict=True))
    expected = np.array([own[label] for label in why.labels])
    case.expect_close(np.array(why.scores), expected, "The explained and the direct scores")
