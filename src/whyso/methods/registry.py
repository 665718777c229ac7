"""Methods by name: whyso's own, and those of plug-ins."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from whyso.core.entry_points import load_plugin, plugin_names
from whyso.core.errors import Error, SettingError, cause, quote, quote_all, unknown_choice

if TYPE_CHECKING:
    from whyso.methods.base import AnyMethod

_ATTENTION_KINDS = {
    **{f"{kind}-attention": kind for kind in ("raw", "effective", "norm", "residual-norm")},
    "rollout": "rollout",
    "alti": "alti",
}

# Named, not imported, so that listing them costs nothing.
BUILT_IN = {
    "lime": "whyso.methods.lime:Lime",
    "lime-paper": "whyso.methods.lime.presets:PaperLime",
    "lime-package": "whyso.methods.lime.presets:PackageLime",
    "exact": "whyso.methods.exact:Exact",
    "occlusion": "whyso.methods.occlusion:Occlusion",
    "shapley": "whyso.methods.shapley:Shapley",
    "interactions": "whyso.methods.interactions:Interactions",
    "anchor": "whyso.methods.search.anchor:Anchor",
    "counterfactual": "whyso.methods.search.counterfactual:Counterfactual",
    "sufficient": "whyso.methods.search.sufficient:Sufficient",
    "saliency": "whyso.methods.gradients:Saliency",
    "gradient-x-input": "whyso.methods.gradients:GradientXInput",
    "integrated-gradients": "whyso.methods.gradients:IntegratedGradients",
    **dict.fromkeys(_ATTENTION_KINDS, "whyso.attention.method:PooledAttention"),
}
# Other names that the manual documents.
ALIASES = {"auto": "lime", "leave-one-out": "occlusion", "attention": "raw-attention"}


def method_names() -> list[str]:
    """Return the names of whyso's methods, and then of plug-ins. A plug-in cannot replace one."""
    added = [name for name in plugin_names("whyso.methods") if name not in BUILT_IN | ALIASES]
    return [*BUILT_IN, *added]


def by_name(name: str, /, **settings: object) -> "AnyMethod":
    """Make the method of this name, with these settings."""
    return by_names([name], **settings)[0]


def by_names(names: Sequence[str], /, **settings: object) -> "list[AnyMethod]":
    """Make several methods, each with those of the settings that its class takes.

    Raises:
        SettingError: For an unknown name, or a setting that none of the methods takes.
    """
    names = [ALIASES.get(name, name) for name in names]
    methods, unused = [], dict(settings)
    for name in names:
        factory = _factory(name)
        takes = inspect.signature(factory).parameters if settings else ()
        try:
            methods.append(factory(**{key: settings[key] for key in settings if key in takes}))
        except Error:
            raise
        except Exception as error:
            raise SettingError(
                f"The method {quote(name)} cannot be made ({cause(error)}). Check its settings."
            ) from error
        unused = {key: value for key, value in unused.items() if key not in takes}
    if unused:
        which = "The method {} has" if len(names) == 1 else "The methods {} have"
        raise SettingError(
            f"{which.format(quote_all(names))} no {quote_all(unused)}. Leave it out."
        )
    return methods


def _factory(name: str) -> Callable[..., Any]:
    factory: Callable[..., Any]
    if name in BUILT_IN:
        factory = resolve_name(BUILT_IN[name])
    elif name in method_names():
        factory = load_plugin("whyso.methods", name)
    else:
        raise unknown_choice("method", name, method_names())
    return partial(factory, kind=_ATTENTION_KINDS[name]) if name in _ATTENTION_KINDS else factory
