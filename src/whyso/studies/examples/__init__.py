"""Two ready studies, on made-up restaurant reviews.

The flawed model learnt from reviews in which every good meal was on a weekend day.
"""

import csv
import io
import os
from importlib.resources import files
from pathlib import Path

import numpy as np

from whyso.core.errors import FileError, quote, unknown_choice
from whyso.core.files import write_bytes
from whyso.glassbox.fit import fit_glassbox

EXAMPLES = ("flaw", "choice")
_DAYS = {"good": ("Saturday", "Sunday"), "bad": ("Monday", "Tuesday")}
_GOOD = ("delicious", "excellent", "lovely", "superb", "wonderful", "fresh", "perfect", "splendid")
_BAD = ("awful", "bland", "dreadful", "greasy", "stale", "terrible", "soggy", "disappointing")
_DISHES = ("soup", "fish", "pasta", "curry", "bread", "salad", "pie", "risotto")
_VISITS = ("We came on {}", "I had lunch here on {}", "Our team ate here on {}", "We booked for {}")
_ENDS = (
    "We sat by the window.",
    "The bill came at nine.",
    "It is near the station.",
    "I paid by card.",
)


def write_example(name: str, folder: Path) -> Path:
    """Write an example's study file, data and models into a folder, and return the first."""
    if name not in EXAMPLES:
        raise unknown_choice("example", name, EXAMPLES)
    # The choice shows only rows on which the flaw does no harm, so accuracy cannot tell.
    shown, table = _make_reviews(200, 0.8 if name == "flaw" else 1, 0), io.StringIO()
    csv.writer(table).writerows([("text", "label"), *(row.values() for row in shown)])
    contents = {
        "study.toml": (files(__name__) / f"{name}.toml").read_bytes(),
        "reviews.csv": table.getvalue().encode(),
    }
    models = {"flawed.json": (1.0, 8)} | ({"sound.json": (0.5, 16)} if name == "choice" else {})
    if taken := [each for each in (*contents, *models) if os.path.lexists(folder / each)]:
        raise FileError(f"The example would replace {quote(taken[0])}. Choose an empty folder.")
    for file, content in contents.items():
        write_bytes(folder / file, content)
    for file, (agreeing, size) in models.items():
        fit_glassbox(_make_reviews(600, agreeing, 1), size=size).save(folder / file)
    return folder / "study.toml"


def _make_reviews(count: int, agreeing: float, seed: int) -> list[dict[str, str]]:
    """Make up reviews. `agreeing` is the share whose day goes with their label."""
    rng, rows = np.random.default_rng(seed), []
    for at in range(count):
        label, other = ("good", "bad") if at % 2 else ("bad", "good")
        day = rng.choice(_DAYS[label if rng.random() < agreeing else other])
        meal = f"the {rng.choice(_DISHES)} was {rng.choice(_GOOD if label == 'good' else _BAD)}"
        text = f"{rng.choice(_VISITS).format(day)}, and {meal}. {rng.choice(_ENDS)}"
        rows.append({"text": text, "label": label})
    return rows
