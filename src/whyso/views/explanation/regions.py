"""An explained image, with the regions to tint and to number."""

from whyso.core.explanation import Explanation
from whyso.views.blocks import ImageOverlay
from whyso.views.explanation.bodies.table import body_view


def image_overlay(why: Explanation) -> ImageOverlay | None:
    """Return the image with a badge on each region that the report names, or None for a text."""
    view = body_view(why)
    return view.overlay(view.strengths())
