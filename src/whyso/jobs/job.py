"""Predicting and explaining through the store, so that nothing is lost or done twice."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from whyso.core.explanation import Explanation
from whyso.core.progress import Progress
from whyso.core.types import Input, Label, Scores
from whyso.jobs import verification
from whyso.jobs.dispatch import Dispatcher
from whyso.jobs.profiles import describe_changes
from whyso.jobs.store import JobStore, StoredResult, content_key, encode, mismatch_error
from whyso.jobs.tasks import Prediction
from whyso.jobs.timeouts import text_length

_BATCH_SIZE = 128
_CHEAP_BATCH_SIZE = 1_024
_TASK_SECONDS = 0.25  # Enough to repay sending a task, and little to lose.
_TIMED_INPUTS = 20  # The speed is reported after so many explanations,
_TIMED_SECONDS = 2  # or after so long.
_VERIFIED_AT_ONCE = 2_000  # Explanations.


@dataclass(frozen=True)
class ResumableJob:
    """One model's predictions and explanations: from the store where it has them, or else new.

    Attributes:
        slot: The number under which the store keeps this model's results.
        versions: The versions of the libraries in this run.
    """

    dispatcher: Dispatcher
    store: JobStore
    slot: int
    versions: dict[str, str]
    progress: Progress

    def predict(self, inputs: Sequence[Input], title: str, *, fresh: bool = False) -> Scores:
        """Return a row of scores for each input: NaN for those in `dispatcher.failures`.

        With `fresh`, no score comes from the store or from the model's cache.
        """
        batches = self._batches(inputs)
        predictions = self._request(batches, title) if fresh else self._resume(batches, title)
        scores = np.full((len(inputs), len(self.dispatcher.labels)), np.nan)
        for at, item in enumerate(inputs):
            if not isinstance(predictions[item], str):
                scores[at] = predictions[item]
        return scores

    def explain(
        self,
        inputs: Iterable[Input],
        target: Label | None,
        title: str,
        on_timed: Callable[[int, float], None],
    ) -> None:
        """Fill the store with the explanations of some inputs. `explanation` reads them.

        `on_timed` is called once, with the number to explain and the seconds that each takes.
        """
        keys = {item: content_key(item) for item in inputs}
        finished = self.store.finished_keys("explanation", self.slot)
        reused = self._verify_explanations([item for item in keys if keys[item] in finished])
        if reused:
            self.progress.tell(f"{len(reused):,} of {len(keys):,} texts are explained already.")
        # Inputs may be chosen by another model's answers, so this one may have hung on some.
        fatal = (keys.keys() - reused) & self.dispatcher.fatal_inputs
        self._store_explanations((item, self.dispatcher.failures[item]) for item in fatal)
        waiting = [item for item in keys if item not in reused and item not in fatal]
        if not waiting:
            return
        self._check_versions(has_results=bool(finished))
        with self.progress.step(title, "texts"):
            self._explain_anew(waiting, target, on_timed)
        if self.dispatcher.profile.is_cached:
            self._verify_explanations(waiting)

    def explanation(self, item: Input) -> Explanation | str:
        """Return the stored explanation of an input, or the message of its failure."""
        key = content_key(item)
        why: Explanation | str = self.store.get("explanation", self.slot, key, Explanation)
        return why

    def _explain_anew(
        self, inputs: list[Input], target: Label | None, on_timed: Callable[[int, float], None]
    ) -> None:
        done, seconds, is_timed = 0, 0.0, False

        def batches() -> Iterator[list[Input]]:
            start = 0
            while start < len(inputs):
                # Sizes depend on the clock, which is harmless: each input is explained alone.
                size = max(1, ceil(min(done, _TASK_SECONDS * done / (seconds or 1))))
                size = 1 if self.dispatcher.pool.size() == 1 else size
                yield inputs[start : start + size]
                start += size

        self.progress.expect(len(inputs))
        for task, result in self.dispatcher.explain(batches(), target):
            self._store_explanations(zip(task.inputs, result.values, strict=True))
            done += len(task.inputs)
            seconds += result.seconds
            self.progress.advance(done)
            is_enough = done >= min(_TIMED_INPUTS, len(inputs)) or seconds >= _TIMED_SECONDS
            if is_enough and not is_timed:
                on_timed(len(inputs), seconds / done)
                is_timed = True

    def _store_explanations(self, values: Iterable[tuple[Input, bytes | str]]) -> None:
        results = (
            StoredResult(content_key(item), None, value)
            if isinstance(value, str)
            else StoredResult(content_key(item), value)
            for item, value in values
        )
        self.store.put("explanation", self.slot, results)

    def _batches(self, inputs: Iterable[Input]) -> list[list[Input]]:
        """Batch inputs by their content alone, since a batch can change a score's last digits."""
        distinct = sorted(set(inputs), key=lambda item: (text_length(item), item))
        size = _CHEAP_BATCH_SIZE if self.dispatcher.profile.info.runtime.cheap else _BATCH_SIZE
        return [distinct[start : start + size] for start in range(0, len(distinct), size)]

    def _request(
        self, batches: list[list[Input]], title: str, *, store: bool = False
    ) -> dict[Input, Prediction]:
        """Ask the model: past its cache, or else for predictions that go into the store."""
        predictions: dict[Input, Prediction] = {}
        with self.progress.step(title, "texts"):
            self.progress.expect(sum(map(len, batches)))
            for batch, values in self.dispatcher.predict(batches, fresh=not store):
                if store:
                    failure = next((value for value in values if isinstance(value, str)), None)
                    result = StoredResult(content_key(batch), encode(values), failure)
                    self.store.put("scores", self.slot, [result])
                predictions.update(zip(batch, values, strict=True))
                self.progress.advance(len(predictions))
        return predictions

    def _resume(self, batches: list[list[Input]], title: str) -> dict[Input, Prediction]:
        """Return the stored predictions that fresh calls confirm, and new ones for the rest."""
        finished = self.store.finished_keys("scores", self.slot)
        stored = [batch for batch in batches if content_key(batch) in finished]
        predictions: dict[Input, Prediction] = {}
        for batch in stored:
            values = self.store.get("scores", self.slot, content_key(batch), list)
            predictions.update(zip(batch, values, strict=True))
        failing = self._verify(verification.sample_predictions(stored, predictions))
        failing |= self.dispatcher.failures.keys()
        missing = [b for b in batches if b[0] not in predictions or not failing.isdisjoint(b)]
        predictions |= self._request(missing, title, store=True)
        if self.dispatcher.profile.is_cached:
            self._verify(verification.sample_predictions(missing, predictions))
        return predictions

    def _verify_explanations(self, inputs: Sequence[Input]) -> set[Input]:
        """Return the inputs whose stored explanations hold scores that the model still gives."""
        verified = set[Input]()
        for start in range(0, len(inputs), _VERIFIED_AT_ONCE):
            samples = {
                item: verification.sample_explanation(why, self.dispatcher.labels, position)
                for position, item in enumerate(inputs[start : start + _VERIFIED_AT_ONCE], start)
                if not isinstance(why := self.explanation(item), str)
            }
            failing = self._verify([pair for sample in samples.values() for pair in sample])
            verified.update(x for x, sample in samples.items() if failing.isdisjoint(dict(sample)))
        return verified

    def _verify(self, earlier: verification.EarlierScores) -> set[Input]:
        """Raise if a score has changed, and return the inputs that the model now fails on."""
        title = "Checking earlier results"
        fresh = self._request(self._batches(item for item, _ in earlier), title)
        verification.check_agreement(
            self.dispatcher.profile,
            earlier,
            fresh,
            lambda inputs: self._request([[item] for item in inputs], title),
        )
        return {item for item, prediction in fresh.items() if isinstance(prediction, str)}

    def _check_versions(self, *, has_results: bool) -> None:
        """Refuse to add to explanations of other versions. A finished store opens under any."""
        before = self.store.read_metadata("versions") or {}
        if has_results and (change := describe_changes(before, self.versions)):
            raise mismatch_error(f"other versions: {change}")
        merged = self.versions | before if has_results else before | self.versions
        self.store.write_metadata(versions=merged)
