"""What a worker does with a model. A result depends on its task alone, not on who runs it."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from whyso.api.inputs import reading_of
from whyso.api.job import Job
from whyso.audits.job.store import Kind, Result, packed
from whyso.core.document import Document, values_of
from whyso.core.errors import Error, cause
from whyso.core.locks import lock_for
from whyso.core.model import Model
from whyso.core.runner import Runner
from whyso.core.types import Input
from whyso.models.hosted.client import ServerError
from whyso.views.progress import Progress


@dataclass(frozen=True)
class Task:
    """Some inputs to explain, with a key each; or one batch to score, with one key."""

    kind: Kind
    model: int
    keys: Sequence[bytes]
    inputs: Sequence[Input]

    def parts(self) -> "list[Task]":
        """A task for each key."""
        if len(self.keys) == 1:
            return [self]
        pairs = zip(self.keys, self.inputs, strict=True)
        return [Task(self.kind, self.model, [key], [item]) for key, item in pairs]


@dataclass(frozen=True)
class Done:
    results: list[Result]
    seconds: float


def perform(jobs: Sequence[Job], task: Task) -> Done:
    job, started = jobs[task.model], time.monotonic()
    if task.kind == "explanation":
        results = [_explained(job, item) for item in task.inputs]
    else:
        rows = scored(job.model, task.inputs)[0]
        results = [Result(packed(rows), next((row for row in rows if isinstance(row, str)), None))]
    return Done(results, time.monotonic() - started)


def scored(model: Model, inputs: Sequence[Input]) -> tuple[list[list[float] | str], Runner]:
    """Each input's scores, or why there are none; and the runner, which has seen the answers."""
    runner = Runner(model, sys.maxsize)
    # Once it has answered, a runner knows that an empty text is an edit, and finds a stand-in.
    runner.calls = int(any("" in values_of(item) for item in inputs))

    def attempt(some: Sequence[Input]) -> list[list[float] | str]:
        try:
            with lock_for(model):
                reading_of(model, Document.of(some[0]))  # So that no earlier task plays a part.
            return [*runner.score(some).tolist()]
        except Exception as error:
            if (fault := _fault(error)) and len(some) == 1:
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


def _explained(job: Job, item: Input) -> Result:
    try:
        return Result(packed(job.explain(Document.of(item), Progress())))
    except Exception as error:
        return Result(None, _fault(error))


def _fault(error: Exception) -> str:
    if isinstance(error, ServerError) and not error.is_refusal:
        raise error  # Every other row would fail too.
    text = str(error) if isinstance(error, Error) else f"It failed with {cause(error)}."
    return text.encode(errors="backslashreplace").decode()
