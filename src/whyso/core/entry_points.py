"""Finding the plug-ins that other installed packages declare as entry points."""

from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from whyso.core.errors import Error, cause, quote, quote_all

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Group = Literal["whyso.methods", "whyso.models"]


def plugin_names(group: Group) -> list[str]:
    """Return the names that are declared in a group, sorted. Nothing is imported."""
    return sorted({each.name for each in _installed() if each.group == group})


def load_plugin(group: Group, name: str) -> Any:
    """Import the object that is declared under a name.

    Raises:
        Error: If it cannot be imported, or if packages declare different objects for the name.
    """
    found = {each.value: each for each in _installed() if (each.group, each.name) == (group, name)}
    if len(found) > 1:
        raise Error(
            f"Several plug-ins are named {quote(name)}: {quote_all(sorted(found))}. "
            "Uninstall all but one of their packages."
        )
    (entry_point,) = found.values()
    try:
        return entry_point.load()
    except Exception as error:
        raise Error(
            f"The plug-in {quote(name)} cannot be imported from {quote(entry_point.value)} "
            f"({cause(error)}). Repair or uninstall its package."
        ) from error


@cache
def _installed() -> "list[EntryPoint]":
    from importlib.metadata import distributions  # Slow to import, so only when it is needed.

    declared = (each for package in distributions() for each in package.entry_points)
    return [each for each in declared if each.group.startswith("whyso.")]
