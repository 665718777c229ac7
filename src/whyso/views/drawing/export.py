"""From a drawing to a PNG or SVG file."""

import warnings
from collections.abc import Callable

from whyso.core.errors import quote_all
from whyso.views import palette
from whyso.views.drawing.canvas import Canvas
from whyso.views.palette import Theme


def exported(
    draw: Callable[[Canvas, Theme], float],
    characters: str,
    format: str,
    theme: str,
    title: str,
    description: str,
) -> bytes:
    """`draw` returns the height that it used, and writes only these characters.

    With the theme "auto", an SVG follows the reader's, and a PNG is light.
    """
    canvas = Canvas(characters + "".join(palette.MARKS.values()) + "◀·…␣")
    colours = palette.DARK if theme == "dark" else palette.LIGHT
    metadata: dict[str, str | None] = {"Title": title, "Description": description}
    if format == "svg":
        metadata |= dict.fromkeys(("Date", "Creator", "Type", "Format"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        picture = canvas.export(format, draw(canvas, colours), colours.card, metadata)
    if canvas.missing:
        warnings.warn(
            f"No installed font can draw {quote_all(sorted(canvas.missing), 5)}, so the picture "
            "shows boxes there. Install an outline font that can (Noto), or save as .html.",
            stacklevel=2,
        )
    return _following_theme(picture) if (format, theme) == ("svg", "auto") else picture


def _following_theme(picture: bytes) -> bytes:
    rules = "".join(
        f'[style*="{paint}: {getattr(palette.LIGHT, role)}"]'
        f"{{{paint}:{getattr(palette.DARK, role)}!important}}"
        for role in ("card", "ink", "muted")
        for paint in ("fill", "stroke")
    )
    head, _, tail = picture.rpartition(b"</svg>")
    return (
        head + f"<style>@media (prefers-color-scheme:dark){{{rules}}}</style></svg>".encode() + tail
    )
