"""A spaCy pipeline with a text categoriser: an object, a folder, a package or a hub name."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from whyso.core.errors import Error, ModelError, cause, quote, quote_all, require
from whyso.core.model import ModelInfo, ModelOutput, Provenance, Runtime
from whyso.core.types import Input, Span, Task
from whyso.models.fields import single_text
from whyso.models.files import require_pickle_allowed
from whyso.models.objects import made_by
from whyso.models.options import ModelOptions
from whyso.models.saved import SavedModel, read_settings

# Of these, spaCy's own functions read only arrays and JSON, unless they wrap torch.
_PLAIN_REGISTRIES = ("@architectures", "@misc", "@scorers", "@tokenizers", "@vectors")
_PLAIN_FACTORIES = """
attribute_ruler beam_ner beam_parser doc_cleaner entity_linker entity_ruler future_entity_ruler
lemmatizer merge_entities merge_noun_chunks merge_subtokens morphologizer ner parser sentencizer
senter span_finder span_ruler spancat spancat_singlelabel tagger textcat textcat_multilabel tok2vec
token_splitter trainable_lemmatizer
"""


class SpacyCategorizer:
    """Gives the `doc.cats` of the whole pipeline."""

    loading_options = ("revision",)

    @staticmethod
    def accepts(source: Any) -> bool:
        if isinstance(source, SavedModel):
            return {"config.cfg", "meta.json"} <= {*source.files}
        return made_by("spacy", source) and hasattr(source, "pipe_names")

    @staticmethod
    def files(saved: SavedModel) -> list[Path]:
        """Return the local files that it is loaded from."""
        folder = saved.fetch(())
        components = read_settings(folder / "meta.json").get("components", ())
        parts = [folder / name for name in ("config.cfg", "tokenizer", "vocab", *components)]
        return [file for part in parts for file in (part, *part.rglob("*")) if file.is_file()]

    def __init__(self, source: Any, options: ModelOptions) -> None:
        options.refuse_transformer_options("spaCy")
        saved = source if isinstance(source, SavedModel) else None
        nlp = self.source = _load(saved, options) if saved else source
        self._labels = _categories(nlp)
        task, threshold = _decision_rule(nlp, self._labels)
        info = ModelInfo(
            saved.name if saved else f"{nlp.lang}_{nlp.meta['name']}",
            labels=self._labels,
            task=task,
            output="probability" if task else None,
            threshold=threshold,
            takes="text",
            batch_size=256,
            runtime=Runtime(determinism="likely"),
            provenance=Provenance(saved.commit if saved else None, ("spacy", "thinc")),
        )
        self.info = options.apply_to(info)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Score texts. The empty text gets the scores that it has in a batch with others."""
        # To a batch with no token in it, spaCy gives zeros without running its network.
        texts = [*map(single_text, inputs)]
        texts += ["."] * (not any(texts))
        documents = [*self.source.pipe(texts, batch_size=len(texts))][: len(inputs)]
        scores = [[each.cats[label] for label in self._labels] for each in documents]
        return ModelOutput(np.array(scores, dtype=float))

    def token_spans(self, text: str) -> list[Span]:
        """Return the span of each token in a text."""
        return [(token.idx, token.idx + len(token)) for token in self.source.make_doc(text)]


def _categories(nlp: Any) -> tuple[str, ...]:
    try:
        labels = tuple(nlp("A text.").cats)
    except Exception as error:
        raise ModelError(
            f"The spaCy pipeline fails on a short text ({cause(error)}). Train or load it first."
        ) from error
    if not labels:
        raise ModelError(
            f"This spaCy pipeline gives a text no categories. It runs "
            f"{quote_all(nlp.pipe_names) or 'no component'}: give one with a trained textcat or "
            "textcat_multilabel."
        )
    return labels


def _decision_rule(nlp: Any, labels: tuple[str, ...]) -> tuple[Task | None, float | None]:
    """Return the task and any threshold. Neither is known of categories from other components."""
    from spacy.pipeline import MultiLabel_TextCategorizer, TextCategorizer

    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, TextCategorizer)]
    if {label for pipe in pipes for label in pipe.labels} != {*labels}:
        return None, None
    if len(pipes) > 1:
        return "multi-label", None
    if not isinstance(pipes[0], MultiLabel_TextCategorizer):
        return "single-label", None
    threshold = pipes[0].cfg["threshold"]
    return "multi-label", threshold if 0 < threshold < 1 and threshold != 0.5 else None


def _load(saved: SavedModel, options: ModelOptions) -> Any:
    require("spacy", "A spaCy pipeline", "spacy")
    import spacy

    folder = saved.fetch(name for name in saved.files if not name.endswith(".whl"))
    name = quote(saved.name, 200)
    try:
        config = spacy.util.load_config(folder / "config.cfg", interpolate=True)
        parts = [*_unsafe_parts(config["nlp"]), *_unsafe_parts(config["components"])]
        parts += [path.name for path in folder.glob("tokenizer/pkuseg_model")]
        if parts:
            what = f"The spaCy pipeline {name} has {quote_all(parts, 3)}, which may load a pickle"
            require_pickle_allowed(what, options.allow_pickle)
        return spacy.load(saved.name if saved.is_package else folder)
    except Error:
        raise
    except Exception as error:
        raise ModelError(
            f"spaCy cannot load {name} ({cause(error)}). If it has components of your own, load "
            "it in a script and pass the object, or file.py:name."
        ) from error


def _unsafe_parts(section: Any) -> Iterator[str]:
    """Yield what a configuration names beyond spaCy's own parts that read plain data."""
    if isinstance(section, list):
        section = dict(enumerate(section))
    for key, value in section.items() if isinstance(section, Mapping) else ():
        if isinstance(value, Mapping | list):
            yield from _unsafe_parts(value)
        elif not _is_plain(str(key), str(value)):
            yield str(value)


def _is_plain(key: str, value: str) -> bool:
    if key == "factory":
        return value in _PLAIN_FACTORIES.split()
    if key.startswith("@"):
        is_own = value.startswith(("spacy.", "spacy-legacy."))
        return key in _PLAIN_REGISTRIES and is_own and "Torch" not in value
    return key != "source"  # It names another pipeline to load.
