"""What a worker does with a model. A result depends on its task alone, not on who runs it."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias

from threadpoolctl import ThreadpoolController

from whyso.api.explainer import Explainer
from whyso.api.inputs import coverage_of
from whyso.audits.job.store import Result, packed
from whyso.core.context import RunContext
from whyso.core.document import Document, values_of
from whyso.core.errors import Error, cause
from whyso.core.locks import lock_for
from whyso.core.model import Model, ModelInfo, SupportsUncached
from whyso.core.progress import Progress
from whyso.core.runner import Runner
from whyso.core.types import Input, Label
from whyso.models.hosted.transport import ServerError

Prediction: TypeAlias = list[float] | str  # An input's scores, or why there are none.
# Restarts a task's time limit. It is given the position of the input that is under way.
Heartbeat: TypeAlias = Callable[[int], None]


@dataclass(frozen=True)
class Task:
    """Some inputs to explain, or one batch to score."""

    model: int
    inputs: Sequence[Input]
    explain: bool = False
    fresh: bool = False  # No score may come from the model's cache.
    target: Label | None = None
    labels: tuple[Label, ...] = ()  # The order of the scores, once it is known.
    control: Input | None = None  # A server that still answers this input is not down.
    timeout: float | None = None  # Seconds between two heartbeats.
    per_row: bool = False  # The timeout is for a whole explanation, and not for each call.


@dataclass(frozen=True)
class Done:
    """A `Result` for each input that was explained, or a `Prediction` for each that was scored."""

    results: list[Any]
    seconds: float
    labels: tuple[Label, ...] = ()
    info: ModelInfo | None = None  # With the first scores, from which a model may learn its own.


@dataclass(frozen=True)
class Lost:
    """A task whose worker died or ran out of time, with the input that was under way."""

    reason: str
    timed_out: bool = False
    position: int = 0


def perform(job: Explainer, task: Task, heartbeat: Heartbeat) -> Done:
    started = time.monotonic()
    if task.explain:
        job = replace(job, target=task.target)
        results = [_explained(job, task, at, heartbeat) for at in range(len(task.inputs))]
        return Done(results, time.monotonic() - started)
    model = uncached(job.model) if task.fresh else job.model
    rows, runner = scored(model, task.inputs, task.control, heartbeat)
    labels = runner.outputs.labels
    # A model that names its scores may list them in another order for each batch.
    if labels != task.labels and {*labels} == {*task.labels}:
        order = [*map(labels.index, task.labels)]
        rows = [row if isinstance(row, str) else [row[at] for at in order] for row in rows]
    elif task.labels and labels != task.labels:
        changed = "The model's labels changed between calls."
        rows = [row if isinstance(row, str) else changed for row in rows]
    info = None if task.labels else model.info
    return Done(rows, time.monotonic() - started, task.labels or labels, info)


def uncached(model: Model) -> Model:
    return model.uncached() if isinstance(model, SupportsUncached) else model


def scored(
    model: Model,
    inputs: Sequence[Input],
    control: Input | None = None,
    heartbeat: Heartbeat = lambda _: None,
) -> tuple[list[Prediction], Runner]:
    """Each input's prediction; and the runner, which has seen the answers."""
    run = RunContext(progress=_HeartbeatProgress(heartbeat, 0))
    # An empty text is an edit, for which the runner may find a stand-in.
    runner = Runner(model, run, only_edits=any("" in values_of(item) for item in inputs))

    def attempt(some: Sequence[Input]) -> list[Prediction]:
        heartbeat(0)
        try:
            with lock_for(model):
                coverage_of(model, Document.of(some[0]))  # So that no earlier task plays a part.
            runner.check_decisions(some, scores := runner.score(some))
            return [*scores.tolist()]
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if (fault := _fault(error, model, control)) and len(some) == 1:
                return [fault]
        return attempt(some[: len(some) // 2]) + attempt(some[len(some) // 2 :])

    return attempt(inputs), runner


@contextmanager
def on_one_thread() -> Iterator[None]:
    """How a sum is split among threads changes its last digits, and a sample may turn on those."""
    torch: Any = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else 1

    with _controller(len(sys.modules)).limit(limits=1):
        try:
            if torch:
                torch.set_num_threads(1)
            yield
        finally:
            if torch:
                torch.set_num_threads(threads)


@cache
def _controller(modules: int) -> Any:
    """Finding the libraries is slow, so it is done again only after an import."""
    return ThreadpoolController()


class _HeartbeatProgress(Progress):
    def __init__(self, heartbeat: Heartbeat, position: int) -> None:
        super().__init__()
        self._heartbeat, self._position = heartbeat, position

    def advance(self, calls: int) -> None:
        self._heartbeat(self._position)


def _explained(job: Explainer, task: Task, position: int, heartbeat: Heartbeat) -> Result:
    heartbeat(position)
    progress = Progress() if task.per_row else _HeartbeatProgress(heartbeat, position)
    try:
        return Result(packed(job.explain(Document.of(task.inputs[position]), progress)))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return Result(None, _fault(error, job.model, task.control))


def _fault(error: BaseException, model: Model, control: Input | None) -> str:
    """Why a row failed. It raises where every other row would fail too."""
    if isinstance(error, ServerError) and not error.is_refusal:
        may_be_the_row = error.status in (None, 408, 424) or (error.status or 0) >= 500
        if control is None or not may_be_the_row:
            raise error
        scored(uncached(model), [control])
    text = str(error) if isinstance(error, Error) else f"It failed with {cause(error)}."
    return text.encode(errors="backslashreplace").decode()
