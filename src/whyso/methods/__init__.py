"""The methods, by name. The command line builds its choices from this table."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whyso.methods.base import Method

# Named, not imported, so that listing them costs nothing.
METHODS = {
    "lime": "whyso.methods.lime:Lime",
    "lime-paper": "whyso.methods.lime.presets:PaperLime",
    "lime-package": "whyso.methods.lime.presets:PackageLime",
    "occlusion": "whyso.methods.occlusion:Occlusion",
}
ALIASES = {"auto": "lime", "leave-one-out": "occlusion"}


def by_name(name: str, **settings: object) -> "Method":
    """The method of this name, with these settings."""
    from whyso.core.errors import SettingError, listing, unknown

    home = METHODS.get(ALIASES.get(name, name))
    if home is None:
        raise unknown("method", name, [*METHODS, *ALIASES])
    module, attribute = home.split(":")
    kind = getattr(import_module(module), attribute)
    if stray := [key for key in settings if key not in kind.__dataclass_fields__]:
        raise SettingError(f'The method {name!r} has no {listing(stray)}. Use "lime" for that.')
    method: Method = kind(**settings)
    return method
