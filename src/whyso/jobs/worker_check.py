"""The check that a new worker process holds the same models as the first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from whyso.api.sources import origin_of
from whyso.core.errors import ModelError
from whyso.jobs.profiles import (
    ModelProfile,
    describe_changes,
    fingerprint_of,
    library_versions,
    predictions_agree,
)
from whyso.jobs.tasks import Explainers, Heartbeat, Prediction, PredictTask


class Calibration(NamedTuple):
    """A model, the first task that it answered whole, and its answers."""

    profile: ModelProfile
    task: PredictTask
    predictions: list[Prediction]


@dataclass(frozen=True)
class WorkerCheck:
    """The library versions, the models and the answers that a worker must have."""

    calibrations: Sequence[Calibration]
    versions: dict[str, str]

    @property
    def timeout(self) -> float | None:
        """The seconds between heartbeats: ten times what the very first calls were allowed."""
        timeouts = [each.task.timeout for each in self.calibrations]
        return None if None in timeouts else 10 * max(filter(None, timeouts))

    def run(self, explainers: Explainers, heartbeat: Heartbeat) -> None:
        """Raise a `ModelError` if this process would give other results."""
        models = [explainer.model for explainer in explainers]
        changes = [describe_changes(self.versions, library_versions(m.info for m in models))]
        for model, (profile, task, before) in zip(models, self.calibrations, strict=True):
            if origin_of(model):
                changes.append(describe_changes(profile.fingerprint, fingerprint_of(model)))
            now = task.run(explainers, heartbeat).values
            if not predictions_agree(before, now, profile.info.runtime.jitter):
                changes.append("the model's scores differ")
        if change := next(filter(None, changes), None):
            raise ModelError(
                f"A worker would give other results than this machine: {change}. Give every worker "
                "the same model and libraries, and turn off any randomness in the model."
            )
