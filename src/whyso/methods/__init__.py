"""The methods, by name. The command line builds its choices from this table."""

from collections.abc import Sequence
from dataclasses import fields
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whyso.methods.base import Method

_ATTENTION = {
    **{f"{kind}-attention": kind for kind in ("raw", "effective", "norm", "residual-norm")},
    "rollout": "rollout",
    "alti": "alti",
}
# Named, not imported, so that listing them costs nothing.
METHODS = {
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
    **dict.fromkeys(_ATTENTION, "whyso.methods.attention:PooledAttention"),
}
ALIASES = {
    "auto": "lime",
    "leave-one-out": "occlusion",
    "attention": "raw-attention",
}


def by_name(name: str, **settings: object) -> "Method":
    """The method of this name, with these settings."""
    return by_names([name], **settings)[0]


def by_names(names: Sequence[str], **settings: object) -> "list[Method]":
    """These methods, each with those of the settings that it has. One must have each."""
    from whyso.core.errors import SettingError, listing, unknown

    methods: list[Method] = []
    names, stray = [ALIASES.get(name, name) for name in names], dict(settings)
    for name in names:
        if name not in METHODS:
            raise unknown("method", name, METHODS)
        module, attribute = METHODS[name].split(":")
        kind = getattr(import_module(module), attribute)
        own = {each.name: settings[each.name] for each in fields(kind) if each.name in settings}
        stray = {key: value for key, value in stray.items() if key not in own}
        methods.append(kind(**own, **{"kind": _ATTENTION[name]} if name in _ATTENTION else {}))
    if stray:
        which = "The method {} has" if len(names) == 1 else "The methods {} have"
        raise SettingError(f"{which.format(listing(names))} no {listing(stray)}. Leave it out.")
    return methods
