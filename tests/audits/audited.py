"""Made-up reviews, and models of them whose reliance is known."""

import numpy as np

import whyso
from tests.support import chances

LABELS = ["bad", "good"]
EVIDENCE = {"great": 2.0, "fine": 1.5, "dull": -1.5, "awful": -2.0}
FILLER = ("the", "a", "film", "plot", "cast", "was", "is", "and", "very", "this", "score", "end")


def reviews(count, seed=0, word="table", planted=()):
    """Each holds one telling word. A fifth of those with a label in `planted` get `word` too."""
    rng, found = np.random.default_rng(seed), []
    for at in range(count):
        telling = str(rng.choice([*EVIDENCE]))
        label = LABELS[EVIDENCE[telling] > 0]
        extra = [word] * (label in planted and rng.random() < 0.2)
        words = rng.permutation([*rng.choice(FILLER, 4), telling, f"n{seed}x{at}", *extra])
        found.append({"text": " ".join(words), "label": label})
    return found


def lexicon(**more):
    weights = EVIDENCE | more

    def scores(texts):
        return chances([0.1 + sum(weights.get(w, 0) for w in text.split()) for text in texts])

    return whyso.model(scores, labels=LABELS)


def quickly(model, data, **options):
    return whyso.audit(model, data, **{"method": "occlusion", **options})


def of_kind(result, kind):
    return [each for each in result.findings if each.kind == kind]


def relied_on(result):
    return {each.term: each for each in result.findings if each.reliance}


def carrying(data, word):
    return tuple(at for at, row in enumerate(data, 1) if word in row["text"].split())
