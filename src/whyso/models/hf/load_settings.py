"""How a model that is given by name is loaded: its revision, its number format and its devices."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from whyso.core.errors import ModelError, SettingError, cause, quote, unknown_choice
from whyso.core.memory import is_out_of_memory
from whyso.models.options import ModelOptions

_DTYPES = ("float32", "bfloat16", "float16", "float64", "auto")
_STRATEGIES = ("auto", "balanced", "balanced_low_0", "sequential")


@dataclass(frozen=True)
class LoadSettings:
    """Checked options, which also tell one loaded model from another in a cache."""

    revision: str | None = None
    dtype: str = "float32"
    device: str | None = None  # None leaves the network where the library has put it.
    device_map: str | tuple[tuple[str, str | int], ...] | None = None

    @classmethod
    def of(cls, name: str, options: ModelOptions) -> "LoadSettings":
        """Check the user's options for this hub name or folder."""
        revision, dtype = options.revision, "float32" if options.dtype is None else options.dtype
        if revision is not None and not (isinstance(revision, str) and revision.strip()):
            raise SettingError(
                f"revision names a branch, a tag or a commit, not {quote(revision)}."
            )
        if revision and Path(name).is_dir():
            raise SettingError(
                f"{quote(name, 200)} is a folder, and only a hub name has revisions. Leave "
                "`revision` out."
            )
        if dtype not in _DTYPES:
            raise unknown_choice("dtype", dtype, _DTYPES)
        if options.device_map is None:
            return cls(revision, dtype, usable_device(options.device))
        if options.device is not None:
            raise SettingError("Both device and device_map say where the model runs. Give one.")
        if find_spec("accelerate") is None:
            raise ModelError("A device_map needs accelerate. Run: pip install accelerate")
        return cls(revision, dtype, device_map=_checked_map(options.device_map))

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments of `from_pretrained` that say how the weights are held."""
        given = self.device_map
        placed = {"device_map": given if isinstance(given, str) else dict(given)} if given else {}
        return {"dtype": "auto" if self.dtype == "auto" else getattr(torch, self.dtype), **placed}

    def error_for(self, name: str, error: Exception) -> ModelError | None:
        """Return the error for a failure to load that other settings may mend, or else None."""
        if is_out_of_memory(error):
            return ModelError(
                f"There is too little memory to load {quote(name, 200)} ({cause(error)}). Load it "
                'with dtype="bfloat16", with device_map="auto" or on another device.'
            )
        if self.device_map and isinstance(error, ValueError):
            return ModelError(
                f"Cannot load {quote(name, 200)} with this device_map ({cause(error)}). It needs a "
                'device for every module. Or give device_map="auto", or leave it out.'
            )
        return None


def usable_device(device: str | None) -> str:
    """Return the device that was asked for, once it is seen to work. By default, a GPU if any."""
    if not device and torch.cuda.is_available():
        device = "cuda"
    device = device or ("mps" if torch.backends.mps.is_available() else "cpu")
    _check_device(device, 'Try "cpu".')
    return device


def _checked_map(given: Any) -> str | tuple[tuple[str, str | int], ...]:
    advice = 'A device_map is "auto", one device, or a device for each module: {"bert": 0, ...}.'
    if isinstance(given, str) and given in _STRATEGIES:
        return given
    by_module = given if isinstance(given, Mapping) else {"": given}
    if not by_module or not all(isinstance(name, str) for name in by_module):
        raise SettingError(f"Cannot use the device_map {quote(given)}. {advice}")
    places = {name: x if type(x) is int else str(x) for name, x in by_module.items()}
    for device in {*places.values()} - {"disk"}:
        _check_device(device, advice)
    return tuple(places.items())


def _check_device(device: str | int, advice: str) -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, TypeError) as error:
        raise SettingError(
            f"Cannot use the device {quote(device)} ({cause(error)}). {advice}"
        ) from error
