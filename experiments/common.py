"""Texts of an exact length, and figures that read on a light page and on a dark one."""

from matplotlib import pyplot

from benchmarks.common import ROOT
from whyso.views import palette

RAW, EFFECTIVE = palette.OPPOSES, palette.SUPPORTS


def cut(tokenizer, text, length):
    """The start of a text that makes so many tokens, [CLS] and [SEP] included."""
    made = tokenizer(text, truncation=True, max_length=length, return_offsets_mapping=True)
    return text[: made["offset_mapping"][-2][1]]


def save(name, draw):
    """`draw` returns a figure. It is called once per theme."""
    for scheme, theme in (("light", palette.LIGHT), ("dark", palette.DARK)):
        inks = ("text.color", "axes.labelcolor", "xtick.color", "ytick.color", "axes.edgecolor")
        style = {
            **dict.fromkeys(inks, theme.ink),
            **dict.fromkeys(("figure.facecolor", "axes.facecolor"), theme.card),
            **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
            "figure.constrained_layout.use": True,
        }
        with pyplot.rc_context(style):
            figure = draw()
            figure.savefig(ROOT / "docs" / "images" / f"{name}-{scheme}.png", dpi=110)
            pyplot.close(figure)
