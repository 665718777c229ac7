"""The Runner: the only caller of a model."""

import hashlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whyso.core.chat import Chat
from whyso.core.context import RunContext
from whyso.core.decision import DecisionRule
from whyso.core.document import Row, values_of
from whyso.core.errors import Error, InputError, ModelError, cause, quote, quote_all
from whyso.core.layout import TrackedText
from whyso.core.locks import lock_for
from whyso.core.memory import BatchLimit, is_out_of_memory, reporting_memory
from whyso.core.model import (
    EmptyInputs,
    MaskScorer,
    Model,
    ModelOutput,
    SupportsDecisions,
    SupportsSessions,
    SupportsStreaming,
)
from whyso.core.outputs import OutputValidator
from whyso.core.records import ModelRecord, ResultWarning
from whyso.core.types import Input, Label, Masks, Scores

EMPTY_TEXT_STAND_IN = "."  # Sent in place of an empty text, to a model that cannot take one.
EMPTY_INPUT = ResultWarning(
    "empty-input",
    f"The model cannot take an empty text, so {EMPTY_TEXT_STAND_IN!r} stood in for one where every "
    "feature was left out.",
)
_LONG_TEXT = 2_000
_ROUNDING = 1e-5  # As a share of the largest score.
_PAUSED_BATCH_SIZE = 4  # On a processor, a network's usual batch takes about a second.


@dataclass
class ScoreCache:
    """One model's scores, shared by several runs so that it scores each input once."""

    rows: dict[Hashable, Scores] = field(default_factory=dict)
    labels: tuple[Label, ...] = ()
    reused: int = 0


class _BatchFailed(Exception):
    """The model failed on a batch of several inputs."""


