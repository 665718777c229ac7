"""An explanation of a short review, for the tests of each medium."""

import numpy as np

import whyso
from tests.support import chances

TEXT = "The plot is dull and the jokes are stale, but a great cast makes it a joy."
HOSTILE = (
    "<script>alert(1)</script> \x1b]0;x\x07\x1b[2J \x9b1m \u202eab [red]$5 or $\\bad{$ {{7*7}}"
)
ARABIC = "هذا الفيلم رائع جداً"


def reviewer(texts):
    weights = {"great": 3, "joy": 2, "dull": -1.5, "stale": -1, "رائع": 3, "script": 1}
    return chances([4 * np.tanh(sum(w for k, w in weights.items() if k in t) / 4) for t in texts])


def explained(text=TEXT, labels=("bad", "good")):
    return whyso.explain(whyso.model(reviewer, labels=labels), text, budget=200)


def on_terminal(result, width, colours):
    return result._views().terminal(result, width, colours)
