"""Loading the models of sentence-transformers, and scoring with its cross-encoders."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, cause, quote, require
from whyso.core.model import Coverage, Model, ModelOutput
from whyso.core.types import FieldName, Input, Span
from whyso.models.fields import field_order, texts_of
from whyso.models.hf.checkpoint import Checkpoint, find_head
from whyso.models.hf.encoding import InputEncoder, Texts, build_coverage, preserving_settings
from whyso.models.hf.factory import TRIAL_TEXTS, make_classifier, make_cross_encoder, scores_agree
from whyso.models.hf.files import read_json, revision_of
from whyso.models.hf.info import label_names, named_activation, network_info
from whyso.models.hf.library import quiet, seeded
from whyso.models.hf.load_settings import LoadSettings
from whyso.models.hf.loading import find_adapter, keep_latest, load_config, load_pretrained
from whyso.models.hf.placement import device_of
from whyso.models.options import ModelOptions
from whyso.models.torch.running import as_floats, eval_mode

_CLASSES = ("SentenceTransformer", "SparseEncoder", "CrossEncoder")


class SentenceModel:
    """The base of the models that sentence-transformers runs.

    `whole.network` is that library's object, and `name` is what it was loaded by.
    """

    def __init__(self, whole: Checkpoint, name: str | None) -> None:
        model = self._model = whole.network
        network, tokenizer = model.transformers_model, getattr(model, "tokenizer", None)
        self._tokenizer = tokenizer
        self.source = model if network is None else network
        reads_text = Checkpoint(network, tokenizer).reads_text
        self._encoder = InputEncoder(tokenizer, network) if reads_text else None
        saved_name = getattr(getattr(network, "config", None), "name_or_path", "")
        self.info = network_info(
            whole,
            name or saved_name or type(model).__name__,
            libraries=("sentence-transformers",),
            takes="text",
            mask_token=getattr(tokenizer, "mask_token", None) or "_",
        )

    def token_spans(self, text: str) -> list[Span] | None:
        """Return the span of each token in a text, or None where the tokenizer cannot tell."""
        return self._encoder.token_spans(text) if self._encoder else None

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Leave the model and its tokenizer as they were found, after a block that calls it."""
        with eval_mode(self._model), preserving_settings(self._tokenizer), quiet():
            yield

    def _prompt_name(self, field: FieldName) -> str | None:
        """Return the name of the prompt that goes before a field."""
        name: str | None = self._model.default_prompt_name
        return name

    def _read_spans(self, texts: Texts, names: Sequence[FieldName]) -> dict[FieldName, Span]:
        """Return the span that is read, beside any prompt, of each text that is truncated."""
        if self._encoder is None:
            return {}
        prompt = self._model.prompts.get(self._prompt_name(names[0]))

        def ids_of(parts: Texts) -> Sequence[int]:
            made = self._model.preprocess([parts if parts[1:] else parts[0]], prompt=prompt)
            return [*made["input_ids"][0].tolist()]

        with self._running():
            if len(ids_of(texts)) < len(ids_of(tuple(f"{text} a" for text in texts))):
                return {}  # There is room for more.
            return self._encoder.search_read_spans(texts, names, ids_of)


@keep_latest(8)
def saved_class(name: str, revision: str | None = None) -> str | None:
    """Return the class of sentence-transformers that a checkpoint was saved from, if any."""
    settings = read_json(name, "config_sentence_transformers.json", revision)
    if isinstance(settings, dict) and "model_type" in settings:
        return str(settings["model_type"])
    if read_json(name, "modules.json", revision) is not None:
        return "SentenceTransformer"
    is_whole = find_adapter(name, revision) is None  # An adapter's base may be a cross-encoder.
    return "CrossEncoder" if is_whole and named_activation(load_config(name, revision)) else None


def came_from_embedder(network: Any) -> bool:
    """Tell whether a network that the user loaded is the first module of a saved embedder."""
    name = network.name_or_path
    has_modules = bool(name) and read_json(name, "modules.json") is not None
    return has_modules and saved_class(name) == "SentenceTransformer"


@keep_latest(1)
def load(name: str, settings: LoadSettings) -> Checkpoint:
    """Load a checkpoint with sentence-transformers. The latest one is kept for reuse."""
    return Checkpoint(_load_anew(name, settings), revision=revision_of(name, settings.revision))