class Runner:
    """Scores inputs with a model: each once, in batches, within a run's budget, and validated.

    Args:
        model: The model to call.
        run: What the calls are charged to. By default, a run with no limits.
        shared: Scores from other runs of this model. They are not asked for again, but they are
            charged, so that a result does not depend on the runs before it.
        only_edits: Whether the first input may already be an edit, and so may be empty.

    Attributes:
        outputs: What the scores so far show of the model's labels and task.
        noise: The result of `measure_noise`, or None where it is not known.
        used_stand_in: Whether an empty text had to be replaced.
    """

    def __init__(
        self,
        model: Model,
        run: RunContext | None = None,
        *,
        shared: ScoreCache | None = None,
        only_edits: bool = False,
    ) -> None:
        self.model = model.new_session() if isinstance(model, SupportsSessions) else model
        self.run = run or RunContext()
        self.outputs = OutputValidator(model.info)
        self.noise = 0.0 if model.info.runtime.determinism == "certain" else None
        self.used_stand_in = False
        self._shared, self._only_edits = shared, only_edits
        self._lock = lock_for(model)
        self._batch_size, runtime = model.info.batch_size, model.info.runtime
        self._pause = self.run.progress.pause if runtime.device == "cpu" else None
        if self._pause:
            self._batch_size = min(self._batch_size, _PAUSED_BATCH_SIZE)
        self._batch_limit = BatchLimit()
        self._cache: dict[Hashable, Scores] = {}
        self._approximate: set[Hashable] = set()

    @property
    def record(self) -> ModelRecord:
        """The stored description of the model, with its task as the scores so far show it."""
        return self.outputs.record

    def score(self, inputs: Sequence[Input], low_precision: Model | None = None) -> Scores:
        """Return one row of scores per input. An input is run and charged only the first time.

        With `low_precision`, that copy of the model scores the new inputs.
        """
        keys = [_key(item) for item in inputs]
        fresh = {k: item for k, item in zip(keys, inputs, strict=True) if k not in self._cache}
        shared = None if low_precision else self._shared
        if shared is not None:
            fresh = self._take_shared(shared, fresh)
        if fresh:
            self.run.check_budget(len(fresh))
            scores = self._run(low_precision or self.model, [*fresh.values()], charged=True)
            self._cache.update(zip(fresh, scores, strict=True))
        if low_precision:
            self._approximate.update(fresh)
        if shared is not None:
            # An empty text may have had a stand-in, which each explanation must warn of.
            shared.rows |= {k: self._cache[k] for k, x in fresh.items() if not _has_empty(x)}
            shared.labels = self.outputs.labels
        return np.array([self._cache[key] for key in keys])

    def rerun(self, inputs: Sequence[Input]) -> Scores:
        """Run and charge every input, whether or not it was scored before."""
        self.run.check_budget(len(inputs))
        return self._run(self.model, inputs, charged=True)

    def score_uncharged(self, inputs: Sequence[Input], model: Model) -> Scores:
        """Run inputs at a second precision. They were charged at the first, and count once."""
        return self._run(model, inputs, charged=False)

    @property
    def has_approximate(self) -> bool:
        """Whether any cached score is of low precision."""
        return bool(self._approximate)

    def score_exactly(self, inputs: Sequence[Input]) -> Scores:
        """Score inputs, and replace those of their cached scores that are of low precision."""
        stale = {key: item for item in inputs if (key := _key(item)) in self._approximate}
        if stale:
            exact = self.score_uncharged([*stale.values()], self.model)
            self._cache.update(zip(stale, exact, strict=True))
            self._approximate -= {*stale}
        return self.score(inputs)

    def score_masks(
        self, scorer: MaskScorer, masks: Masks, build: Callable[[Masks], list[Input]]
    ) -> Scores:
        """Score distinct masks by a mask scorer. `build` makes an input to quote in an error."""
        self.run.check_budget(len(masks))
        parts = []
        with self._calling():
            for start in range(0, len(masks), scorer.batch_size):
                batch = masks[start : start + scorer.batch_size]

                def input_at(row: int, batch: Masks = batch) -> Input:
                    return build(batch[[row]])[0]

                output = ModelOutput(scorer.score(batch))
                parts.append(self.outputs.accept(output, len(batch), input_at))
                self.run.charge(len(batch))
        return np.concatenate(parts)

    def measure_noise(self, item: Input, repeats: int) -> None:
        """Run a scored input `repeats` more times, and set `noise` to the largest difference."""
        (first,) = self.score([item])
        tolerance = max(_ROUNDING * np.abs(first).max(), self.model.info.runtime.jitter)
        for _ in range(repeats):
            difference = float(np.abs(self.rerun([item])[0] - first).max())
            self.noise = max(self.noise or 0.0, difference if difference > tolerance else 0.0)

    @contextmanager
    def charging(self, count: int) -> Iterator[None]:
        """Hold the model's lock for a block that uses it directly, and charge `count` calls."""
        self.run.check_budget(count)
        with self._calling():
            yield
        self.run.charge(count)

    def check_decisions(self, inputs: Sequence[Input], scores: Scores) -> None:
        """Raise a `ModelError` where the model's own decisions differ from those of `scores`.

        Call it before a decision is reported. Only a model with a rule of its own is asked.
        """
        rule = DecisionRule.of(self.record)
        if not (rule and len(inputs) and isinstance(self.model, SupportsDecisions)):
            return
        with self._calling():
            self.model.check_decisions(inputs, rule.margins(scores) > 0)

    @property
    def _is_editing(self) -> bool:
        """Whether the untouched input has been scored, so that any further input is an edit."""
        return self._only_edits or self.run.calls > 0

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """Hold the model's lock, and turn a `SystemExit` or a lack of memory into an error."""
        try:
            with self._lock, reporting_memory():
                yield
        except (Exception, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise ModelError(
                f"The model {quote(self.model.info.name)} tried to end the program "
                f"({cause(error)}). It must return one row of scores for each input."
            ) from error

    def _take_shared(
        self, shared: ScoreCache, wanted: dict[Hashable, Input]
    ) -> dict[Hashable, Input]:
        """Cache the scores that other runs have obtained, and return the remaining inputs."""
        known = {key: item for key, item in wanted.items() if key in shared.rows}
        if known:
            self.run.check_budget(len(wanted))
            output = ModelOutput(np.array([shared.rows[key] for key in known]), shared.labels)
            self._cache.update(zip(known, self._accept(output, [*known.values()]), strict=True))
            shared.reused += len(known)
            self.run.charge(len(known))
        return {key: item for key, item in wanted.items() if key not in known}

    def _run(self, model: Model, inputs: Sequence[Input], *, charged: bool) -> Scores:
        order: list[int] = []
        parts = []
        with self._calling():
            for positions, scores in self._batches(model, inputs):
                order.extend(positions)
                parts.append(scores)
                self.run.charge(len(scores) * charged)
        return np.concatenate(parts)[np.argsort(order)]

    def _batches(self, model: Model, inputs: Sequence[Input]) -> Iterator[tuple[list[int], Scores]]:
        if isinstance(model, SupportsStreaming):
            yield from self._streamed(model, inputs)
            return
        # Empty texts go apart: they are the likeliest to fail, and to take their batch along.
        empty = [i for i, item in enumerate(inputs) if _has_empty(item)]
        others = [i for i, item in enumerate(inputs) if not _has_empty(item)]
        if len(others) > self._batch_size:
            # A function that pads its batches wastes least on texts of like length.
            others.sort(key=lambda i: _length(inputs[i]), reverse=True)

        def score_at(positions: list[int]) -> Scores:
            return self._score_batch(model, [inputs[i] for i in positions])

        for group in (others, empty):
            done, size = 0, self._batch_size
            while positions := group[done : done + size]:
                try:
                    for part, scores in self._batch_limit.run(positions, score_at):
                        done += len(part)
                        yield part, scores
                except _BatchFailed:
                    # Halving finds either the input at fault or a size that the model can take.
                    size = (len(positions) + 1) // 2
                    self._batch_size = size if group is others else self._batch_size

    def _streamed(
        self, model: SupportsStreaming, inputs: Sequence[Input]
    ) -> Iterator[tuple[list[int], Scores]]:
        try:
            for where, scores in model.stream(inputs, self._pause):
                yield where.tolist(), self._accept(ModelOutput(scores), [inputs[i] for i in where])
        except EmptyInputs as empty:
            filled = [_filled(x) if i in empty.positions else x for i, x in enumerate(inputs)]
            if not self._is_editing or filled == list(inputs):
                raise InputError(
                    f"The model finds no tokens in {quote(inputs[min(empty.positions)])}. "
                    "Give a text with words in it."
                ) from None
            self.used_stand_in = True
            yield from self._streamed(model, filled)

    def _score_batch(self, model: Model, batch: Sequence[Input]) -> Scores:
        try:
            return self._accept(model.score(batch), batch)
        except Exception as error:
            may_be_emptiness = isinstance(error, ModelError) and _has_empty(batch[0])
            if is_out_of_memory(error) or (isinstance(error, Error) and not may_be_emptiness):
                raise
            failure = error
        if len(batch) > 1:
            raise _BatchFailed
        if self._is_editing and _has_empty(batch[0]):
            self.used_stand_in = True
            return self._score_batch(model, [_filled(batch[0])])
        if not self._is_editing:
            raise ModelError(
                f"The model failed on the untouched input {quote(batch[0])} ({cause(failure)}). "
                "It is called with a list of inputs, and must return one row of scores for each."
            ) from failure
        remedy, shown = 'removal="mask"', quote(batch[0])
        if isinstance(batch[0], Row):
            remedy = "background=, stand_ins="
            if missing := [name for name, value in batch[0].items() if value is None]:
                shown += f", in which {quote_all(missing)} had no value"
        raise ModelError(
            f"The model failed on the edited input {shown} ({cause(failure)}). "
            f"Make it accept such inputs, or change the edits with {remedy} or fixed=."
        ) from failure

    def _accept(self, output: ModelOutput, batch: Sequence[Input]) -> Scores:
        return self.outputs.accept(output, len(batch), batch.__getitem__)


def _key(item: Input) -> Hashable:
    # A digest, so that the cache does not hold thousands of copies of a long text or image.
    return tuple(map(_digest, values_of(item)))


def _digest(value: Any) -> Hashable:
    if isinstance(value, TrackedText):
        return _digest(str(value)), value.start, value.cuts
    if isinstance(value, str) and len(value) > _LONG_TEXT:
        return hashlib.sha256(value.encode()).digest()
    return hashlib.sha256(value.tobytes()).digest() if hasattr(value, "tobytes") else value


def _length(item: Input) -> int:
    """A guess at the number of tokens: a word is one, and a long one may be more."""
    texts = [value for value in values_of(item) if isinstance(value, str)]
    return sum(12 * len(text.split()) + len(text) - text.count(" ") for text in texts)


def _has_empty(item: Input) -> bool:
    return any(isinstance(value, str) and not value for value in values_of(item))


def _filled(item: Input) -> Input:
    if isinstance(item, Chat):
        return item.with_texts(text or EMPTY_TEXT_STAND_IN for text in item.values())
    if isinstance(item, Mapping):
        return {name: EMPTY_TEXT_STAND_IN if value == "" else value for name, value in item.items()}
    return (
        tuple(text or EMPTY_TEXT_STAND_IN for text in item)
        if isinstance(item, tuple)
        else EMPTY_TEXT_STAND_IN
    )
