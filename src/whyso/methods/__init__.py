"""The methods, by name. The command line builds its choices from this table."""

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
    "occlusion": "whyso.methods.occlusion:Occlusion",
    "saliency": "whyso.methods.gradients:Saliency",
    "gradient-x-input": "whyso.methods.gradients:GradientXInput",
    "integrated-gradients": "whyso.methods.gradients:IntegratedGradients",
    **dict.fromkeys(_ATTENTION, "whyso.methods.attention:PooledAttention"),
}
ALIASES = {
    "auto": "lime",
    "leave-one-out": "occlusion",
    "attention": "raw-attention",
    **{kind: name for name, kind in _ATTENTION.items() if kind != name},
}


def by_name(name: str, **settings: object) -> "Method":
    """The method of this name, with these settings."""
    from whyso.core.errors import SettingError, listing, unknown

    name = ALIASES.get(name, name)
    home = METHODS.get(name)
    if home is None:
        raise unknown("method", name, METHODS)
    module, attribute = home.split(":")
    kind = getattr(import_module(module), attribute)
    if stray := [key for key in settings if key not in [f.name for f in fields(kind)]]:
        raise SettingError(f"The method {name!r} has no {listing(stray)}. Leave it out.")
    if name in _ATTENTION:
        settings["kind"] = _ATTENTION[name]
    method: Method = kind(**settings)
    return method
