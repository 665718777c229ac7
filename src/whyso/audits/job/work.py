"""Explaining and scoring through the store, so that nothing is lost or done twice."""

import os
from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from whyso.audits.job import reuse
from whyso.audits.job.dispatch import Dispatcher
from whyso.audits.job.identity import differences, versions_for
from whyso.audits.job.store import Result, Store, changed, packed
from whyso.audits.job.tasks import Prediction
from whyso.audits.rows import key_of
from whyso.core.document import values_of
from whyso.core.progress import Progress
from whyso.core.types import Input, Label, Scores
from whyso.views.progress import duration

_BATCH = 128
_CHEAP_BATCH = 1_024
_TASK_SECONDS = 0.25  # Enough to repay sending a task, and little to lose.
_TIMED_ROWS = 20
_TIMED_SECONDS = 2
_LONG = 120
_CHECKED_AT_ONCE = 2_000  # Explanations.


class Work:
    def __init__(self, dispatcher: Dispatcher, store: Store, progress: Progress, seed: int) -> None:
        self.dispatcher, self.store, self.seed = dispatcher, store, seed
        self._progress = progress

    def explain(self, model: int, wanted: dict[bytes, Input], target: Label | None) -> None:
        """Fill the store with these inputs' explanations."""
        done = self.store.done("explanation", model)
        kept = self._confirmed_explanations(model, [key for key in wanted if key in done])
        if kept:
            self._progress.tell(f"{len(kept):,} of {len(wanted):,} texts are explained already.")
        keys = {item: key for key, item in wanted.items() if key not in kept}
        # Rows are chosen by the first model's answers, so the second may have hung on one.
        for item in keys.keys() & self.dispatcher.lost[model]:
            fault = Result(None, self.dispatcher.faults[model][item])
            self.store.put("explanation", model, [(keys.pop(item), fault)])
        if not keys:
            return
        self._check_versions(mixing=bool(done))
        inputs, rows, seconds, told = [*keys], 0, 0.0, False

        def batches() -> Iterator[list[Input]]:
            start = 0
            while start < len(inputs):
                # Sizes depend on the clock, which is harmless: each row is explained alone.
                size = min(rows, _TASK_SECONDS * rows / (seconds or 1))
                size = 1 if self.dispatcher.workers.count == 1 else max(1, ceil(size))
                yield inputs[start : (start := start + size)]

        with self._progress.step("Explaining" + " the second model" * model, "texts"):
            self._progress.expect(len(keys))
            for task, finished in self.dispatcher.explain(model, batches(), target):
                own = [keys[item] for item in task.inputs]
                self.store.put("explanation", model, zip(own, finished.results, strict=True))
                rows, seconds = rows + len(own), seconds + finished.seconds
                self._progress.advance(rows)
                if not told and (rows >= min(_TIMED_ROWS, len(keys)) or seconds >= _TIMED_SECONDS):
                    self._progress.tell(self._estimate(len(keys), seconds / rows))
                    told = True
        if self.dispatcher.profiles[model].is_cached:
            self._confirmed_explanations(model, [*keys.values()])

    def score(
        self, model: int, inputs: Sequence[Input], title: str, *, fresh: bool = False
    ) -> tuple[Scores, dict[int, str]]:
        """Where the model fails, the scores are NaN, and the reason stands under that position.

        With `fresh`, no score comes from the store or from the model's cache.
        """
        batches = self._batches(model, inputs)
        answers = self._asked(model, batches, title) if fresh else self._kept(model, batches, title)
        width = len(self.dispatcher.labels(model))
        scores, faults = np.full((len(inputs), width), np.nan), {}
        for at, item in enumerate(inputs):
            if isinstance(answer := answers[item], str):
                faults[at] = answer
            else:
                scores[at] = answer
        return scores, faults

    def _batches(self, model: int, inputs: Sequence[Input]) -> list[list[Input]]:
        """A batch can change the last digits of a score, so batches depend on the inputs alone."""
        distinct = sorted({*inputs}, key=lambda item: (sum(map(len, values_of(item))), item))
        size = _CHEAP_BATCH if self.dispatcher.profiles[model].info.runtime.cheap else _BATCH
        return [distinct[start : start + size] for start in range(0, len(distinct), size)]

    def _asked(
        self, model: int, batches: Sequence[Sequence[Input]], title: str, *, keep: bool = False
    ) -> dict[Input, Prediction]:
        """The model's answers: fresh ones, or with `keep` those that go into the store."""
        answers: dict[Input, Prediction] = {}
        with self._progress.step(title, "texts"):
            self._progress.expect(sum(map(len, batches)))
            for batch, rows in self.dispatcher.score(model, batches, fresh=not keep):
                if keep:
                    fault = next((row for row in rows if isinstance(row, str)), None)
                    self.store.put("scores", model, [(key_of(batch), Result(packed(rows), fault))])
                answers.update(zip(batch, rows, strict=True))
                self._progress.advance(len(answers))
        return answers

    def _kept(self, model: int, batches: list[list[Input]], title: str) -> dict[Input, Prediction]:
        """The answers that the store holds and fresh calls confirm, and new ones for the rest."""
        done, answers = self.store.done("scores", model), dict[Input, Prediction]()
        stored = [batch for batch in batches if key_of(batch) in done]
        for batch in stored:
            answers.update(zip(batch, self.store.scores(model, key_of(batch)), strict=True))
        failing = self._unconfirmed(model, reuse.sampled_scores(stored, answers))
        failing |= self.dispatcher.faults[model].keys()
        missing = [b for b in batches if b[0] not in answers or not failing.isdisjoint(b)]
        answers |= self._asked(model, missing, title, keep=True)
        if self.dispatcher.profiles[model].is_cached:
            self._unconfirmed(model, reuse.sampled_scores(missing, answers))
        return answers

    def _confirmed_explanations(self, model: int, keys: Sequence[bytes]) -> set[bytes]:
        """Those whose input and edits the model still scores as the explanation says."""
        confirmed, labels = set[bytes](), self.dispatcher.labels(model)
        for start in range(0, len(keys), _CHECKED_AT_ONCE):
            claims = {
                key: reuse.sampled_edits(why, labels, at)
                for at, key in enumerate(keys[start : start + _CHECKED_AT_ONCE], start)
                if not isinstance(why := self.store.explanation(model, key), str)
            }
            failing = self._unconfirmed(model, [each for own in claims.values() for each in own])
            confirmed.update(k for k, own in claims.items() if failing.isdisjoint(dict(own)))
        return confirmed

    def _unconfirmed(self, model: int, claims: Sequence[reuse.Claim]) -> set[Input]:
        """The inputs that the model now fails on. It raises where a score has changed."""
        title = "Checking earlier results"
        fresh = self._asked(model, self._batches(model, [item for item, _ in claims]), title)
        reuse.check_agreement(
            self.dispatcher.profiles[model],
            claims,
            fresh,
            lambda inputs: self._asked(model, [[item] for item in inputs], title),
        )
        return {item for item, answer in fresh.items() if isinstance(answer, str)}

    def _check_versions(self, *, mixing: bool) -> None:
        """A finished store opens under any versions. Only adding to it needs the same ones."""
        now = versions_for([profile.info for profile in self.dispatcher.profiles])
        before = self.store.fact("versions") or {}
        if mixing and (difference := differences(before, now)):
            raise changed(f"other versions: {difference}")
        self.store.note(versions=now | before if mixing else before | now)

    def _estimate(self, rows: int, each: float) -> str:
        workers = self.dispatcher.workers.count
        total = each * rows / workers
        advice = "--sample N and --errors-only explain fewer rows"
        if workers == 1 and (os.cpu_count() or 1) > 1:
            advice += ", and --workers N uses more cores"
        return (
            f"{rows:,} texts to explain, at {each:.2g} s each: about {duration(total)} with "
            f"{workers} worker{'s' * (workers > 1)}, and then the experiments."
            + f" {advice}. A job that is stopped resumes where it was."
            * (total > _LONG)
        )
