"""Why a language model gave its answer, and how far that explanation can be believed."""

from importlib import import_module
from typing import TYPE_CHECKING

from whyso.core.errors import BudgetError, Error, FileError, InputError, ModelError, SettingError
from whyso.core.version import __version__

if TYPE_CHECKING:
    from whyso.api.attention import read_attention
    from whyso.api.explain import explain, explain_many
    from whyso.api.pick import pick
    from whyso.api.sources import model
    from whyso.core.attention import Attention
    from whyso.core.explanation import Explanation
    from whyso.core.storage import load
    from whyso.methods.attention import PooledAttention
    from whyso.methods.gradients import IntegratedGradients
    from whyso.methods.lime import Lime
    from whyso.methods.occlusion import Occlusion

__all__ = [
    "Attention",
    "BudgetError",
    "Error",
    "Explanation",
    "FileError",
    "InputError",
    "IntegratedGradients",
    "Lime",
    "ModelError",
    "Occlusion",
    "PooledAttention",
    "SettingError",
    "__version__",
    "explain",
    "explain_many",
    "load",
    "model",
    "pick",
    "read_attention",
]

_HOMES = {
    "Attention": "core.attention",
    "IntegratedGradients": "methods.gradients",
    "PooledAttention": "methods.attention",
    "read_attention": "api.attention",
    "Explanation": "core.explanation",
    "Lime": "methods.lime",
    "Occlusion": "methods.occlusion",
    "explain": "api.explain",
    "explain_many": "api.explain",
    "load": "core.storage",
    "model": "api.sources",
    "pick": "api.pick",
}

if not TYPE_CHECKING:  # Hidden, so that a type checker still reports a misspelt name.

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'whyso' has no attribute {name!r}")
        return getattr(import_module(f"whyso.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
