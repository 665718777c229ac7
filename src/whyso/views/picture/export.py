"""From a report to the content of a PNG or SVG file."""

import warnings
from collections.abc import Iterator
from dataclasses import is_dataclass

from whyso.core.errors import quote_all
from whyso.views import palette
from whyso.views.blocks import Report, VerdictBox
from whyso.views.picture.canvas import Canvas
from whyso.views.picture.report import draw_report

_OWN_CHARACTERS = "".join(palette.MARKS.values()) + "◀·…␣−"


def picture_file(report: Report, format: str, theme: str) -> bytes:
    """Return a report as a picture. The theme "auto" is the reader's in SVG, and light in PNG."""
    colours = palette.DARK if theme == "dark" else palette.LIGHT
    canvas = Canvas("".join(_texts_in(report)) + _OWN_CHARACTERS, colours)
    verdicts = " ".join(block.text for block in report.blocks if isinstance(block, VerdictBox))
    metadata: dict[str, str | None] = {
        "Title": report.title,
        "Description": report.description or verdicts,
    }
    if format == "svg":
        metadata |= dict.fromkeys(("Date", "Creator", "Type", "Format"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        picture = canvas.export(format, draw_report(report, canvas), metadata)
    if canvas.missing:
        warnings.warn(
            f"No installed font can draw {quote_all(sorted(canvas.missing), 5)}, so the picture "
            "shows boxes there. Install an outline font that can (Noto), or save as .html.",
            stacklevel=2,
        )
    return _with_dark_rules(picture) if (format, theme) == ("svg", "auto") else picture


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif is_dataclass(value):
        yield from _texts_in([*vars(value).values()])
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _texts_in(part)


def _with_dark_rules(svg: bytes) -> bytes:
    """Return a light SVG with a style sheet that turns it dark for a reader who prefers that."""
    rules = "".join(
        f'[style*="{paint}: {getattr(palette.LIGHT, role)}"]'
        f"{{{paint}:{getattr(palette.DARK, role)}!important}}"
        for role in ("card", "ink", "muted")
        for paint in ("fill", "stroke")
    )
    style = f"<style>@media (prefers-color-scheme:dark){{{rules}}}</style>"
    head, end, tail = svg.rpartition(b"</svg>")
    return head + style.encode() + end + tail
