"""Checking that a store's results were made with this run's data, settings and models."""

from collections.abc import Mapping, Sequence
from typing import Any

from whyso.jobs.profiles import ModelProfile, as_json, describe_changes, predictions_agree
from whyso.jobs.store import JobStore, mismatch_error
from whyso.jobs.tasks import Prediction


def claim_store(
    store: JobStore,
    profiles: Sequence[ModelProfile],
    predictions: Sequence[Sequence[Prediction]],
    options: Mapping[str, Any],
    data_digest: str,
) -> list[int]:
    """Record what this job is, and return the slot of each of its models.

    `predictions` are each model's on the first inputs, by which a later run recognises it. The
    first model has slot 0. Each other model keeps a slot of its own, so that another can be tried
    at no loss.

    Raises:
        FileError: If the store holds explanations of another job.
    """
    first = profiles[0]
    settings = as_json({"method": first.method, **first.settings, **options})
    models = []
    for profile, answers in zip(profiles, predictions, strict=True):
        model: dict[str, Any] = {"identity": profile.fingerprint, "answers": answers}
        if profile.method != first.method:  # Under "auto", only one may be a glass box.
            model["method"] = profile.method
        models.append(model)
    if change := _job_change(store, data_digest, settings, models[0], first.info.runtime.jitter):
        if store.finished_keys("explanation", 0):
            raise mismatch_error(change)
        store.clear()  # A run that never got going must not stand in the way of its correction.

    jitter = max(profile.info.runtime.jitter for profile in profiles)
    known, slots = store.read_metadata("models") or models[:1], [0]
    for model in models[1:]:
        matches = (at for at in range(1, len(known)) if not _model_change(known[at], model, jitter))
        slots.append(next(matches, len(known)))
        if slots[-1] == len(known):
            known.append(model)
    for slot, profile in zip(slots, profiles, strict=True):
        if revision := profile.fingerprint["revision"]:  # The store may not have known it.
            known[slot]["identity"]["revision"] = revision
    if known != store.read_metadata("models"):
        store.write_metadata(data=data_digest, settings=settings, models=known)
    return slots


def _job_change(
    store: JobStore, digest: str, settings: dict[str, Any], model: dict[str, Any], jitter: float
) -> str:
    """Return in words how this job differs from the store's, or "" where it does not."""
    if not (known := store.read_metadata("models")):
        return ""
    if store.read_metadata("data") != digest:
        return "other data"
    if change := describe_changes(store.read_metadata("settings"), settings):
        return f"other settings: {change}"
    return _model_change(known[0], model, jitter)


def _model_change(before: dict[str, Any], now: dict[str, Any], jitter: float) -> str:
    if before.get("method") != now.get("method"):
        return "another method"
    if change := describe_changes(before["identity"], now["identity"]):
        return f"another model: {change}"
    if not predictions_agree(before["answers"], now["answers"], jitter):
        return "another model, or one that answers at random: its scores differ"
    return ""
