"""The kinds of model, and how each is recognised."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from whyso.core.errors import ModelError, SettingError, brief
from whyso.core.glassbox import GlassBox
from whyso.core.model import Model
from whyso.models.hosted.endpoint import Endpoint
from whyso.models.options import Options


def made_by(library: str, value: object) -> bool:
    """By module name, so that the library is never imported just to ask."""
    return any(kind.__module__.split(".")[0] == library for kind in type(value).__mro__)


def _is_transformer(source: Any) -> bool:
    parts = source if isinstance(source, tuple) and len(source) == 2 else (source,)
    return made_by("sentence_transformers", source) or any(
        made_by("transformers", part) for part in parts
    )


def _is_estimator(source: Any) -> bool:
    """Or a method of one."""
    return hasattr(getattr(source, "__self__", source), "__sklearn_tags__")


def _is_module(source: Any) -> bool:
    return made_by("torch", source) and hasattr(source, "modules")


# The first that recognises a source makes its model, and only that one is imported.
KINDS: dict[str, Callable[[Any], bool]] = {
    "whyso.models.hosted.adapt:from_endpoint": lambda source: isinstance(source, Endpoint),
    "whyso.models.hf.adapt:from_object": _is_transformer,
    "whyso.glassbox.text.model:GlassBoxModel": lambda source: isinstance(source, GlassBox),
    "whyso.models.sklearn.estimator:from_estimator": _is_estimator,
    "whyso.models.torch.module:ModuleModel": _is_module,
    "whyso.models.function:FunctionModel": callable,
}


def from_object(source: Any, options: Options) -> Model:
    if isinstance(source, Model):
        if options != Options():
            raise SettingError("This is a whyso model already. Give the options with its source.")
        return source
    if isinstance(source, type):
        raise ModelError(f"{source.__name__} is a class. Pass a fitted instance of it.")
    source = _box_in(source) or source
    for maker, recognises in KINDS.items():
        if recognises(source):
            made: Model = resolve_name(maker)(source, options)
            return made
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
