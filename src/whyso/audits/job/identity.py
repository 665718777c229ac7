"""Telling whether a model, the data and the settings are those that results were made with."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from whyso.api.sources import origin_of
from whyso.audits.job.store import OWN_FILES, Store, changed
from whyso.core.errors import FileError, quote
from whyso.core.model import Model, ModelInfo
from whyso.core.version import versions_of

_OF_A_MODEL = (".json", ".safetensors", ".bin", ".txt", ".model")


@dataclass(frozen=True)
class Profile:
    """What an audit knows of a model that may be loaded in another process."""

    info: ModelInfo
    method: str
    settings: Mapping[str, Any]  # The method's.
    identity: dict[str, Any]
    may_truncate: bool
    is_cached: bool
    cache: Path | None


def identity_of(model: Model) -> dict[str, Any]:
    """What it declares, and a digest of the files that it was loaded from."""
    info, origin = model.info, origin_of(model)
    declared = {
        "labels": info.labels,
        "task": info.task,
        "revision": info.provenance.revision,
        "precision": info.runtime.precision,
        "hypothesis_template": info.provenance.hypothesis_template,
        "threshold": info.threshold,
        "template": info.provenance.template,
        "windows": info.provenance.windows,
    }
    return _plain(declared | {"file": origin and origin.path and _digest(origin.path)})


def versions_for(infos: Sequence[ModelInfo]) -> dict[str, str]:
    """Of all that the results depend on."""
    found = versions_of((*(name for info in infos for name in info.provenance.libraries), "scipy"))
    return found | {"python": found["python"].rpartition(".")[0]}


def answers_agree(one: Sequence[Any], other: Sequence[Any], jitter: float = 0) -> bool:
    """Up to rounding, on the inputs that got scores both times."""
    pairs = [(a, b) for a, b in zip(one, other, strict=False) if list is type(a) is type(b)]
    if not pairs or any(len(a) != len(b) for a, b in pairs):
        return False
    before, now = np.array(pairs).swapaxes(0, 1)
    return bool(np.allclose(now, before, rtol=1e-4, atol=jitter + 1e-5 * np.abs(before).max()))


def claim(
    store: Store,
    profiles: Sequence[Profile],
    options: Mapping[str, Any],
    data: str,
    answers: Sequence[Sequence[Any]],
) -> None:
    """Record what this job is, or refuse a store that holds another's results."""
    first = profiles[0]
    settings = _plain({"method": first.method, **first.settings, **options})
    models: list[dict[str, Any]] = [
        {"identity": profile.identity, "answers": own}
        # Under "auto", only one of two models may be a glass box.
        | ({} if profile.method == first.method else {"method": profile.method})
        for profile, own in zip(profiles, answers, strict=True)
    ]
    jitter = max(profile.info.runtime.jitter for profile in profiles)
    conflict = _conflict(store, data, settings, models[0], first.info.runtime.jitter)
    if conflict and store.done("explanation", 0):
        raise changed(conflict)
    if conflict:
        store.clear()  # A run that never got going must not stand in the way of its correction.
    known = store.fact("models") or models[:1]
    for now in models[1:]:
        # Each second model keeps its own results, so another can be tried at no loss.
        same = [
            at
            for at, before in enumerate(known)
            if at and before.get("method") == now.get("method") and not _unlike(before, now, jitter)
        ]
        store.slots.append(same[0] if same else len(known))
        known += [now] * (not same)
    if known != store.fact("models"):
        store.note(data=data, settings=settings, models=known)


def _conflict(
    store: Store, data: str, settings: dict[str, Any], model: dict[str, Any], jitter: float
) -> str:
    if not (known := store.fact("models")):
        return ""
    if store.fact("data") != data:
        return "other data"
    if difference := differences(store.fact("settings"), settings):
        return f"other settings: {difference}"
    return _unlike(known[0], model, jitter)


def _unlike(before: dict[str, Any], now: dict[str, Any], jitter: float) -> str:
    if difference := differences(before["identity"], now["identity"]):
        return f"another model: {difference}"
    if not answers_agree(before["answers"], now["answers"], jitter):
        return "another model, or one that answers at random: its scores differ"
    return ""


def ask(store: Store, questions: Mapping[str, object]) -> str:
    """Record what is asked of the results, and name what differs from the last time."""
    before = store.fact("asked") or questions
    store.note(asked=questions)
    return ", ".join(name for name, value in questions.items() if before.get(name) != value)


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """In words. Empty where there are none."""
    return "; ".join(
        f"its {name} has changed"
        if name == "file"
        else f"{name} was {quote(before[name])} and is {quote(now[name])}"
        for name in now
        if name in before and before[name] != now[name]
    )


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    return {**json.loads(json.dumps(values))}


def model_files(path: Path) -> list[Path]:
    """The files that a model is loaded from. Its folder may be an audit's too."""
    if not path.is_dir():
        return [path]
    own = (p for p in path.glob("*") if p.suffix in _OF_A_MODEL and p.name not in OWN_FILES)
    return sorted(filter(Path.is_file, own))


def _digest(path: Path) -> str:
    whole = hashlib.sha256()
    try:
        for each in model_files(path):
            with each.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise FileError(f"Cannot read {quote(str(path), 200)}: {error.strerror}.") from None
    return whole.hexdigest()
