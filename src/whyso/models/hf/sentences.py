"""Checkpoints and objects of the sentence-transformers library, which that library runs."""

import copy
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.errors import HFValidationError
from transformers import PreTrainedTokenizerBase
from transformers.utils.hub import cached_file

from whyso.core.errors import ModelError, cause, quote, require
from whyso.core.model import ModelInfo, Provenance
from whyso.core.types import Span
from whyso.models.hf import health
from whyso.models.hf.encoding import Encoder, Texts, searched_windows, settings_kept
from whyso.models.hf.library import BUILDING, building, quiet
from whyso.models.hf.loading import Checkpoint, config_of, fetch, file_stamps, usable_device
from whyso.models.torch.running import resting

_KINDS = ("SentenceTransformer", "SparseEncoder", "CrossEncoder")
_LEGACY_ACTIVATION = "sbert_ce_default_activation_function"


class SentenceModel:
    """An embedder or a cross-encoder of that library, and how it reads a text."""

    def __init__(self, model: Any) -> None:
        self.model, self.network = model, model.transformers_model
        self.tokenizer = tokenizer = getattr(model, "tokenizer", None)
        self.encoder: Encoder | None = None
        if self.network is not None and isinstance(tokenizer, PreTrainedTokenizerBase):
            self.encoder = Encoder(tokenizer, self.network, {})

    def info(self, name: str | None, **more: Any) -> ModelInfo:
        """What it declares. `name` is the one that it was loaded by."""
        model, config = self.model, getattr(self.network, "config", None)
        return ModelInfo(
            name=name or getattr(config, "name_or_path", "") or type(model).__name__,
            runtime=health.runtime_of(model),
            provenance=Provenance(
                revision=getattr(config, "_commit_hash", None),
                libraries=("torch", "transformers", "sentence-transformers"),
            ),
            takes="text",
            mask_token=getattr(self.tokenizer, "mask_token", None) or "_",
            **more,
        )

    @contextmanager
    def running(self) -> Iterator[None]:
        """For calls to the model. Afterwards, it and its tokenizer are as they were found."""
        with resting(self.model, gradients=False), settings_kept(self.tokenizer), quiet():
            yield

    def windows(self, texts: Texts) -> dict[int, Span]:
        """For each text that the limit cuts short, the span that is read, beside any prompt."""
        if self.encoder is None:
            return {}
        prompt = self.model.prompts.get(self.model.default_prompt_name)

        def ids(own: Texts) -> Sequence[int]:
            made = self.model.preprocess([own if own[1:] else own[0]], prompt=prompt)
            return [*made["input_ids"][0].tolist()]

        with self.running():
            if len(ids(texts)) < len(ids(tuple(f"{text} a" for text in texts))):
                return {}  # There is room for more.
            return searched_windows(ids, texts, cuts_left=self.encoder.cuts_left)


def saved_kind(name: str) -> str | None:
    """The class of that library which a checkpoint was saved from, if any."""
    return _saved_kind(name, file_stamps(name))


def came_from_embedder(network: Any) -> bool:
    """Whether a network that the user loaded is the first module of such a checkpoint."""
    name = network.name_or_path
    has_modules = bool(name) and _json(name, "modules.json") is not None
    return has_modules and saved_kind(name) == "SentenceTransformer"


def named_activation(config: Any) -> str | None:
    """The path of the activation that a cross-encoder's configuration names."""
    named = getattr(config, "sentence_transformers", {}).get("activation_fn")
    return named or getattr(config, _LEGACY_ACTIVATION, None)


def is_setfit(name: str) -> bool:
    """Told from the names of its files. The head, a pickle, is never opened."""
    return Path(name, "model_head.pkl").is_file() or _json(name, "config_setfit.json") is not None


def load(name: str, device: str | None) -> Any:
    """Load in float32, onto a GPU where there is one. The latest model is kept for reuse."""
    with BUILDING:
        return _kept(name, usable_device(device), file_stamps(name))


def around(checkpoint: Checkpoint) -> Any:
    """The user's network and tokenizer, inside the other modules of their checkpoint."""
    network = checkpoint.network
    model = _load(network.name_or_path, "cpu", ()).to(network.device, network.dtype)
    limit = model.max_seq_length
    model[0].model, model[0].processor = network, copy.deepcopy(checkpoint.preprocessor)
    model.max_seq_length = min(limit, model.max_seq_length)
    return model


@lru_cache(maxsize=8)
def _saved_kind(name: str, stamps: tuple[int, ...]) -> str | None:
    settings = _json(name, "config_sentence_transformers.json")
    if isinstance(settings, dict) and "model_type" in settings:
        return str(settings["model_type"])
    if _json(name, "modules.json") is not None:
        return "SentenceTransformer"
    return "CrossEncoder" if named_activation(config_of(name)) else None


def _json(name: str, file: str) -> Any:
    try:
        with quiet():
            return json.loads(Path(str(cached_file(name, file))).read_bytes())
    except (OSError, HFValidationError):
        return None
    except ValueError as error:
        raise ModelError(
            f"The file {file} of {quote(name, 200)} is damaged ({cause(error)}). Save the model "
            "again."
        ) from error


def _load(name: str, device: str, stamps: tuple[int, ...]) -> Any:
    if (kind := saved_kind(name)) not in _KINDS:
        raise ModelError(
            f"{quote(name, 200)} is a {quote(kind)} of sentence-transformers, which whyso does not "
            "run. Load it yourself, and pass a function that scores pairs of texts."
        )
    require("hf", "A sentence-transformers checkpoint", "sentence_transformers")
    import sentence_transformers

    try:
        with building(seed=0):
            model = getattr(sentence_transformers, kind)(
                name,
                device=device,
                trust_remote_code=False,
                local_files_only=Path(name).is_dir(),  # Or it would ask the hub about a folder.
                model_kwargs={"dtype": torch.float32},
            )
    except Exception as error:
        raise ModelError(
            f"sentence-transformers cannot load {quote(name, 200)} ({cause(error)}). If it needs "
            "code of its own, load it yourself and pass the object."
        ) from error
    network = model.transformers_model
    if network is not None and _json(name, "config.json") is not None:
        # The library fills missing weights at random, and does not tell which they are.
        again = Checkpoint(*fetch(name, type(network), "a transformer"))
        health.refuse_missing(again, None if kind == "CrossEncoder" else again.network)
    return model


_kept = lru_cache(maxsize=1)(_load)
