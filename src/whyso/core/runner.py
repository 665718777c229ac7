"""The only caller of a model."""

import hashlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whyso.core.answers import AnswerLog
from whyso.core.decision import Decider
from whyso.core.document import values_of
from whyso.core.errors import BudgetError, Error, InputError, ModelError, brief, cause
from whyso.core.layout import Placed
from whyso.core.locks import lock_for
from whyso.core.model import Answer, EmptyInputs, Model, Shortcut, Streams, SupportsDecisions
from whyso.core.records import ModelRecord
from whyso.core.types import Input, Label, Masks, Scores

STAND_IN = "."  # Sent in place of an empty text, to a model that cannot take one.
_LONG_TEXT = 2_000


@dataclass
class SharedAnswers:
    """One model's answers, kept from one explanation to the next."""

    rows: dict[Hashable, Scores] = field(default_factory=dict)
    labels: tuple[Label, ...] = ()
    reused: int = 0


class _BatchFailed(Exception):
    """The model failed on several inputs, and it is not yet known why."""


class Runner:
    """Scores inputs for one explanation: once each, in batches, within the budget, checked.

    `progress` is called with the number of calls so far, after each batch, and may raise to stop
    the work. An answer in `shared`, which other explanations by the same model have filled, is not
    run again but is charged all the same. While `twin` is set, it answers in the model's place.
    """

    def __init__(
        self,
        model: Model,
        budget: int,
        *,
        progress: Callable[[int], None] | None = None,
        shared: SharedAnswers | None = None,
    ) -> None:
        self.model = model
        self.budget = budget
        self.calls = 0
        self.answers = AnswerLog(model.info)
        self.used_stand_in = False
        self.twin: Model | None = None
        self._progress = progress
        self._lock = lock_for(model)
        self._batch_size = model.info.batch_size
        self._cache: dict[Hashable, Scores] = {}
        self._shared = shared
        self._rough: set[Hashable] = set()

    @property
    def record(self) -> ModelRecord:
        """Which model this is, and what its answers so far show its numbers to be."""
        info = self.model.info
        return ModelRecord(
            name=info.name,
            task=self.answers.task,
            output=self.answers.output,
            revision=info.revision,
            precision=info.precision,
            device=info.device,
            hypothesis_template=info.hypothesis_template,
            threshold=info.threshold,
            windows=info.windows,
            template=info.template,
        )

    def score(self, inputs: Sequence[Input]) -> Scores:
        """One row of scores per input. An input is run, and charged, only the first time."""
        keys = [_key(item) for item in inputs]
        fresh = {k: item for k, item in zip(keys, inputs, strict=True) if k not in self._cache}
        shared = None if self.twin else self._shared
        if shared is not None:
            fresh = self._borrow(shared, fresh)
        if fresh:
            self._cache.update(zip(fresh, self.rerun(list(fresh.values())), strict=True))
        if self.twin:
            self._rough.update(fresh)
        if shared is not None:
            # An empty text may have had a stand-in, which each explanation must warn of.
            shared.rows |= {k: self._cache[k] for k, x in fresh.items() if not _has_empty(x)}
            shared.labels = self.answers.labels
        return np.array([self._cache[key] for key in keys])

    def rerun(self, inputs: Sequence[Input]) -> Scores:
        """Ask the model about each input, whether or not it has answered before."""
        self._afford(len(inputs))
        return self._run(self.twin or self.model, inputs, charged=True)

    def second_opinion(self, model: Model, inputs: Sequence[Input]) -> Scores:
        """On inputs that were charged already: one that is scored in two ways counts once."""
        return self._run(model, inputs, charged=False)

    @property
    def any_rough(self) -> bool:
        """Whether any answer is still the twin's."""
        return bool(self._rough)

    def confirm(self, inputs: Sequence[Input]) -> Scores:
        """The model's own scores for inputs that were scored before, perhaps by the twin."""
        rough = {key: item for item in inputs if (key := _key(item)) in self._rough}
        if rough:
            own = self.second_opinion(self.model, [*rough.values()])
            self._cache.update(zip(rough, own, strict=True))
            self._rough -= {*rough}
        return self.score(inputs)

    def score_masks(
        self, shortcut: Shortcut, masks: Masks, input_of: Callable[[Masks], Input]
    ) -> Scores:
        """Score distinct masks by the model's shortcut, under the same budget and checks."""
        self._afford(len(masks))
        parts = []
        with self._calling():
            for start in range(0, len(masks), shortcut.batch_size):
                batch = masks[start : start + shortcut.batch_size]

                def input_at(row: int, batch: Masks = batch) -> Input:
                    return input_of(batch[row])

                answer = Answer(shortcut.score(batch))
                parts.append(self.answers.accept(answer, len(batch), input_at))
                self._charge(len(batch))
        return np.concatenate(parts)

    @contextmanager
    def charging(self, count: int) -> Iterator[None]:
        """For a look inside the model: under its lock, and counted as so many calls."""
        self._afford(count)
        with self._calling():
            yield
        self._charge(count)

    def agrees(self, shortcut: Shortcut, masks: Masks, scores: Scores) -> bool:
        """Whether a shortcut gives these scores, which the masks' own texts got."""
        with self._calling():
            return np.allclose(shortcut.score(masks), scores, rtol=1e-6, atol=1e-7)

    def check_decisions(self, inputs: Sequence[Input], scores: Scores) -> None:
        """Raise where the model decides otherwise than these scores of it say.

        Call it before a decision is reported. Only a model with a rule of its own is asked.
        """
        decider = Decider.of(self.record)
        if not (decider and len(inputs) and isinstance(self.model, SupportsDecisions)):
            return
        with self._calling():
            self.model.check_decisions(inputs, decider.leads(scores) > 0)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """Hold the model's lock. A model that ends the program has failed, whatever its status."""
        try:
            with self._lock:
                yield
        except (Exception, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise ModelError(
                f"The model {brief(self.model.info.name)} tried to end the program "
                f"({cause(error)}). It must return one row of scores for each input."
            ) from error

    def _borrow(
        self, shared: SharedAnswers, wanted: dict[Hashable, Input]
    ) -> dict[Hashable, Input]:
        """Take what is known already, and return the rest."""
        known = {key: item for key, item in wanted.items() if key in shared.rows}
        if known:
            self._afford(len(wanted))
            answer = Answer(np.array([shared.rows[key] for key in known]), shared.labels)
            self._cache.update(zip(known, self._accept(answer, [*known.values()]), strict=True))
            shared.reused += len(known)
            self._charge(len(known))
        return {key: item for key, item in wanted.items() if key not in known}

    def _run(self, model: Model, inputs: Sequence[Input], *, charged: bool) -> Scores:
        order: list[int] = []
        parts = []
        with self._calling():
            for positions, scores in self._batches(model, inputs):
                order.extend(positions)
                parts.append(scores)
                self._charge(len(scores) * charged)
        return np.concatenate(parts)[np.argsort(order)]

    def _batches(self, model: Model, inputs: Sequence[Input]) -> Iterator[tuple[list[int], Scores]]:
        if isinstance(model, Streams):
            yield from self._streamed(model, inputs)
            return
        # Empty texts go apart: they are the likeliest to fail, and to take their batch along.
        empty = [i for i, item in enumerate(inputs) if _has_empty(item)]
        others = [i for i, item in enumerate(inputs) if not _has_empty(item)]
        if len(others) > self._batch_size:
            # A function that pads its batches wastes least on texts of like length.
            others.sort(key=lambda i: _length(inputs[i]), reverse=True)
        for group in (others, empty):
            done, size = 0, self._batch_size
            while positions := group[done : done + size]:
                try:
                    scores = self._ask(model, [inputs[i] for i in positions])
                except _BatchFailed:
                    # Halving finds either the input at fault or a size that the model can take.
                    size = (len(positions) + 1) // 2
                    self._batch_size = size if group is others else self._batch_size
                    continue
                done += len(positions)
                yield positions, scores

    def _streamed(
        self, model: Streams, inputs: Sequence[Input]
    ) -> Iterator[tuple[list[int], Scores]]:
        try:
            for where, scores in model.stream(inputs):
                yield where.tolist(), self._accept(Answer(scores), [inputs[i] for i in where])
        except EmptyInputs as empty:
            filled = [_filled(x) if i in empty.positions else x for i, x in enumerate(inputs)]
            if not self.calls or filled == list(inputs):
                raise InputError(
                    f"The model finds no tokens in {brief(inputs[min(empty.positions)])}. "
                    "Give a text with words in it."
                ) from None
            self.used_stand_in = True
            yield from self._streamed(model, filled)

    def _ask(self, model: Model, batch: Sequence[Input]) -> Scores:
        try:
            return self._accept(model.score(batch), batch)
        except ModelError as error:
            if not _has_empty(batch[0]):
                raise
            failure: Exception = error
        except Error:
            raise
        except Exception as error:
            failure = error
        if len(batch) > 1:
            raise _BatchFailed
        if self.calls and _has_empty(batch[0]):
            self.used_stand_in = True
            return self._ask(model, [_filled(batch[0])])
        if not self.calls:
            raise ModelError(
                f"The model failed on the untouched input {brief(batch[0])} ({cause(failure)}). "
                "It is called with a list of inputs, and must return one row of scores for each."
            ) from failure
        raise ModelError(
            f"The model failed on the edited input {brief(batch[0])} ({cause(failure)}). "
            'Make it accept such inputs, or change the edits with removal="mask" or fixed=.'
        ) from failure

    def _accept(self, answer: Answer, batch: Sequence[Input]) -> Scores:
        return self.answers.accept(answer, len(batch), batch.__getitem__)

    def _afford(self, count: int) -> None:
        if self.calls + count > self.budget:
            raise BudgetError(
                f"The method needs {self.calls + count:,} calls, and the budget is "
                f"{self.budget:,}. Raise the budget."
            )

    def _charge(self, count: int) -> None:
        self.calls += count
        if self._progress:
            self._progress(self.calls)


def _key(item: Input) -> Hashable:
    # A digest, so that the cache does not hold thousands of copies of a long text or image.
    return tuple(map(_digest, values_of(item)))


def _digest(value: Any) -> Hashable:
    if isinstance(value, Placed):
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
    if isinstance(item, Mapping):
        return {name: STAND_IN if value == "" else value for name, value in item.items()}
    return tuple(text or STAND_IN for text in item) if isinstance(item, tuple) else STAND_IN
