"""Made-up rows whose true labels are known."""

import csv

import numpy as np

CUES = {
    "food": ["soup", "bread", "cheese", "salad", "noodles", "butter"],
    "sport": ["goal", "match", "coach", "tennis", "league", "racket"],
    "money": ["bank", "loan", "price", "salary", "invoice", "credit"],
}
FILLER = [f"{a}{b}" for a in ("ka", "lo", "mi", "nu", "pe", "ri") for b in ("n", "sta", "lk", "vo")]


def planted(count=120, flips=(3, 40, 77), labels=2, seed=0, cues=CUES, filler=FILLER, gap=" "):
    """Rows with three words of their true label. Those at `flips` are given the next label."""
    rng, names, rows = np.random.default_rng(seed), [*cues][:labels], []
    for at in range(count):
        words = [*rng.choice(cues[names[at % labels]], 3, replace=False), *rng.choice(filler, 3)]
        label = names[(at + (at in flips)) % labels]
        rows.append({"text": gap.join(rng.permutation(words)), "label": label})
    return rows


def flagged(found):
    return {each.row for each in found.flagged}


def codes(found):
    return [each.code for each in found.warnings]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [*csv.DictReader(file)]


def write_csv(path, rows, encoding="utf-8", **settings):
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0]], **settings)
        writer.writeheader()
        writer.writerows(rows)
    return path
