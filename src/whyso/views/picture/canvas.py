"""A matplotlib figure to draw on in points from the top left, with text in any script."""

import io
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from matplotlib import font_manager
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from whyso.views.palette import Theme
from whyso.views.passage import wrap_text

WIDTH = 680
_MEASURING_SCALE = 8  # Text is measured large, where hinting does not distort its width.
_BASE_FONT = "DejaVu Sans"  # It comes with matplotlib.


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
        self._families, missing = _fonts_for(characters)
        # Colour emoji fonts cannot be drawn, and a name says more than an empty box.
        self._names = {ord(c): name for c in missing if (name := _symbol_name(c)) is not None}
        self.missing = {c for c in missing if ord(c) not in self._names}
        self._figure = Figure()
        self._points = Affine2D()
        self._renderer = RendererAgg(1, 1, 72 * _MEASURING_SCALE)  # type: ignore[no-untyped-call]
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
            self._renderer.get_text_width_height_descent(each, font, False)[0]  # type: ignore[no-untyped-call]
            for each in (f"|{text.translate(self._names)}|", "||")
        )
        return float(framed - frame) / _MEASURING_SCALE


def _fonts_for(characters: Iterable[str]) -> tuple[list[tuple[str, bool]], set[str]]:
    """Return (family, has bold) for fonts that cover the characters, and the characters left."""
    missing = {c for c in characters if not c.isspace() and unicodedata.category(c) != "Cf"}
    fonts = font_manager.fontManager.ttflist
    bold = {font.name for font in fonts if font.weight == 700}
    upright = [font for font in fonts if font.style == "normal" and font.weight == 400]
    upright.sort(key=lambda f: (f.name != _BASE_FONT, "Noto Sans" not in f.name, f.name))
    families = []
    for font in upright:
        if not missing:
            break
        if "Last Resort" not in font.name and (found := _covered(font.fname, missing)):
            families.append((font.name, font.name in bold))
            missing -= found
    return families, missing


def _symbol_name(character: str) -> str | None:
    """Return what stands for a symbol that no font draws, or None for any other character."""
    name = unicodedata.name(character, "")
    if name.startswith(("EMOJI MODIFIER", "VARIATION SELECTOR")):
        return ""
    return f"[{name.lower()}]" if name and unicodedata.category(character) == "So" else None


def _covered(path: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return set()
    return {c for c in characters if font.scalable and font.get_char_index(ord(c))}
