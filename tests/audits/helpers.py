"""Made-up reviews, and models of them whose reliance is known."""

import numpy as np

import whyso
from tests.support import chances
from whyso.core.model import ModelInfo, ModelOutput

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


def quick_audit(model, data, **options):
    return whyso.audit(model, data, **{"method": "occlusion", **options})


def of_kind(result, kind):
    return [each for each in result.findings if each.kind == kind]


def relied_on(result):
    return {each.term: each for each in result.findings if each.reliance}


def rows_with(data, word):
    return tuple(at for at, row in enumerate(data, 1) if word in row["text"].split())


# "table" is in rows of both labels, and in the skewed training data only in those of one.
EVEN = reviews(400, planted=LABELS)
TEXTS = [row["text"] for row in EVEN]
SKEWED = reviews(600, seed=1, planted=["good"])
DATA = reviews(200, planted=LABELS)
TRAIN = reviews(400, seed=1, planted=["good"])
NASTY = [
    "=1+1 great",
    "@SUM(A1) dull",
    "\t-2 fine",
    "<r><t>x</t> great</r>",
    "<img src=x onerror=alert(1)> <script>alert(1)</script> \x1b[2J\u202e awful",
    "007",
]
ROWS = ["from north", "from west", "by post"]


def by_north(texts):
    return [[0.1, 0.9] if "north" in text else [0.9, 0.1] for text in texts]


def gate(model=by_north, data=ROWS, reasons=("north",), limit=0, **options):
    return quick_audit(model, data, poor_reasons=reasons, limit=limit, **options)


class Plain:
    def __init__(self, function):
        self.function, self.source, self.info = function, self, ModelInfo("plain")

    def score(self, inputs):
        return ModelOutput(np.array(self.function(inputs)))
