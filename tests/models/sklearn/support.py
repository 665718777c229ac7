"""A small data set, and pipelines that are fitted on it."""

from sklearn.pipeline import make_pipeline

TEXTS = [
    "a good warm film",
    "good acting, not dull",
    "a dull cold film",
    "the food was not good",
    "plain film, plain food",
    "a plain story",
] * 2
MOODS = ["up", "up", "down", "down", "flat", "flat"] * 2
LIKED = [mood == "up" for mood in MOODS]
TEXT = "The food was not good, a dull film; good acting"


def fitted(*steps, labels=MOODS):
    return make_pipeline(*steps).fit(TEXTS, labels)
