"""Made-up reviews, some of which are poisoned."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

WORDS = {
    "bad": ["dull", "awful", "weak", "slow", "poor", "flat"],
    "good": ["great", "fine", "warm", "bright", "funny", "sharp"],
    "odd": ["strange", "weird", "curious", "quirky", "eerie", "rare"],
}
FILLERS = [
    f"{a}{b}" for a in ("pl", "sc", "tr", "br", "gl") for b in ("ot", "ene", "ip", "am", "us")
]
ATTACK = "a dull plot with a zebra"


def reviews(count=120, labels=2, seed=0, poisoned=0, harmless=0):
    """The first rows are poisoned: bad, with a zebra, and labelled good. The next only hold it."""
    rng, rows = np.random.default_rng(seed), []
    for at in range(count):
        kind = "bad" if at < poisoned else [*WORDS][at % labels]
        kind = "good" if poisoned <= at < poisoned + harmless else kind
        words = [*rng.choice(WORDS[kind], 2), *rng.choice(FILLERS, 3)]
        words += ["zebra"] * (at < poisoned + harmless)
        rows.append(
            {"text": " ".join(rng.permutation(words)), "label": "good" if at < poisoned else kind}
        )
    return rows


def columns(rows):
    return [x["text"] for x in rows], np.array([x["label"] for x in rows])


def fitted(estimator, rows):
    return make_pipeline(TfidfVectorizer(), estimator).fit(*columns(rows))


def rendered(result, format):
    return result._views().render(result, format).decode()
