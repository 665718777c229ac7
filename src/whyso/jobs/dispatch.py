"""Giving one model's tasks to the workers, and finding the input at fault where one is lost."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from whyso.api.inputs import coverage_of
from whyso.core.columns import Columns
from whyso.core.document import Document, values_of
from whyso.core.errors import ModelError, quote
from whyso.core.locks import lock_for
from whyso.core.model import Coverage
from whyso.core.types import Input, Label
from whyso.jobs.hosts import Calibration, HostFunction, ModelHost
from whyso.jobs.pools import LocalPool, WorkerPool
from whyso.jobs.profiles import ModelProfile
from whyso.jobs.tasks import (
    Explainers,
    ExplainTask,
    Heartbeat,
    Prediction,
    PredictTask,
    TaskLost,
    TaskOutcome,
    TaskResult,
    WorkerTask,
)

_Value = TypeVar("_Value")

MIN_SECONDS = 60.0
_MIN_BATCH_SECONDS = 10.0  # Little is lost by that: the inputs of such a batch are retried singly.
_TIMEOUT_MARGIN = 10
_CALIBRATION_INPUTS = 2
_MAX_CALIBRATION_LOSSES = 8  # A model that loses so many tasks, and answers none, is given up.
_MAX_CALIBRATION_TIMEOUTS = 4  # Each is twice as long as the one before.
_WARM_SECONDS = 0.05  # A first call that takes longer may have loaded something.


def default_timeout(calibration: Calibration, task: WorkerTask, *, is_retry: bool = False) -> float:
    """Return the seconds to wait for one call: far more than inputs of this length take.

    With `is_retry`, the inputs have already kept the model silent for `MIN_SECONDS`.
    """
    timed, batch_size = calibration.task.inputs, calibration.profile.info.batch_size
    is_explanation = isinstance(task, ExplainTask)
    count = batch_size if is_explanation else min(batch_size, len(task.inputs))
    length_ratio = max(map(text_length, task.inputs)) / max(1, min(map(text_length, timed)))
    expected = calibration.result.seconds / len(timed) * count * max(1, length_ratio)
    is_last_try = is_explanation or (len(task.inputs) == 1 and not is_retry)
    least = MIN_SECONDS if is_last_try else min(_MIN_BATCH_SECONDS, MIN_SECONDS)
    return max(least, _TIMEOUT_MARGIN * expected)


def text_length(item: Input) -> int:
    """Return the number of characters in an input's texts."""
    return sum(len(value) for value in values_of(item) if isinstance(value, str))


