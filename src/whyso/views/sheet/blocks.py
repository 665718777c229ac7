"""The former names of blocks."""

from whyso.views.blocks import Block, Heading, Paragraph, Table, VerdictBox
from whyso.views.blocks import Report as Sheet

__all__ = ["Block", "Prose", "Sheet", "Table"]


def Prose(text: str, tone: str = "muted") -> Block:
    """Return the block for a tone."""
    others = {"heading": Heading(text), "verdict": VerdictBox(text), "plain": Paragraph(text)}
    return others.get(tone) or Paragraph(text, "muted")
