"""The texts and the data that several tests of `evaluate` use."""

import numpy as np

TEXTS = [f"a {'very ' * n}great but dull film" for n in range(6)]


def faithfulness(found):
    return {name: result.scores["faithfulness"].value for name, result in found.results.items()}


EFFECTS = {"great": 2.0, "fine": 1.0, "dull": -1.5, "awful": -2.5}


FILLER = [f"x{'y' * n}" for n in range(1, 25)]


def reviews(count, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for _ in range(count):
        words = rng.permutation([*rng.choice([*EFFECTS], 2, replace=False), *FILLER]).tolist()
        text, label = " ".join(words), int(sum(EFFECTS.get(word, 0) for word in words) > 0)
        spans = {w: [text.index(w), text.index(w) + len(w)] for w in words if w in EFFECTS}
        marked = [span for word, span in spans.items() if (EFFECTS[word] > 0) == label]
        rows.append({"text": text, "label": label, "rationales": marked})
    return rows


def leave_one_out(case):
    return case.score(np.ones(len(case.features))) - case.score(1 - np.eye(len(case.features)))


BAD = {
    "reversed": lambda case: -leave_one_out(case),
    "blind": lambda case: [len(feature.text) for feature in case.features],
    "silent": lambda case: {},
    "lexicon": lambda case: [EFFECTS.get(f.text, 0) * (2 * case.target - 1) for f in case.features],
}


def score(found, method, measure):
    return found.results[method].scores[measure]
