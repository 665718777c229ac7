"""What the experiments share: their arguments, the review corpora, and figures for either theme."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import pyplot

from benchmarks.common import DATA, ROOT, rows

RAW, EFFECTIVE = "#e8710a", "#2f81f7"
THEMES = {"light": ("#1c2128", "#ffffff"), "dark": ("#e8edf2", "#151a21")}


def parse_arguments(description, given=None):
    """Parse the command line that every experiment takes, or the list `given` in its place."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", nargs="?", type=Path, default=DATA, help="the folder of data")
    parser.add_argument("--quick", action="store_true", help="a few rows, and no figure")
    return parser.parse_args(given)


def split_reviews(name, folder):
    """Return training and test (texts, labels), four to one, without the repeated texts.

    They are in lower case, as in the files of word counts that the LIME paper read.
    """
    distinct = {row["text"].lower(): row["label"] for row in rows(f"reviews/{name}", folder)}
    order = np.random.default_rng(0).permutation(len(distinct))
    texts, labels = (
        np.array([*distinct], dtype=object)[order],
        np.array([*distinct.values()])[order],
    )
    split = len(order) * 4 // 5
    return (texts[:split].tolist(), labels[:split]), (texts[split:].tolist(), labels[split:])


def print_table(header, lines):
    """Print a Markdown table, a line at a time."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for line in lines:
        print(f"| {' | '.join(map(str, line))} |", flush=True)


def with_interval(score, scale=1, digits=2):
    """Format a score with its interval."""
    value, low, high = (
        None if x is None else f"{scale * x:.{digits}f}"
        for x in (score.value, score.low, score.high)
    )
    return f"{value}" if low is None else f"{value} ({low} to {high})"


def truncate(tokenizer, text, length):
    """Return the start of a text that makes so many tokens, [CLS] and [SEP] included."""
    made = tokenizer(text, truncation=True, max_length=length, return_offsets_mapping=True)
    return text[: made["offset_mapping"][-2][1]]


def save_figure(name, draw):
    """Save a figure in docs/images, for each theme. `draw` makes it."""
    for scheme, (ink, ground) in THEMES.items():
        inks = ("text.color", "axes.labelcolor", "xtick.color", "ytick.color", "axes.edgecolor")
        style = {
            **dict.fromkeys(inks, ink),
            **dict.fromkeys(("figure.facecolor", "axes.facecolor"), ground),
            **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
            "figure.constrained_layout.use": True,
        }
        with pyplot.rc_context(style):
            figure = draw()
            figure.savefig(ROOT / "docs" / "images" / f"{name}-{scheme}.png", dpi=110)
            pyplot.close(figure)
