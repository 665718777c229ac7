"""The tasks that a worker runs. A result depends on its task alone, not on who runs it."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeAlias

from threadpoolctl import ThreadpoolController

from whyso.api.explainer import Explainer
from whyso.core.columns import Columns
from whyso.core.context import RunContext
from whyso.core.document import values_of
from whyso.core.errors import Error, cause
from whyso.core.model import Model, ModelInfo, SupportsUncached
from whyso.core.progress import Progress
from whyso.core.runner import Runner
from whyso.core.types import Input, Label
from whyso.jobs.store import encode
from whyso.models.hosted.transport import ServerError

Explainers: TypeAlias = Sequence[Explainer]  # One for each model of a job.
Prediction: TypeAlias = list[float] | str  # An input's scores, or the message of its failure.
# Restarts a task's time limit. It is given the position of the input that is under way.
Heartbeat: TypeAlias = Callable[[int], None]


def no_heartbeat(position: int) -> None:
    """Do nothing: the heartbeat of a call that has no time limit."""


@dataclass(frozen=True)
class TaskResult:
    """Each input's scores or encoded explanation, or the message of its failure."""

    values: list[Any]
    seconds: float
    labels: tuple[Label, ...] = ()  # The order of the scores.
    info: ModelInfo | None = None  # Sent with the first scores, which may have added to it.


@dataclass(frozen=True)
class TaskLost:
    """A task whose worker died or ran out of time. `position` is of the input under way."""

    reason: str
    timed_out: bool = False
    position: int = 0

    @classmethod
    def after_timeout(cls, timeout: float, position: int) -> "TaskLost":
        """Return the loss of a task that sent no heartbeat for so many seconds."""
        reason = (
            f"The model gave no answer within {timeout:.4g} seconds. If it needs longer, set "
            "row_timeout= or --row-timeout."
        )
        return cls(reason, timed_out=True, position=position)


TaskOutcome: TypeAlias = TaskResult | TaskLost


@dataclass(frozen=True)
class WorkerTask:
    """Some inputs for the model at one index of a job's models."""

    model: int
    inputs: Sequence[Input]
    control: Input | None = None  # Answered before. A server that still answers it is not down.
    timeout: float | None = None  # The most seconds between two heartbeats.

    def run(self, explainers: Explainers, heartbeat: Heartbeat) -> TaskResult:
        """Do the work, in the process that holds the models."""
        raise NotImplementedError


@dataclass(frozen=True)
class PredictTask(WorkerTask):
    """One batch to score, which gives a `Prediction` for each input."""

    fresh: bool = False  # Whether to bypass the model's cache.
    labels: tuple[Label, ...] = ()  # The order of the scores, once it is known.

    def run(self, explainers: Explainers, heartbeat: Heartbeat) -> TaskResult:
        model = explainers[self.model].model
        model = _uncached(model) if self.fresh else model
        with on_one_thread():
            started = time.monotonic()
            predictions, labels = predict(model, self.inputs, self.control, heartbeat)
            seconds = time.monotonic() - started
        if not self.labels:
            return TaskResult(predictions, seconds, labels, model.info)
        if labels != self.labels:
            predictions = [self._reorder(each, labels) for each in predictions]
        return TaskResult(predictions, seconds, self.labels)

    def _reorder(self, prediction: Prediction, labels: tuple[Label, ...]) -> Prediction:
        """Put scores in the known order. A model that names them may use another for each batch."""
        if isinstance(prediction, str):
            return prediction
        if set(labels) != set(self.labels):
            return "The model's labels changed between calls."
        return [prediction[labels.index(label)] for label in self.labels]


@dataclass(frozen=True)
class ExplainTask(WorkerTask):
    """Some inputs to explain, one after another."""

    target: Label | None = None  # By default, each input's decision.
    timeout_per_input: bool = False  # Whether `timeout` is for an explanation, and not for a call.
    background: Columns = field(default_factory=dict)

    def run(self, explainers: Explainers, heartbeat: Heartbeat) -> TaskResult:
        explainer = replace(explainers[self.model], target=self.target, background=self.background)
        with on_one_thread():
            started = time.monotonic()
            values = [self._explain(explainer, at, heartbeat) for at in range(len(self.inputs))]
            return TaskResult(values, time.monotonic() - started)

    def _explain(self, explainer: Explainer, position: int, heartbeat: Heartbeat) -> bytes | str:
        heartbeat(position)
        progress = Progress() if self.timeout_per_input else _HeartbeatProgress(heartbeat, position)
        try:
            return encode(explainer.explain(self.inputs[position], progress))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return _failure_message(error, explainer.model, self.control)


def predict(
    model: Model,
    inputs: Sequence[Input],
    control: Input | None = None,
    heartbeat: Heartbeat = no_heartbeat,
) -> tuple[list[Prediction], tuple[Label, ...]]:
    """Return each input's prediction, and the labels of the scores.

    A batch that fails is halved until the inputs at fault are found.
    """
    run = RunContext(progress=_HeartbeatProgress(heartbeat, 0))
    # An empty text is an edit, for which the runner may find a stand-in.
    runner = Runner(model, run, only_edits=any("" in values_of(item) for item in inputs))

    def attempt(batch: Sequence[Input]) -> list[Prediction]:
        heartbeat(0)
        run.calls = 0  # So that an error does not call a row an edit of the one before.
        try:
            scores = runner.score(batch)
            runner.check_decisions(batch, scores)
            return list(scores.tolist())
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            message = _failure_message(error, model, control)
        if len(batch) == 1:
            return [message]
        half = len(batch) // 2
        return attempt(batch[:half]) + attempt(batch[half:])

    return attempt(inputs), runner.outputs.labels


class _HeartbeatProgress(Progress):
    """Sends a heartbeat after each call to the model."""

    def __init__(self, heartbeat: Heartbeat, position: int) -> None:
        super().__init__()
        self._heartbeat, self._position = heartbeat, position

    def advance(self, count: int) -> None:
        self._heartbeat(self._position)


def _uncached(model: Model) -> Model:
    return model.uncached() if isinstance(model, SupportsUncached) else model


def _failure_message(error: BaseException, model: Model, control: Input | None) -> str:
    """Return why an input failed. Raise instead where every other input would fail too."""
    if isinstance(error, ServerError) and not error.is_rejection:
        may_be_the_input = error.status in (None, 408, 424) or (error.status or 0) >= 500
        if control is None or not may_be_the_input:
            raise error
        predict(_uncached(model), [control])
    text = str(error) if isinstance(error, Error) else f"It failed with {cause(error)}."
    return text.encode(errors="backslashreplace").decode()


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Run a block with BLAS, OpenMP and torch on one thread.

    How a sum is split among threads changes its last digits, and a sample may turn on those.
    """
    torch: Any = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else 1
    with _controller(len(sys.modules)).limit(limits=1), ExitStack() as stack:
        if torch:
            stack.callback(torch.set_num_threads, threads)
            torch.set_num_threads(1)
        yield


@lru_cache(maxsize=1)
def _controller(module_count: int) -> Any:
    """Find the loaded libraries. That takes milliseconds, so it is redone only after an import."""
    return ThreadpoolController()
