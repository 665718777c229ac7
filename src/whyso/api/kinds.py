"""Choosing the adapter that makes a `Model` of an object: a plug-in's, or a built-in one."""

import warnings
from collections.abc import Callable, Collection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

from whyso.core.entry_points import load_plugin, plugin_names
from whyso.core.errors import Error, ModelError, SettingError, cause, quote, quote_all
from whyso.core.model import MODEL_MEMBERS, Model
from whyso.core.settings import missing_members
from whyso.models.fasttext import FastTextClassifier
from whyso.models.function import FunctionModel
from whyso.models.hosted.endpoint import Endpoint
from whyso.models.language.judge import FunctionJudge
from whyso.models.objects import is_module, made_by
from whyso.models.onnx.model import OnnxModel
from whyso.models.options import ModelOptions
from whyso.models.saved import SavedModel
from whyso.models.setfit.classifier import SetFitClassifier
from whyso.models.spacy import SpacyCategorizer
from whyso.models.torch.tokenized import TokenizedModule

# Built in, but written as plug-ins are. Each takes an object, or the `SavedModel` of a name, and
# imports its library only once it is made. The first that accepts a source makes its model.
LIBRARY_MODELS: tuple[Any, ...] = (
    SetFitClassifier,
    SpacyCategorizer,
    OnnxModel,
    FastTextClassifier,
    TokenizedModule,
)
_LOADING_OPTIONS = {
    "revision": "a model given by its name on the hub",
    "dtype": "a transformers model given by name",
    "device_map": "a transformers model given by name",
}


def _is_transformer(source: Any) -> bool:
    parts = source if isinstance(source, tuple) and len(source) == 2 else (source,)
    return made_by("sentence_transformers", source) or any(
        made_by("transformers", part) for part in parts
    )


def _is_estimator(source: Any) -> bool:
    """Tell whether this is a scikit-learn estimator, or a method of one."""
    return hasattr(getattr(source, "__self__", source), "__sklearn_tags__")


def _is_glassbox(source: Any) -> bool:
    return made_by("whyso", source) and getattr(source, "format", None) == "whyso.glassbox"


def from_function(function: Any, options: ModelOptions) -> Model:
    """Make the model of a function that returns scores, or with `verdict` replies."""
    return (FunctionModel if options.verdict is None else FunctionJudge)(function, options)


# For any other object. The first that recognises it makes its model, and only that one is imported.
ADAPTERS: dict[str, Callable[[Any], bool]] = {
    "whyso.models.hosted.adapt:from_endpoint": lambda source: isinstance(source, Endpoint),
    "whyso.models.hf.adapt:from_object": _is_transformer,
    "whyso.glassbox.model:GlassBoxModel": _is_glassbox,
    "whyso.models.sklearn.estimator:from_estimator": _is_estimator,
    "whyso.models.torch.module:ModuleModel": is_module,
    "whyso.api.kinds:from_function": callable,
}


def from_object(source: Any, options: ModelOptions) -> Model:
    """Make a `Model` of a loaded object, or raise a `ModelError` that lists what would do."""
    made = _adapt(source, options)
    check_verdict_is_read(made, options)
    return made


def check_verdict_is_read(model: Model, options: ModelOptions) -> None:
    """Raise a `SettingError` where a model would ignore `verdict`."""
    if options.verdict is not None and model.info.provenance.verdict is None:
        raise SettingError(
            f"verdict is for a model that writes replies, and {quote(model.info.name, 200)} gives "
            "scores. Leave it out."
        )


