"""A matplotlib figure to draw on in points from the top left, with text in any script."""

import io
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from whyso.views.drawing.fonts import fonts_for, symbol_name
from whyso.views.lines import wrap
from whyso.views.passage import TextRun

WIDTH = 680
MARGIN = 26
INNER = WIDTH - 2 * MARGIN
_MEASURING_SCALE = 8  # Text is measured large, where hinting does not distort its width.


class Canvas:
    """Its height is known only once all is drawn. It never touches pyplot's global state."""

    def __init__(self, characters: str) -> None:
        self._families, missing = fonts_for(characters)
        # Colour emoji fonts cannot be drawn, and a name says more than an empty box.
        self._spelt = {ord(c): name for c in missing if (name := symbol_name(c)) is not None}
        self.missing = {c for c in missing if ord(c) not in self._spelt}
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
        colour: str,
        *,
        bold: bool = False,
        align: Any = "left",
    ) -> None:
        """One line, drawn as it is: dollar signs start no mathematics."""
        font = self._font(size, bold)
        text = text.translate(self._spelt)
        artist = Text(x, baseline, text, color=colour, fontproperties=font, usetex=False)
        artist.set(parse_math=False, horizontalalignment=align, verticalalignment="baseline")
        self._add(artist)

    def lines(self, text: str, width: float, size: float, *, bold: bool = False) -> list[str]:
        """The text, broken to a width."""
        lines = wrap([TextRun(text)], width, lambda piece: self.measure(piece, size, bold))
        return ["".join(run.text for run in line) for line in lines]

    def paragraph(
        self,
        x: float,
        top: float,
        text: str,
        width: float,
        size: float,
        colour: str,
        *,
        bold: bool = False,
    ) -> float:
        """Draw wrapped text, and return where it ends."""
        for line in self.lines(text, width, size, bold=bold):
            self.text(x, top + size, line, size, colour, bold=bold)
            top += 1.45 * size
        return top

    def box(
        self,
        x: float,
        top: float,
        width: float,
        height: float,
        colour: str,
        opacity: float = 1,
        radius: float = 0,
        layer: float = 1,
    ) -> None:
        """A filled rectangle. Boxes lie under all text, whenever they are drawn."""
        style = f"round,pad=0,rounding_size={min(radius, width / 2, height / 2)}"
        patch = FancyBboxPatch((x, top), width, height, boxstyle=style, linewidth=0)
        patch.set(facecolor=colour, alpha=opacity, zorder=layer)
        self._add(patch)

    def line(
        self, xs: Sequence[float], ys: Sequence[float], colour: Any, width: float, style: Any = "-"
    ) -> None:
        line = Line2D(xs, ys, color=colour, linewidth=width, linestyle=style, marker="")
        line.set_solid_capstyle("butt")
        self._add(line)

    def image(self, x: float, top: float, width: float, height: float, pixels: Any) -> None:
        """A picture. It lies over boxes, and under text."""
        place = TransformedBbox(
            Bbox.from_bounds(x, top, width, height),
            self._points + self._figure.dpi_scale_trans,
        )
        artist = BboxImage(place, origin="upper", zorder=1.5)
        artist.set_data(pixels)
        self._figure.add_artist(artist)

    def badge(self, x: float, y: float, text: str, size: float) -> None:
        """White text on a dark pill, centred on a point of a picture."""
        width, height = max(self.measure(text, size, True) + size, 2 * size), 1.6 * size
        self.box(x - width / 2, y - height / 2, width, height, "#000000", 0.72, height, layer=2)
        self.text(x, y + 0.36 * size, text, size, "#fefefe", bold=True, align="center")

    def export(self, format: str, height: float, background: str, metadata: Any) -> bytes:
        """The finished picture."""
        self._figure.set_size_inches(WIDTH / 72, height / 72)
        self._points.clear().scale(1 / 72, -1 / 72).translate(0, height / 72)
        output = io.BytesIO()
        whole = self._figure.bbox_inches.frozen()
        self._figure.savefig(
            output,
            format=format,
            dpi=160,
            facecolor=background,
            transparent=False,
            bbox_inches=whole,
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
            for each in (f"|{text.translate(self._spelt)}|", "||")
        )
        return float(framed - frame) / _MEASURING_SCALE
