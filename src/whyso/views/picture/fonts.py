"""The installed fonts that can draw a text."""

import unicodedata
from collections.abc import Iterable

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_BASE_FONT = "DejaVu Sans"  # It comes with matplotlib.


def fonts_for(characters: Iterable[str]) -> tuple[list[tuple[str, bool]], set[str]]:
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


def symbol_name(character: str) -> str | None:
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
