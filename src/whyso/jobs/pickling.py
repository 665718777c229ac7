"""Sending a job's models to another process."""

import io
from contextvars import Context, ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle

from whyso.api.sources import Origin, origin_of
from whyso.core.errors import Error, ModelError, cause
from whyso.core.model import Model
from whyso.jobs.tasks import Explainers, Heartbeat


def pickle_explainers(explainers: Explainers, _: Heartbeat | None = None) -> bytes:
    """Pickle explainers, each with its model or with the origin to load that from."""
    entries = [
        (replace(each, model=_source(each.model)), each.model.info.name) for each in explainers
    ]
    content = io.BytesIO()
    try:
        _ContextVarPickler(content).dump(entries)
    except Exception as error:
        raise ModelError(
            f"The model cannot be sent to a worker ({cause(error)}). Give it by name, as a folder "
            "or as file.py:name, or use one worker."
        ) from error
    return content.getvalue()


def unpickle_explainers(content: bytes) -> Explainers:
    """Restore what `pickle_explainers` gave, and load each model that was sent as an origin."""
    try:
        entries = cloudpickle.loads(content)
        return [replace(each, model=_load(each.model, name)) for each, name in entries]
    except Exception as error:
        reason = str(error).rstrip(".") if isinstance(error, Error) else cause(error)
        raise ModelError(
            f"A worker cannot load the model ({reason}). It needs the same libraries, and the "
            "model's files at the same path."
        ) from None


class _ContextVarPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also pickles context variables, which a transformer holds once it was asked for states."""

    def reducer_override(self, value: Any) -> Any:
        """Reduce a context variable to its name and its default."""
        if not isinstance(value, ContextVar):
            return super().reducer_override(value)
        try:
            return partial(ContextVar, default=Context().run(value.get)), (value.name,)
        except LookupError:
            return ContextVar, (value.name,)


def _source(model: Model) -> Any:
    """Return a model's origin, or the model. One from skops is sent whole: it needs no disk."""
    origin = origin_of(model)
    return origin.anywhere() if origin and not origin.name.endswith(".skops") else model


def _load(source: Model | Origin, name: str) -> Any:
    model: Any = source.load() if isinstance(source, Origin) else source
    if model.info.name != name:  # A folder was named by its relative path.
        model.info = replace(model.info, name=name)
    return model
