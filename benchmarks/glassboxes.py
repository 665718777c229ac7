"""Glass boxes: accuracy and training time on SST-2, and a planted rule of order."""

import argparse

import numpy as np

import whyso
from benchmarks.common import machine, rows, timed

SIZES = {"linear": (100, 500), "automaton": (100, 500), "tree": (15, 100), "rules": (15, 100)}


def in_order(texts, seed, words=("alpha", "omega")):
    """Insert both words into each text at random places. Its label tells which comes first."""
    rng, made = np.random.default_rng(seed), []
    for text in texts:
        own, label = text.split(), int(rng.integers(2))
        early, late = np.sort(rng.integers(len(own) + 1, size=2))
        own.insert(late, words[label])
        own.insert(early, words[1 - label])
        made.append({"text": " ".join(own), "label": label})
    return made


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    real = rows("sst2/train"), rows("sst2/dev")
    planted = [in_order([row["text"] for row in part], seed) for seed, part in enumerate(real)]
    print(f"{machine()}\n\n| kind | size | SST-2 | seconds | planted order |\n" + "|---" * 5 + "|")
    for kind, sizes in SIZES.items():
        for size in sizes:
            (box, seconds), (other, _) = (
                timed(lambda: whyso.fit_glassbox(train, kind, size=size, test=test))  # noqa: B023
                for train, test in (real, planted)
            )
            figures = f"{box.trial.accuracy.value:.1%} | {seconds:.1f}"
            print(f"| {kind} | {size} | {figures} | {other.trial.accuracy.value:.1%} |", flush=True)


if __name__ == "__main__":
    main()
