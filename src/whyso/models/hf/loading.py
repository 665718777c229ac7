"""Loading a classifier by hub name or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from whyso.core.errors import ModelError, SettingError, brief, cause


@dataclass(frozen=True)
class Checkpoint:
    """A network and its tokenizer. `missing` is None where someone else loaded them."""

    network: Any
    tokenizer: Any
    missing: tuple[str, ...] | None = None


def load(name: str, device: str | None) -> Checkpoint:
    """Load in float32, onto a GPU where there is one. The latest model is kept for reuse."""
    folder = Path(name)
    # A folder's files may have been saved again since they were last loaded.
    stamps = [file.stat().st_mtime_ns for file in folder.glob("*") if file.is_file()]
    return _load(name, device or _best_device(), tuple(sorted(stamps)))


@lru_cache(maxsize=1)
def _load(name: str, device: str, stamps: tuple[int, ...]) -> Checkpoint:
    quoted = brief(name, 200)
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, TypeError) as error:
        raise SettingError(
            f'Cannot use the device {brief(device)} ({cause(error)}). Try "cpu".'
        ) from error
    try:
        # A head that is missing is filled at random: alike each time, with the user's seed intact.
        with quiet(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            network, report = AutoModelForSequenceClassification.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
            )
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:
        raise ModelError(_why_not(name, error)) from error
    # With its files missing, a tokenizer loads all the same, and knows no words.
    if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
        raise ModelError(
            f"{quoted} has no tokenizer. Save one there with tokenizer.save_pretrained(), "
            "or pass (model, tokenizer)."
        )
    return Checkpoint(network.to(device), tokenizer, tuple(sorted(report["missing_keys"])))


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _why_not(name: str, error: Exception) -> str:
    quoted = brief(name, 200)
    if isinstance(error, OSError) and not Path(name).is_dir():
        return (
            f"The model {quoted} could not be found or downloaded: it is no folder here, and the "
            f"Hugging Face hub did not give it ({cause(error)}). Check the name and your "
            "connection, and log in if it is private."
        )
    return (
        f"Cannot load {quoted} as a text classifier ({cause(error)}). It must be a sequence "
        "classifier saved with save_pretrained(); load any other yourself, and pass a function "
        "or (model, tokenizer)."
    )


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back the library's reports and bars: whyso has its own warnings and progress."""
    logging: Any = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
