"""An explained image, with the regions to tint and to number."""

from whyso.core.explanation import Explanation
from whyso.formatting import inline_text
from whyso.views.blocks import Badge, ImageOverlay
from whyso.views.explanation.bodies.table import body_view


def image_overlay(why: Explanation) -> ImageOverlay | None:
    """Return the image with a badge on each region that the report names, or None for a text."""
    if not (picture := why.image):
        return None
    view = body_view(why)
    removed = [at for edit in why.evidence if edit.kind == "top-removed" for at in edit.removed]
    badges = []
    for index in dict.fromkeys([*view.named_features(), *removed]):
        if region := why.features[index].region:
            x, y = region.middle
            badges.append(Badge(index, (x + 0.5) / picture.width, (y + 0.5) / picture.height))
    return ImageOverlay(inline_text(why.fields[0].value, 100), picture, view.strengths(), badges)
