"""Giving tasks to the workers, and finding the row at fault where one is lost."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from whyso.audits.job import shipping, timeouts
from whyso.audits.job.hosts import Host, Worker
from whyso.audits.job.identity import Profile, versions_for
from whyso.audits.job.models import describe, read_input, run_task
from whyso.audits.job.store import Result
from whyso.audits.job.tasks import Done, Lost, Prediction, Task
from whyso.audits.job.workers import Pool, Workers
from whyso.core.errors import ModelError, quote
from whyso.core.model import Coverage
from whyso.core.types import Input, Label

_FIRST_ROWS = 2
_FIRST_LOSSES = 8  # A model that loses its worker on so many rows, and answers none, is given up.
_FIRST_TIMEOUTS = 4  # Each is twice as long as the one before.
_WARM_SECONDS = 0.05  # A first call that takes longer may have loaded something.

_Value = TypeVar("_Value")


class Dispatcher:
    """The audit's way to its models. `workers` are at first the host alone."""

    def __init__(self, host: Host, row_timeout: float | None) -> None:
        self.host, self._row_timeout = host, row_timeout
        self.workers: Workers = Pool([host])
        self.profiles: list[Profile] = self._ask_host(describe)
        # For each model: the inputs that it failed on, and those of them that cost a worker.
        self.faults: list[dict[Input, str]] = [{} for _ in self.profiles]
        self.lost: list[set[Input]] = [set() for _ in self.profiles]
        self._first: dict[int, tuple[Task, Done]] = {}
        self._timed_out: set[tuple[int, Input]] = set()  # While a model was calibrated.
        self._paces: dict[int, timeouts.Pace] = {}

    def calibrate(self, model: int, inputs: Sequence[Input]) -> bool:
        """Time the model on the first inputs that it answers. False where it answers none."""
        singles = [[item] for item in (*inputs[_FIRST_ROWS:], *inputs[:_FIRST_ROWS])]
        losses = waits = 0
        for some in (inputs[:_FIRST_ROWS], *singles):
            unlimited = self.profiles[model].info.runtime.remote
            timeout = self._row_timeout or (
                None if unlimited else timeouts.LEAST_SECONDS * 2**waits
            )
            task = Task(model, some, fresh=True, control=inputs[-1], timeout=timeout)
            outcome = self.host.call(run_task, task, timeout=timeout)
            if isinstance(outcome, Done) and outcome.seconds > _WARM_SECONDS:
                outcome = self.host.call(run_task, task, timeout=timeout)
            if isinstance(outcome, Done) and not any(isinstance(r, str) for r in outcome.results):
                self._first[model] = replace(task, labels=outcome.labels, control=None), outcome
                info = outcome.info or self.profiles[model].info
                self.profiles[model] = replace(self.profiles[model], info=info)
                self._paces[model] = timeouts.Pace.of(some, outcome.seconds, info.batch_size)
                return True
            reason = outcome.reason if isinstance(outcome, Lost) else outcome.results[0]
            if len(some) == 1:
                self.faults[model][some[0]] = reason
            if isinstance(outcome, Lost):
                may_be_slow = outcome.timed_out and not self._row_timeout
                self.lost[model].update(some if len(some) == 1 and not may_be_slow else ())
                self._timed_out.update((model, item) for item in some if may_be_slow)
                losses, waits = losses + 1, waits + may_be_slow
                if losses == _FIRST_LOSSES or waits == _FIRST_TIMEOUTS:
                    raise ModelError(
                        f"The model {quote(self.profiles[model].info.name)} answered none of the "
                        f"{losses} times that it was tried. {reason}"
                    )
        return False

    def check(self) -> shipping.SameModels:
        """What a new worker must pass: to give the answers that calibrated the models."""
        tasks, answers = zip(*self._first.values(), strict=True)
        versions = versions_for([profile.info for profile in self.profiles])
        return shipping.SameModels(self.profiles, versions, tasks, [a.results for a in answers])

    def check_timeout(self) -> float | None:
        """A new worker's first calls may take as long as the very first were allowed to."""
        allowed = [task.timeout for task, _ in self._first.values()]
        return None if None in allowed else 10 * max(filter(None, allowed))

    def worker_factory(self) -> Callable[[], Worker]:
        """It can be pickled, and makes workers that hold the same models as the host."""
        load = partial(shipping.unpack, self._ask_host(shipping.pack))
        return partial(Worker, load, check=self.check(), check_timeout=self.check_timeout())

    def score(
        self, model: int, batches: Iterable[Sequence[Input]], *, fresh: bool
    ) -> Iterator[tuple[Sequence[Input], list[Prediction]]]:
        """Each batch with its predictions, in any order. An input costs a worker only once."""
        faults, lost, whole = self.faults[model], self.lost[model], {}
        for batch in batches:
            if rest := [item for item in batch if item not in lost]:
                whole[id(rest)] = batch, self._task(model, rest, fresh=fresh)
            else:
                yield batch, [faults[item] for item in batch]
        for task, done in self._run(task for _, task in whole.values()):
            answers = dict(zip(task.inputs, done.results, strict=True))
            for item, answer in answers.items():
                faults.pop(item, None)
                faults.update({item: answer} if isinstance(answer, str) else {})
            batch = whole[id(task.inputs)][0]
            yield batch, [answers[item] if item in answers else faults[item] for item in batch]

    def explain(
        self, model: int, batches: Iterable[Sequence[Input]], target: Label | None
    ) -> Iterator[tuple[Task, Done]]:
        """In any order. Batches are drawn only as there is room for them."""
        tasks = (self._task(model, some, explain=True, target=target) for some in batches)
        return self._run(tasks)

    def labels(self, model: int) -> tuple[Label, ...]:
        """In the order of a calibrated model's scores."""
        return self._first[model][0].labels

    def reading(self, model: int, item: Input) -> Coverage:
        """How a model reads an input."""
        if not self.profiles[model].may_truncate:
            return Coverage({})
        return self._ask_host(read_input, model, item, timeout=self._task(model, [item]).timeout)

    def _task(self, model: int, inputs: Sequence[Input], **options: Any) -> Task:
        first, timeout = self._first[model][0], self._row_timeout
        if timeout is None and not self.profiles[model].info.runtime.remote:
            explain, again = options.get("explain", False), (model, inputs[0]) in self._timed_out
            timeout = self._paces[model].timeout(inputs, explain=explain, again=again)
        return Task(
            model,
            inputs,
            labels=first.labels,
            control=first.inputs[0],
            timeout=timeout,
            per_row=self._row_timeout is not None,
            **options,
        )

    def _run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Done]]:
        for task, outcome in self.workers.run(tasks):
            yield task, self._singly(task, outcome) if isinstance(outcome, Lost) else outcome

    def _singly(self, task: Task, loss: Lost) -> Done:
        """A lost task, done again input by input. One that is lost once more has failed."""
        outcomes: dict[Input, Done | Lost] = {}
        if loss.timed_out and (task.explain or len(task.inputs) == 1):
            outcomes[task.inputs[loss.position]] = loss
        options = {"explain": task.explain, "fresh": task.fresh, "target": task.target}
        waiting = [item for item in dict.fromkeys(task.inputs) if item not in outcomes]
        singles = (self._task(task.model, [item], **options) for item in waiting)
        outcomes.update((single.inputs[0], own) for single, own in self.workers.run(singles))
        results, seconds = [], 0.0
        for item in task.inputs:
            if isinstance(outcome := outcomes[item], Done):
                results.append(outcome.results[0])
                seconds += outcome.seconds
            elif task.explain:
                results.append(Result(None, outcome.reason))
            else:
                results.append(outcome.reason)
                self.lost[task.model].add(item)
        return Done(results, seconds, task.labels)

    def _ask_host(self, function: Callable[..., _Value], *arguments: Any, **options: Any) -> _Value:
        if isinstance(value := self.host.call(function, *arguments, **options), Lost):
            raise ModelError(value.reason)
        return value