def rebuild_embedder(checkpoint: Checkpoint) -> Any:
    """Put the user's network and tokenizer inside the other modules of their saved embedder."""
    network = checkpoint.network
    model = _load_anew(network.name_or_path, LoadSettings(device="cpu")).to(
        device_of(network), network.dtype
    )
    limit = model.max_seq_length
    model[0].model, model[0].processor = network, copy.deepcopy(checkpoint.preprocessor)
    model.clear_placement_cache()  # The user's network may be spread over devices.
    model.max_seq_length = min(limit, model.max_seq_length)
    return model


def _load_anew(name: str, settings: LoadSettings) -> Any:
    if (class_name := saved_class(name, settings.revision)) not in _CLASSES:
        raise ModelError(
            f"{quote(name, 200)} is a {quote(class_name)} of sentence-transformers, which whyso "
            "does not run. Load it yourself, and pass a function that scores pairs of texts."
        )
    require("hf", "A sentence-transformers checkpoint", "sentence_transformers")
    import sentence_transformers

    try:
        with seeded():
            model = getattr(sentence_transformers, class_name)(
                name,
                device=settings.device,
                revision=settings.revision,
                trust_remote_code=False,
                local_files_only=Path(name).is_dir(),  # Or it would ask the hub about a folder.
                model_kwargs=settings.arguments,
            )
    except Exception as error:
        raise settings.error_for(name, error) or ModelError(
            f"sentence-transformers cannot load {quote(name, 200)} ({cause(error)}). If it needs "
            "code of its own, load it yourself and pass the object."
        ) from error
    network = model.transformers_model
    if network is not None and read_json(name, "config.json", settings.revision) is not None:
        # The library fills missing weights at random, and does not tell which they are.
        again = load_pretrained(
            name, type(network), "a transformer", replace(settings, device=None)
        )
        again.refuse_missing(None if class_name == "CrossEncoder" else again.network)
    return model


class CrossEncoderModel(SentenceModel):
    """A cross-encoder whose own `predict` is called for every input."""

    def __init__(self, whole: Checkpoint, options: ModelOptions, name: str | None) -> None:
        options.refuse(
            "only sentence-transformers can run",
            "task hypothesis_template template max_tokens windows",
        )
        super().__init__(whole, name)
        model = whole.network
        indices, names = tuple(range(model.num_labels)), label_names(model.config)
        info = replace(
            self.info,
            labels=names if len(names) == len(indices) else indices,
            label_ids=indices if len(indices) > 1 else None,
        )
        if type(model.activation_fn) is torch.nn.Sigmoid:
            info = replace(info, task="multi-label", output="probability")
        elif len(indices) == 1:
            info = replace(info, task="regression", output="score")
        # Any other activation may or may not give probabilities, so its answers decide.
        self.info = options.apply_to(info)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        pairs = [[*map(str, texts_of(item))] for item in inputs]
        with self._running():
            scores = self._model.predict(pairs, convert_to_tensor=True, show_progress_bar=False)
        return ModelOutput(as_floats(scores).reshape(len(pairs), -1))

    def coverage(self, document: Document) -> Coverage:
        names = field_order(document)
        if len(names) != 2 or document.form == "chat":
            raise InputError("A cross-encoder scores two texts. Give a pair.")
        read_spans = self._read_spans(texts_of(document.input), names)
        coverage = build_coverage(self._model, self._encoder, document, read_spans)
        return replace(coverage, token_limit=self._model.max_seq_length)


def from_cross_encoder(whole: Checkpoint, options: ModelOptions, name: str | None = None) -> Model:
    """Return a plain classifier where that gives the same scores, and else a `CrossEncoderModel`.

    A plain classifier is faster, and its attention and gradients can be read.
    """
    model = whole.network
    tokenizer = getattr(model, "tokenizer", None)
    checkpoint = Checkpoint(model.transformers_model, tokenizer, revision=whole.revision)
    # The library's own class around a classifier, with no setting of note.
    if (
        type(model).__module__.startswith("sentence_transformers.")
        and len(model) == 1
        and checkpoint.reads_text
        and find_head(checkpoint.network) == "classifier"
        and type(model.activation_fn) in (torch.nn.Identity, torch.nn.Sigmoid)
        and not model[0].processing_kwargs
    ):
        raw_logits = type(model.activation_fn) is torch.nn.Identity
        fast = make_cross_encoder(checkpoint, ModelOptions(), raw_logits=raw_logits)
        reference = CrossEncoderModel(whole, ModelOptions(), name)
        if scores_agree(fast, reference, [TRIAL_TEXTS, (TRIAL_TEXTS[1], "")]):
            if options.task or options.hypothesis_template:
                return make_classifier(checkpoint, options)
            return make_cross_encoder(checkpoint, options, raw_logits=raw_logits)
    return CrossEncoderModel(whole, options, name)
