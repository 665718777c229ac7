"""PEFT adapters: finding their base model, and putting the two together."""

import copy
import shutil
import tempfile
import weakref
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from whyso.core.errors import ModelError, quote
from whyso.models.hf.checkpoint import Head
from whyso.models.hf.files import find_file, read_json
from whyso.models.hf.load_settings import LoadSettings
from whyso.models.hf.placement import device_of, is_offloaded

_HEAD_OF_TASK: dict[str, Head] = {
    "SEQ_CLS": "classifier",
    "TOKEN_CLS": "tagger",
    "QUESTION_ANS": "question-answering",
    "CAUSAL_LM": "language-model",
    "SEQ_2_SEQ_LM": "language-model",
    "FEATURE_EXTRACTION": "none",
}
_WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")
_TRIAL_LABELS = 1_009  # A size that no layer has, unless it gives one output for each label.


@dataclass(frozen=True)
class Adapter:
    """A saved adapter, and the checkpoint that it changes."""

    name: str
    revision: str | None
    base: str
    base_revision: str | None
    head: Head | None  # None where it names no task.
    base_class: str | None  # That of the network which it was trained on, where it names no task.

    @classmethod
    def find(cls, name: str, revision: str | None) -> "Adapter | None":
        """Return the adapter of a hub name or a folder, or None where that holds a whole model."""
        settings = read_json(name, "adapter_config.json", revision)
        if settings is None:
            return None
        if find_spec("peft") is None:
            raise ModelError(f"{quote(name, 200)} holds an adapter, which needs: pip install peft")
        if any(any(Path(name).glob(pattern)) for pattern in _WEIGHT_FILES):
            return None  # transformers loads those weights together with the adapter.
        base = settings.get("base_model_name_or_path") if isinstance(settings, dict) else None
        if not (isinstance(base, str) and base) or base == name:
            raise ModelError(
                f"The adapter {quote(name, 200)} does not name its base model. Set "
                "base_model_name_or_path in its adapter_config.json, or load the two yourself and "
                "pass (model, tokenizer)."
            )
        head = _HEAD_OF_TASK.get(settings.get("task_type"))
        base_class = (settings.get("auto_mapping") or {}).get("base_model_class")
        return cls(name, revision, base, settings.get("revision"), head, base_class)

    def source_of(self, file: str) -> tuple[str, str | None]:
        """Return the name and revision to take a file from: the adapter's, or else its base's."""
        is_own = find_file(self.name, file, self.revision)
        return (self.name, self.revision) if is_own else (self.base, self.base_revision)

    def load(self, model_class: Any, config: Any, settings: LoadSettings) -> tuple[Any, set[str]]:
        """Return the base with this adapter on it, and the weights that neither of them holds."""
        import peft

        saved = peft.load_peft_weights(self.name, device="cpu", revision=self.revision)
        shapes = _shapes_in_base(saved)
        config = _with_saved_head(model_class, config, shapes)
        base, missing = self._load_base(model_class, config, settings)
        device_map = base.hf_device_map if is_offloaded(base) else None
        if device_map:
            # PEFT would offload anew, and may then write over the base's own files.
            base, _ = self._load_base(model_class, config, replace(settings, device_map=None))
        _resize_embeddings(base, shapes)
        network = peft.PeftModel.from_pretrained(
            base,
            self.name,
            revision=self.revision,
            torch_device="cpu",
            strict_adapter_check="error",
        )
        if device_map:
            _offload(network, device_map)
        return network, missing - shapes.keys()

    def _load_base(
        self, model_class: Any, config: Any, settings: LoadSettings
    ) -> tuple[Any, set[str]]:
        base, report = model_class.from_pretrained(
            self.base,
            config=config,
            revision=self.base_revision,
            ignore_mismatched_sizes=True,  # Its head may be for other labels than the adapter's.
            output_loading_info=True,
            trust_remote_code=False,
            **settings.arguments,
        )
        return base, {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}


def _shapes_in_base(saved: dict[str, Any]) -> dict[str, Any]:
    """Return the shapes of an adapter's weights, by the names that they would have in the base."""
    prefix = "base_model." if "prompt_embeddings" in saved else "base_model.model."
    return {
        key.removeprefix(prefix).replace(".base_layer.", "."): weight.shape
        for key, weight in saved.items()
    }


def _with_saved_head(model_class: Any, config: Any, shapes: dict[str, Any]) -> Any:
    """Return the configuration with as many labels as the adapter's head has. No file tells."""
    trial, config = copy.deepcopy(config), copy.deepcopy(config)
    trial.num_labels = _TRIAL_LABELS
    with torch.device("meta"):
        empty = model_class.from_config(trial, trust_remote_code=False)
    for key, weight in empty.named_parameters():
        if key in shapes and len(weight) == _TRIAL_LABELS != shapes[key][0]:
            config.num_labels = shapes[key][0]
    return config


def _resize_embeddings(base: Any, shapes: dict[str, Any]) -> None:
    """Make room for the tokens that were added for the adapter, which holds their embeddings."""
    table = getattr(base.get_input_embeddings(), "weight", None)
    for key, weight in [*base.named_parameters()]:
        if weight is table and key in shapes and shapes[key] != base.get_parameter(key).shape:
            base.resize_token_embeddings(shapes[key][0], mean_resizing=False)


def _offload(network: Any, device_map: dict[str, Any]) -> None:
    """Spread an adapted network over devices. Its parts on disk go in a temporary folder."""
    from accelerate import dispatch_model
    from accelerate.hooks import remove_hook_from_module

    base, folder = network.get_base_model(), tempfile.mkdtemp(prefix="whyso-")
    weakref.finalize(base, shutil.rmtree, folder, ignore_errors=True)
    dispatch_model(base, device_map, offload_dir=folder)
    if network.active_peft_config.is_prompt_learning:
        # PEFT puts its own tensors where the word embeddings are, so those must stay loaded.
        remove_hook_from_module(base.get_input_embeddings()).to(device_of(base))
        network.prompt_encoder.to(device_of(base))
