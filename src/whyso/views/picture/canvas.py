"""A matplotlib figure to draw on in points from the top left, with text in any script."""

import io
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from whyso.views.lines import wrap_text
from whyso.views.palette import Theme
from whyso.views.picture.fonts import fonts_for, symbol_name

WIDTH = 680
_MEASURING_SCALE = 8  # Text is measured large, where hinting does not distort its width.


class Area(NamedTuple):
    """A strip of the canvas, which is open at the bottom."""

    left: float
    top: float
    width: float

    @property
    def right(self) -> float:
        """The place of its right edge."""
        return self.left + self.width

    def below(self, top: float) -> "Area":
        """Return the same strip from another top."""
        return Area(self.left, top, self.width)

    def inset(self, sides: float, top: float) -> "Area":
        """Return the strip with padding at its sides and above it."""
        return Area(self.left + sides, self.top + top, self.width - 2 * sides)


class Canvas:
    """A figure whose height is known only once all is drawn. It never touches pyplot's state.

    Attributes:
        missing: Those of the characters to be drawn that no installed font has.
    """

    def __init__(self, characters: str, theme: Theme) -> None:
        self.theme = theme
        self._families, missing = fonts_for(characters)
        # Colour emoji fonts cannot be drawn, and a name says more than an empty box.
        self._names = {ord(c): name for c in missing if (name := symbol_name(c)) is not None}
        self.missing = {c for c in missing if ord(c) not in self._names}
        self._figure = Figure()
        self._points = Affine2D()
        self._ruler = RendererAgg(1, 1, 72 * _MEASURING_SCALE)  # type: ignore[no-untyped-call]
        self.measure = lru_cache(maxsize=None)(self._measure)

    def text(
        self,
        x: float,
        baseline: float,
        text: str,
        size: float,
        *,
        muted: bool = False,
        bold: bool = False,
        align: Any = "left",
        colour: str | None = None,
    ) -> None:
        """Draw one line as it is: dollar signs start no mathematics."""
        colour = colour or (self.theme.muted if muted else self.theme.ink)
        font = self._font(size, bold)
        text = text.translate(self._names)
        artist = Text(x, baseline, text, color=colour, fontproperties=font, usetex=False)
        artist.set(parse_math=False, horizontalalignment=align, verticalalignment="baseline")
        self._add(artist)

    def wrap(self, text: str, width: float, size: float, *, bold: bool = False) -> list[str]:
        """Return the text broken into lines."""
        return wrap_text(text, width, lambda piece: self.measure(piece, size, bold))

    def paragraph(
        self, area: Area, text: str, size: float, *, muted: bool = False, bold: bool = False
    ) -> float:
        """Draw wrapped text, and return where it ends."""
        top = area.top
        for line in self.wrap(text, area.width, size, bold=bold):
            self.text(area.left, top + size, line, size, muted=muted, bold=bold)
            top += 1.45 * size
        return top

    def box(
        self,
        area: Area,
        height: float,
        colour: str,
        opacity: float = 1,
        radius: float = 0,
        layer: float = 1,
    ) -> None:
        """Draw a filled rectangle. Boxes lie under all text, whenever they are drawn."""
        style = f"round,pad=0,rounding_size={min(radius, area.width / 2, height / 2)}"
        patch = FancyBboxPatch(area[:2], area.width, height, boxstyle=style, linewidth=0)
        patch.set(facecolor=colour, alpha=opacity, zorder=layer)
        self._add(patch)

    def line(
        self, xs: Sequence[float], ys: Sequence[float], colour: Any, width: float, style: Any = "-"
    ) -> None:
        """Draw a line through points. `colour` and `style` are as in matplotlib."""
        line = Line2D(xs, ys, color=colour, linewidth=width, linestyle=style, marker="")
        line.set_solid_capstyle("butt")
        self._add(line)

    def image(self, area: Area, height: float, pixels: Any) -> None:
        """Draw an image. It lies over boxes, and under text."""
        bounds = Bbox.from_bounds(*area, height)
        place = TransformedBbox(bounds, self._points + self._figure.dpi_scale_trans)
        artist = BboxImage(place, origin="upper", zorder=1.5)
        artist.set_data(pixels)
        self._figure.add_artist(artist)

    def export(self, format: str, height: float, metadata: Any) -> bytes:
        """Return the finished picture."""
        self._figure.set_size_inches(WIDTH / 72, height / 72)
        self._points.clear().scale(1 / 72, -1 / 72).translate(0, height / 72)
        output = io.BytesIO()
        self._figure.savefig(
            output,
            format=format,
            dpi=160,
            facecolor=self.theme.card,
            transparent=False,
            bbox_inches=self._figure.bbox_inches.frozen(),
            metadata=metadata,
        )
        return output.getvalue()

    def _add(self, artist: Any) -> None:
        artist.set_transform(self._points + self._figure.dpi_scale_trans)
        self._figure.add_artist(artist)

    def _font(self, size: float, bold: bool) -> FontProperties:
        weight = "bold" if bold else "normal"
        families = [name for name, has_bold in self._families if has_bold or not bold]
        return FontProperties(family=families, size=size, weight=weight, style="normal")

    def _measure(self, text: str, size: float, bold: bool = False) -> float:
        # Between two bars, so that spaces at its ends count.
        font = self._font(size, bold)
        framed, frame = (
            self._ruler.get_text_width_height_descent(each, font, False)[0]  # type: ignore[no-untyped-call]
            for each in (f"|{text.translate(self._names)}|", "||")
        )
        return float(framed - frame) / _MEASURING_SCALE
