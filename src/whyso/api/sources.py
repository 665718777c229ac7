"""From whatever the user has to a Model."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal
from weakref import WeakKeyDictionary

from whyso.core.errors import ModelError, SettingError, brief, require
from whyso.core.files import expand
from whyso.core.glassbox import GlassBox
from whyso.core.model import Model
from whyso.core.records import Value
from whyso.core.types import Label, Task
from whyso.models.files import load_object, load_skops
from whyso.models.function import FunctionModel
from whyso.models.hosted.endpoint import Endpoint, is_address
from whyso.models.options import Options, as_labels
from whyso.views.progress import new_progress

_HUB_NAME = re.compile(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?", re.ASCII)
_SCRIPT = re.compile(r"(.+\.py)(?::(.*))?", re.DOTALL)
_PICKLES = (".pkl", ".pickle", ".joblib")


@dataclass(frozen=True)
class Origin:
    """A model that was given by name, before it is loaded."""

    name: str
    path: Path | None  # Of its file or folder.
    options: Options
    trusted: tuple[str, ...]

    @classmethod
    def of(cls, name: str, options: Options, trusted: Sequence[str]) -> "Origin":
        script = _SCRIPT.fullmatch(name)
        path = expand(script[1] if script else name).absolute()
        exists = name and os.path.exists(path)  # noqa: PTH110 (Path.exists raises on long names)
        return cls(name, path if exists else None, options, (*trusted,))

    def anywhere(self) -> "Origin":
        """The same, for a process in another folder."""
        script = _SCRIPT.fullmatch(self.name)
        whole = f"{self.path}:{script[2]}" if script and script[2] else str(self.path)
        return replace(self, name=whole) if self.path else self

    def load(self) -> Model:
        with new_progress().step(f"Loading {self.name}"):
            loaded = _from_name(self.name, self.options, self.trusted)
        with suppress(TypeError):  # A model of the user's own class may not be hashable.
            _origins[loaded] = self
        return loaded


_origins: WeakKeyDictionary[Model, Origin] = WeakKeyDictionary()


def model(
    source: Any,
    *,
    labels: Sequence[Label] | None = None,
    task: Task | Literal["similarity"] | None = None,
    threshold: float | None = None,
    hypothesis_template: str | None = None,
    template: str | list[dict[str, str]] | None = None,
    max_tokens: int | None = None,
    batch_size: int | None = None,
    mask_token: str | None = None,
    stand_ins: Mapping[str, Value] | None = None,
    device: str | None = None,
    windows: bool = False,
    full_precision: bool = False,
    trusted: Sequence[str] = (),
) -> Model:
    """Load a model once, or say what whyso cannot know about it. Pass the result to `explain`.

    Args:
        source: A hub name, a folder, a .skops file or "file.py:name"; a (model, tokenizer) or
            (model, image processor) pair; a transformers pipeline; a fitted scikit-learn pipeline;
            a glass box or its .json; a function from a list of inputs to one row of scores each; or
            a `whyso.Endpoint`.
        labels: The name of each score, in order. For zero-shot, the labels to choose from.
        task: "single-label", "multi-label", "regression", "generation" or "similarity", where the
            model does not say.
        threshold: The score from which a label counts as decided; of two labels that exclude each
            other, the second. A regression has no decision without one.
        hypothesis_template: Makes an entailment model zero-shot, as in "This example is {}.".
        template: A language model's prompt, as a text or chat messages, with {text} or each field's
            name in braces. With `labels`, the model is a classifier.
        max_tokens: The most that a language model writes. By default 40.
        batch_size: The most inputs per call.
        mask_token: What stands in for a feature under removal="mask".
        stand_ins: What each named field becomes when it is left out, in place of None. A text
            field that is named here counts as one value.
        device: Where a model given by name runs. By default a GPU, where there is one.
        windows: Read a text that is over a transformer's limit in windows, instead of cutting it.
        full_precision: Never score a transformer's edits in 16 bits.
        trusted: The types in a .skops file that you vouch for.
    """
    names = None if labels is None else as_labels(labels)
    options = Options(
        names,
        task,
        hypothesis_template,
        batch_size,
        mask_token,
        device,
        stand_ins,
        threshold,
        windows,
        full_precision,
        template,
        max_tokens,
    )
    if is_address(source):
        source = Endpoint(source)
    if isinstance(source, str | os.PathLike):
        vouched = [trusted] if isinstance(trusted, str) else trusted
        source = Origin.of(os.fspath(source), options, vouched)
    if isinstance(source, Origin):
        return source.load()
    return from_object(source, options)


def origin_of(model: Model) -> Origin | None:
    """None for a model that was not given by name."""
    return next((origin for own, origin in _origins.items() if own is model), None)


def located(name: str, trusted: Sequence[str] = ()) -> Any:
    """The object that a file holds, or else the name of a transformers model or its folder."""
    path = expand(name)
    if name and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on long names)
        return str(path)
    if script := _SCRIPT.fullmatch(str(path)):
        return load_object(Path(script[1]), script[2] or "")
    if path.suffix == ".skops":
        return load_skops(path, trusted)
    if path.suffix.lower() == ".json":
        from whyso.glassbox.text.classifiers import saved_box

        return saved_box(path)
    if path.suffix in _PICKLES:
        raise ModelError(
            f"{brief(name, 200)} is a pickle, which can run code when it is loaded. Save the "
            "pipeline with skops.io.dump, or load it in a script and pass file.py:name."
        )
    if not _HUB_NAME.fullmatch(name) or path.is_file():
        raise ModelError(
            f"The model {brief(name, 200)} could not be found. Give a hub name, the folder of "
            "a transformers model, a .skops file, a glass box's .json, or file.py:name."
        )
    return name


def _from_name(name: str, options: Options, trusted: Sequence[str]) -> Model:
    if not isinstance(source := located(name, trusted), str):
        return from_object(source, options)
    require("hf", "A transformers model", "torch", "transformers")
    from whyso.models.hf.adapt import from_name

    return from_name(source, options)


def from_object(source: Any, options: Options) -> Model:
    if isinstance(source, Model):
        if options != Options():
            raise SettingError("This is a whyso model already. Give the options with its source.")
        return source
    if isinstance(source, Endpoint):
        from whyso.models.hosted.adapt import from_endpoint

        return from_endpoint(source, options)
    if isinstance(source, type):
        raise ModelError(f"{source.__name__} is a class. Pass a fitted instance of it.")
    parts = source if isinstance(source, tuple) and len(source) == 2 else (source,)
    if any(made_by("transformers", part) for part in parts):
        from whyso.models.hf import adapt

        return adapt.from_object(source, options)
    owner = getattr(source, "__self__", source)
    if box := _box_in(source):
        from whyso.glassbox.text.model import GlassBoxModel

        return GlassBoxModel(box, options)
    if hasattr(owner, "__sklearn_tags__"):
        from whyso.models.sklearn.estimator import METHODS, SklearnModel

        if owner is source:
            return SklearnModel(source, options)
        if source.__name__ in METHODS:
            return SklearnModel(owner, options, source.__name__)
    if made_by("torch", source) and hasattr(source, "modules"):
        from whyso.models.torch.module import ModuleModel

        return ModuleModel(source, options)
    if callable(source):
        return FunctionModel(source, options)
    raise ModelError(
        f"Cannot use {brief(source)} as a model. Give a hub name or folder, (model, tokenizer), a "
        "pipeline from transformers or scikit-learn, or a function from a list of texts to scores."
    )


def _box_in(source: Any) -> GlassBox | None:
    """Also inside a search over settings, or a pipeline of one step."""
    if made_by("sklearn", source):
        source = getattr(source, "best_estimator_", source)
        source = source[0] if len(getattr(source, "steps", ())) == 1 else source
        source = getattr(source, "model_", None)
    return source if isinstance(source, GlassBox) else None


def made_by(library: str, value: object) -> bool:
    """By module name, so that the library is never imported just to ask."""
    return any(kind.__module__.split(".")[0] == library for kind in type(value).__mro__)