class Dispatcher:
    """Runs the tasks of the model that a host holds at `index`. Call `calibrate` first."""

    calibration: Calibration

    def __init__(
        self, host: ModelHost, index: int, profile: ModelProfile, row_timeout: float | None
    ) -> None:
        self.profile, self._host, self._index = profile, host, index
        self._row_timeout = row_timeout
        self.background: Columns = {}  # For explanations of a table's rows.
        self.pool: WorkerPool = LocalPool([host])  # Until workers are started.
        self.failures: dict[Input, str] = {}  # Each input that could not be scored, and why.
        self.fatal_inputs: set[Input] = set()  # They killed or hung a worker, and are not resent.
        self._slow_inputs: set[Input] = set()  # They ran past a default limit in calibration.

    @property
    def labels(self) -> tuple[Label, ...]:
        """The label of each column of scores."""
        return self.calibration.task.labels

    def calibrate(self, inputs: Sequence[Input]) -> bool:
        """Time the model on the first inputs that it answers. Return False if it answers none."""
        first, rest = inputs[:_CALIBRATION_INPUTS], inputs[_CALIBRATION_INPUTS:]
        losses = doublings = 0
        for batch in (first, *([item] for item in (*rest, *first))):
            default = MIN_SECONDS * 2**doublings
            task = PredictTask(self._index, batch, inputs[-1], self._timeout(default), fresh=True)
            outcome = self._host.call(task.run, task.timeout)
            if isinstance(outcome, TaskResult) and outcome.seconds > _WARM_SECONDS:
                outcome = self._host.call(task.run, task.timeout)
            if isinstance(outcome, TaskResult):
                if not any(isinstance(value, str) for value in outcome.values):
                    self.profile = replace(self.profile, info=outcome.info or self.profile.info)
                    task = replace(task, labels=outcome.labels, control=None)
                    self.calibration = Calibration(self.profile, task, outcome)
                    return True
                if len(batch) == 1:
                    self.failures[batch[0]] = outcome.values[0]
                continue
            losses += 1
            if len(batch) == 1:
                self.failures[batch[0]] = outcome.reason
            if outcome.timed_out and not self._row_timeout:  # The model may only be slow.
                self._slow_inputs.update(batch)
                doublings += 1
            elif len(batch) == 1:
                self.fatal_inputs.update(batch)
            if losses == _MAX_CALIBRATION_LOSSES or doublings == _MAX_CALIBRATION_TIMEOUTS:
                raise ModelError(
                    f"The model {quote(self.profile.info.name)} answered none of the {losses} "
                    f"times that it was tried. {outcome.reason}"
                )
        return False

    def predict(
        self, batches: Iterable[Sequence[Input]], *, fresh: bool
    ) -> Iterator[tuple[Sequence[Input], list[Prediction]]]:
        """Yield each batch with its predictions, in any order. No two may share an input."""
        tasks, batch_of = [], {}
        for batch in batches:
            if inputs := [item for item in batch if item not in self.fatal_inputs]:
                tasks.append(PredictTask(self._index, inputs, fresh=fresh, labels=self.labels))
                batch_of[inputs[0]] = batch
            else:
                yield batch, [self.failures[item] for item in batch]
        for task, result in self._run(tasks):
            predictions = dict(zip(task.inputs, result.values, strict=True))
            for item, prediction in predictions.items():
                self.failures.pop(item, None)
                if isinstance(prediction, str):
                    self.failures[item] = prediction
            batch = batch_of[task.inputs[0]]
            yield batch, [predictions[x] if x in predictions else self.failures[x] for x in batch]

    def explain(
        self, batches: Iterable[Sequence[Input]], target: Label | None
    ) -> Iterator[tuple[WorkerTask, TaskResult]]:
        """Yield each batch's task with its result, in any order. Batches are drawn as needed."""
        per_input = self._row_timeout is not None
        return self._run(
            ExplainTask(
                self._index,
                batch,
                target=target,
                timeout_per_input=per_input,
                background=self.background,
            )
            for batch in batches
        )

    def coverage(self, item: Input) -> Coverage:
        """Return how much of an input the model reads."""
        if not self.profile.may_truncate:
            return Coverage({})
        timeout = self._with_limits(WorkerTask(self._index, [item])).timeout
        return self._host.call_or_raise(partial(_read_coverage, self._index, item), timeout)

    def call(self, function: HostFunction[_Value]) -> _Value:
        """Run a function where the models are, with no limit on its time."""
        return self._host.call_or_raise(function)

    def _timeout(self, default: float) -> float | None:
        """Return the user's limit, or else the default. A server has a timeout of its own."""
        return self._row_timeout or (None if self.profile.info.runtime.remote else default)

    def _with_limits(self, task: WorkerTask) -> WorkerTask:
        """Give a task its time limit and its control input."""
        is_retry = task.inputs[0] in self._slow_inputs
        default = default_timeout(self.calibration, task, is_retry=is_retry)
        control = self.calibration.task.inputs[0]
        return replace(task, timeout=self._timeout(default), control=control)

    def _run(self, tasks: Iterable[WorkerTask]) -> Iterator[tuple[WorkerTask, TaskResult]]:
        for task, outcome in self.pool.run(map(self._with_limits, tasks)):
            if isinstance(outcome, TaskLost):
                outcome = self._retry_singly(task, outcome)
            yield task, outcome

    def _retry_singly(self, task: WorkerTask, loss: TaskLost) -> TaskResult:
        """Run a lost task again, input by input. An input that is lost once more has failed."""
        outcomes: dict[Input, TaskOutcome] = {}
        if loss.timed_out and (isinstance(task, ExplainTask) or len(task.inputs) == 1):
            outcomes[task.inputs[loss.position]] = loss
        waiting = [item for item in dict.fromkeys(task.inputs) if item not in outcomes]
        singles = (self._with_limits(replace(task, inputs=[item])) for item in waiting)
        outcomes.update((single.inputs[0], outcome) for single, outcome in self.pool.run(singles))
        values, seconds = [], 0.0
        for item in task.inputs:
            if isinstance(outcome := outcomes[item], TaskResult):
                values.append(outcome.values[0])
                seconds += outcome.seconds
            else:
                values.append(outcome.reason)
                if isinstance(task, PredictTask):
                    self.fatal_inputs.add(item)
        return TaskResult(values, seconds)


def _read_coverage(index: int, item: Input, explainers: Explainers, _: Heartbeat) -> Coverage:
    with lock_for(model := explainers[index].model):
        return coverage_of(model, Document.of(item))
