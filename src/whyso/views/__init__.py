"""Every way to show a result.

`kinds.py` has a table of views for each kind of result, and `formats.py` saves and prints by it.
A kind's own views are in the package of its name, or in a module that gives a `sheet` of blocks.
The other modules are what views are made of: `console`, `html`, `table` and `drawing` for one
medium each, and `text`, `passage`, `lines`, `chart` and `palette` for all.
"""

from typing import TYPE_CHECKING

from whyso.views import kinds
from whyso.views.formats import THEMES

if TYPE_CHECKING:
    from whyso.core.explanation import Explanation

__all__ = ["THEMES", "render"]


def render(
    why: "Explanation", format: str, theme: str = "auto", audience: str = "analyst"
) -> bytes:
    """The content of an explanation's file in this format."""
    return kinds.for_audience(audience).render(why, format, theme)
