"""Explaining and scoring through the store, so that nothing is lost or done twice."""

import os
from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from whyso.api.job import Job
from whyso.audits.job.identity import differences, versions_for
from whyso.audits.job.store import Store, changed
from whyso.audits.job.tasks import Task
from whyso.audits.job.workers import Alone, Workers
from whyso.audits.rows import key_of
from whyso.core.document import values_of
from whyso.core.types import Input, Scores
from whyso.views.progress import Progress, duration

_BATCH = 128
_CHEAP_BATCH = 1_024
_TASK_SECONDS = 0.25  # Enough to repay sending a task, and little to lose.
_TIMED_ROWS = 20
_TIMED_SECONDS = 2
_LONG = 120


class Work:
    def __init__(
        self,
        jobs: Sequence[Job],
        widths: Sequence[int],
        store: Store,
        workers: Workers,
        progress: Progress,
    ) -> None:
        self.jobs, self.store, self._widths = jobs, store, widths
        self._workers, self._progress = workers, progress

    def explain(self, model: int, wanted: dict[bytes, Input]) -> None:
        """Fill the store with these inputs' explanations."""
        done = self.store.done("explanation", model)
        keys = [key for key in wanted if key not in done]
        if kept := len(wanted) - len(keys):
            self._progress.tell(f"{kept:,} of {len(wanted):,} texts are explained already.")
        if not keys:
            return
        self._check_versions(mixing=bool(done))
        rows, seconds, told = 0, 0.0, False

        def tasks() -> Iterator[Task]:
            start = 0
            while start < len(keys):
                # Sizes depend on the clock, which is harmless: each row is explained alone.
                size = min(rows, _TASK_SECONDS * rows / (seconds or 1))
                size = 1 if isinstance(self._workers, Alone) else max(1, ceil(size))
                some, start = keys[start : start + size], start + size
                yield Task("explanation", model, some, [wanted[key] for key in some])

        with self._progress.step("Explaining" + " the second model" * model, "texts"):
            self._progress.expect(len(keys))
            for task, finished in self._workers.run(tasks()):
                self.store.put("explanation", model, zip(task.keys, finished.results, strict=True))
                rows, seconds = rows + len(task.keys), seconds + finished.seconds
                self._progress.advance(rows)
                if not told and (rows >= min(_TIMED_ROWS, len(keys)) or seconds >= _TIMED_SECONDS):
                    self._progress.tell(self._estimate(len(keys), seconds / rows))
                    told = True

    def score(
        self, model: int, inputs: Sequence[Input], title: str
    ) -> tuple[Scores, dict[int, str]]:
        """Where the model fails, the scores are NaN, and the reason stands under that position."""
        # A batch can change the last digits of a score, so batches depend on the inputs alone.
        distinct = sorted({*inputs}, key=lambda item: (sum(map(len, values_of(item))), item))
        size = _CHEAP_BATCH if self.jobs[model].model.info.cheap else _BATCH
        groups = [distinct[start : start + size] for start in range(0, len(distinct), size)]
        batches, done = {key_of(group): group for group in groups}, self.store.done("scores", model)
        tasks = [Task("scores", model, [k], own) for k, own in batches.items() if k not in done]
        with self._progress.step(title, "texts"):
            self._progress.expect(sum(len(task.inputs) for task in tasks))
            count = 0
            for task, finished in self._workers.run(tasks) if tasks else ():
                self.store.put("scores", model, zip(task.keys, finished.results, strict=True))
                self._progress.advance(count := count + len(task.inputs))
        answers = {
            item: answer
            for key, group in batches.items()
            for item, answer in zip(group, self.store.scores(model, key), strict=True)
        }
        scores, faults = np.full((len(inputs), self._widths[model]), np.nan), {}
        for at, item in enumerate(inputs):
            if isinstance(answer := answers[item], str):
                faults[at] = answer
            elif len(answer) != scores.shape[1]:
                faults[at] = "The model's labels changed between calls."
            else:
                scores[at] = answer
        return scores, faults

    def _check_versions(self, *, mixing: bool) -> None:
        """A finished store opens under any versions. Only adding to it needs the same ones."""
        now = versions_for(self.jobs)
        before = self.store.fact("versions") or {}
        if mixing and (difference := differences(before, now)):
            raise changed(f"other versions: {difference}")
        self.store.note(versions=now | before if mixing else before | now)

    def _estimate(self, rows: int, each: float) -> str:
        workers = self._workers.count
        total = each * rows / workers
        advice = "--sample N and --errors-only explain fewer rows"
        if isinstance(self._workers, Alone) and (os.cpu_count() or 1) > 1:
            advice += ", and --workers N uses more cores"
        return (
            f"{rows:,} texts to explain, at {each:.2g} s each: about {duration(total)} with "
            f"{workers} worker{'s' * (workers > 1)}, and then the experiments."
            + f" {advice}. A job that is stopped resumes where it was."
            * (total > _LONG)
        )
