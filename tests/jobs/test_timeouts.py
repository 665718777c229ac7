"""The default time limits."""

from types import SimpleNamespace

from whyso.jobs.dispatch import default_timeout
from whyso.jobs.hosts import Calibration
from whyso.jobs.tasks import ExplainTask, PredictTask, TaskResult


def calibration(inputs, seconds):
    profile = SimpleNamespace(info=SimpleNamespace(batch_size=64))
    return Calibration(profile, PredictTask(0, inputs), TaskResult([], seconds))


def test_the_default_timeout_follows_the_models_speed_and_the_texts_length():
    task = ExplainTask(0, ["a" * 50])
    assert default_timeout(calibration(["a" * 10, "a" * 20], 6), task) == 10 * 3 * 64 * 5
    assert default_timeout(calibration(["a"], 1e-5), task) == 60