def _adapt(source: Any, options: ModelOptions) -> Model:
    if isinstance(source, Model):
        if options != ModelOptions():
            raise SettingError("This is a whyso model already. Give the options with its source.")
        return source
    if isinstance(source, type):
        raise ModelError(f"{source.__name__} is a class. Pass a fitted instance of it.")
    if plugged := from_plugin(source, options):
        return plugged
    refuse_loading_options(options)
    if kind := _library_of(source):
        return cast(Model, kind(source, options))
    source = _glassbox_in(source) or source
    for adapter, recognises in ADAPTERS.items():
        if recognises(source):
            made: Model = resolve_name(adapter)(source, options)
            return made
    if hasattr(source, "score") and (hasattr(source, "info") or hasattr(source, "source")):
        missing = missing_members(source, MODEL_MEMBERS)
        raise ModelError(f"{quote(source)} is not a whyso.Model: it lacks {missing}.")
    raise ModelError(
        f"Cannot use {quote(source)} as a model. Give a hub name or folder, (model, tokenizer), a "
        "model of transformers, scikit-learn, SetFit, spaCy, fastText or onnxruntime, or a "
        "function from a list of texts to scores."
    )


def from_saved(saved: SavedModel, options: ModelOptions) -> Model | None:
    """Load a name's model with the library that saved it, if that is in `LIBRARY_MODELS`."""
    kind = _library_of(saved)
    # The body of a SetFit model is an embedder like any other, and needs no pickle.
    if kind is None or (kind is SetFitClassifier and options.task == "similarity"):
        return None
    refuse_loading_options(options, () if saved.path else kind.loading_options)
    try:
        return cast(Model, kind(saved, options))
    except Error:
        raise
    except Exception as error:
        raise ModelError(
            f"Cannot load {quote(saved.name, 200)} ({cause(error)}). Save it again, or load it "
            "yourself and pass the object."
        ) from error


def library_files(path: Path) -> list[Path]:
    """Return the files that one of `LIBRARY_MODELS` loads for a file or a folder, if any does."""
    kind = _library_of(saved := SavedModel.at(path))
    return [*kind.files(saved)] if kind else []


def refuse_loading_options(options: ModelOptions, honoured: Collection[str] = ()) -> None:
    """Raise a `SettingError` for `revision`, `dtype` or `device_map`, unless it is honoured."""
    for name, purpose in _LOADING_OPTIONS.items():
        if getattr(options, name) is not None and name not in honoured:
            raise SettingError(f"{name} is for {purpose}, and this is not one. Leave it out.")


def from_plugin(source: Any, options: ModelOptions) -> Model | None:
    """Make the model by the plug-in that accepts this name or object, if one does.

    A plug-in that cannot be imported is passed over with a warning, so that it does not stop the
    use of other models.

    Raises:
        ModelError: If several accept it, or if the one that does makes no model of it.
    """
    accepting = {}
    for name in plugin_names("whyso.models"):
        try:
            if (plugin := load_plugin("whyso.models", name)).accepts(source):
                accepting[name] = plugin
        except Exception as error:
            warnings.warn(f"Skipping the plug-in {quote(name)}: {cause(error)}.", stacklevel=2)
    if len(accepting) > 1:
        raise ModelError(
            f"The plug-ins {quote_all(accepting)} all accept {quote(source)}. Uninstall all but "
            "one, or make the model with the class of your choice and pass that."
        )
    for name, plugin in accepting.items():
        refuse_loading_options(options, getattr(plugin, "loading_options", ()))
        try:
            made = plugin(source, options)
        except Error:
            raise
        except Exception as error:
            raise ModelError(
                f"The plug-in {quote(name)} cannot load {quote(source)} ({cause(error)})."
            ) from error
        if not isinstance(made, Model):
            raise ModelError(
                f"The plug-in {quote(name)} made {quote(made)}, which lacks `info`, `source` or "
                "`score`. Test it with whyso.plugins.check_model."
            )
        return made
    return None


def _library_of(source: Any) -> Any:
    return next((kind for kind in LIBRARY_MODELS if kind.accepts(source)), None)


def _glassbox_in(source: Any) -> Any:
    """Return the glass box in a classifier, a search over settings or a one-step pipeline."""
    if made_by("sklearn", source):
        source = getattr(source, "best_estimator_", source)
        source = source[0] if len(getattr(source, "steps", ())) == 1 else source
        source = getattr(source, "model_", None)
    return source if _is_glassbox(source) else None
