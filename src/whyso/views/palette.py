"""Colours. Blue and orange stay distinct under every common kind of colour blindness."""

from typing import NamedTuple

SUPPORTS = "#2f81f7"
OPPOSES = "#e8710a"
# For weights that say nothing of the label, such as attention.
UNSIGNED = "#8957e5"
NEGATIVE = "#10a38c"
GREY = "#8b949e"
_GREEN, _AMBER, _RED = "#1a9e77", "#c99400", "#e0435f"
SERIES = (SUPPORTS, OPPOSES, NEGATIVE, UNSIGNED, _RED, _AMBER)  # For the lines of a plot.
FAINTEST = 0.04  # A weight under this share of the largest is not highlighted.

# A status is always spelt out or drawn as well, so these colours only repeat it.
STATUS = {
    "passed": _GREEN,
    "partly": _AMBER,
    "failed": _RED,
    "not checked": GREY,
    "reliable": _GREEN,
    "partly checked": GREY,
    "doubtful": _AMBER,
    "unreliable": _RED,
    "plain": SUPPORTS,
}
EDITS = {"deleted": _RED, "inserted": _GREEN}
MARKS = {"passed": "✓", "failed": "✗", "not checked": "–", "partly": "~"}


class Theme(NamedTuple):
    """The colours of the page, of the card on it, and of plain and muted text."""

    page: str
    card: str
    ink: str
    muted: str


LIGHT = Theme(page="#f4f5f7", card="#ffffff", ink="#1c2128", muted="#59636e")
DARK = Theme(page="#0b0e13", card="#151a21", ink="#e8edf2", muted="#a0aab5")


def side(strength: float, signed: bool = True) -> str:
    """Return the colour of a weight's sign."""
    if not signed:
        return UNSIGNED if strength > 0 else NEGATIVE
    return SUPPORTS if strength > 0 else OPPOSES


def opacity(strength: float) -> float:
    """Return a highlight's opacity. Dark and light text both stay readable on the strongest."""
    return 0.0 if abs(strength) < FAINTEST else 0.07 + 0.53 * abs(strength)


def underline_opacity(strength: float) -> float:
    """Return the opacity of the line under a highlight, which is solid for and dotted against."""
    return 0.25 + 0.75 * abs(strength)
