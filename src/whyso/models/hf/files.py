"""The files of a checkpoint, in a folder or on the hub."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from transformers.utils.hub import cached_file

from whyso.core.errors import ModelError, cause, quote
from whyso.models.hf.library import loading


def find_file(name: str, file: str, revision: str | None = None) -> Path | None:
    """Return the local path of one of a checkpoint's files, or None where it has no such file."""
    try:
        with loading():
            path = cached_file(name, file, revision=revision)
    except (OSError, HFValidationError):
        return None
    return Path(path) if path else None


def read_json(name: str, file: str, revision: str | None = None) -> Any:
    """Return the content of one of a checkpoint's files, or None where it has no such file."""
    path = find_file(name, file, revision)
    try:
        return path and json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(
            f"The file {file} of {quote(name, 200)} is damaged ({cause(error)}). Save the model "
            "again."
        ) from error


def revision_of(name: str, revision: str | None = None) -> str | None:
    """Return the commit that a hub name was just loaded at, as the local cache shows it."""
    if Path(name).is_dir():
        return None
    for file in ("config.json", "modules.json", "adapter_config.json"):
        if isinstance(path := try_to_load_from_cache(name, file, revision=revision), str):
            return Path(path).parent.name
    return None


def save_times(name: str) -> tuple[int, ...]:
    """Return when each file of a folder was saved. A hub name has none."""
    files = (*Path(name).glob("*"), *Path(name).glob("[0-9]*_*/*"))  # As in 1_Pooling.
    return tuple(sorted(file.stat().st_mtime_ns for file in files if file.is_file()))
