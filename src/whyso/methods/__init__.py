"""The methods, by name. The command line builds its choices from this table."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whyso.methods.base import Method

# Named, not imported, so that listing them costs nothing.
METHODS = {
    "lime": "whyso.methods.lime:Lime",
    "occlusion": "whyso.methods.occlusion:Occlusion",
}
ALIASES = {"auto": "lime", "leave-one-out": "occlusion"}


def by_name(name: str, **settings: object) -> "Method":
    """The method of this name, with these settings."""
    from whyso.core.errors import unknown

    home = METHODS.get(ALIASES.get(name, name))
    if home is None:
        raise unknown("method", name, [*METHODS, *ALIASES])
    module, attribute = home.split(":")
    method: Method = getattr(import_module(module), attribute)(**settings)
    return method
