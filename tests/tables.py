"""A table of a text, a category and a number, and pipelines that are fitted on it."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

FIELDS = ["note", "place", "price"]
PLACES = ["New York", "Paris", "Rome", "Oslo"]


def visits(count, seed=0):
    """Guests are happy after a good word, in Rome, and at a low price."""
    rng = np.random.default_rng(seed)
    is_good = rng.random(count) < 0.5
    notes = [
        f"{rng.choice(['good', 'lovely'] if good else ['bad', 'stale'])} "
        f"{rng.choice(['tea', 'soup', 'pie'])} {rng.choice(['outside', 'today', 'again'])}"
        for good in is_good
    ]
    place = rng.choice(PLACES, count, p=[0.4, 0.3, 0.2, 0.1])
    price = rng.gamma(4, 5, count).round(2)
    odds = 3 * (is_good - 0.5) + 2.5 * (place == "Rome") - 0.15 * (price - 20)
    label = np.where(odds + rng.normal(0, 0.5, count) > 0, "happy", "unhappy")
    cells = {"id": range(count), "note": notes, "place": place, "price": price, "label": label}
    return pd.DataFrame(cells)


def unfitted(place=None, price=None):
    columns = [
        ("words", CountVectorizer(), "note"),
        ("place", place or OneHotEncoder(), ["place"]),
        ("price", price or StandardScaler(), ["price"]),
    ]
    return make_pipeline(ColumnTransformer(columns), LogisticRegression(C=5))


@cache
def pipeline():
    frame = visits(400)
    return unfitted().fit(frame.drop(columns="label"), frame.label)
