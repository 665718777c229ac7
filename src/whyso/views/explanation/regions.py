"""An image's regions with their weights: what to mark, and a map of them in characters."""

from dataclasses import dataclass

import numpy as np

from whyso.core.bodies import Selection
from whyso.core.explanation import Explanation
from whyso.core.picture import Picture
from whyso.core.surrogates import RuleList, Tree
from whyso.formatting import in_prose
from whyso.views import palette
from whyso.views.explanation.weights import strengths, top_indices
from whyso.views.passage import TextRun

_MOST_ROWS = 20


@dataclass(frozen=True)
class Badge:
    """A top region's number, at `x` and `y` from 0 to 1."""

    feature: int
    x: float
    y: float


@dataclass(frozen=True)
class Regions:
    name: str
    picture: Picture
    strengths: list[float]
    badges: list[Badge]

    def in_characters(self, most_columns: int) -> list[list[TextRun]]:
        """Rows of signs, with the top regions' numbers among them."""
        shape = (
            self.picture.height / self.picture.width / 2
        )  # A character is twice as tall as wide.
        columns = max(4, min(most_columns, round(_MOST_ROWS / shape)))
        rows = min(max(1, round(columns * shape)), _MOST_ROWS)
        down, across = (
            ((np.arange(count) + 0.5) * pixels / count).astype(int)
            for count, pixels in ((rows, self.picture.height), (columns, self.picture.width))
        )
        sampled = self.picture.regions[np.ix_(down, across)].tolist()
        cells = [[self._cell(index) for index in row] for row in sampled]
        for badge in reversed(self.badges):
            digits = str(badge.feature)
            start = min(max(0, round(badge.x * columns - len(digits) / 2)), columns - len(digits))
            row, strength = cells[min(int(badge.y * rows), rows - 1)], self.strengths[badge.feature]
            row[start : start + len(digits)] = [TextRun(c, badge.feature, strength) for c in digits]
        return cells

    def _cell(self, index: int) -> TextRun:
        strength = self.strengths[index] if index >= 0 else 0.0
        sign = "·" if not palette.opacity(strength) else "+" if strength > 0 else "-"
        return TextRun(sign, index, strength)


def regions(why: Explanation) -> Regions | None:
    """None unless the input is an image."""
    if not (picture := why.image):
        return None
    named = why.surrogate.used if isinstance(why.surrogate, Tree | RuleList) else ()
    removed = [
        index for edit in why.evidence if edit.kind == "top-removed" for index in edit.removed
    ]
    removed += why.body.chosen or () if isinstance(why.body, Selection) else ()
    removed += [end.index for pair in why.pairs or () for end in (pair.first, pair.second)]
    badges = [
        Badge(
            index,
            (region.middle[0] + 0.5) / picture.width,
            (region.middle[1] + 0.5) / picture.height,
        )
        for index in dict.fromkeys([*top_indices(why), *named, *removed])
        if (region := why.features[index].region)
    ]
    return Regions(in_prose(why.fields[0].value, 100), picture, strengths(why), badges)
