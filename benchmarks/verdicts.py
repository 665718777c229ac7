"""How the verdicts fall on real sentences, and whether they tell good explanations from bad."""

import argparse
from collections import Counter, defaultdict
from itertools import compress

import numpy as np

import whyso
from benchmarks.common import batched_predict, distilbert, rows

LEVELS = ("reliable", "partly checked", "doubtful", "unreliable")


def faithfulness(why, device):
    """The mean over k of p(top k kept) - p(top k removed), from the model's own forward pass."""
    words = [feature.text for feature in why.features]
    place = np.argsort(np.argsort(-why.weights, kind="stable"))
    kept = [place < k for k in range(1, len(words))]
    texts = [" ".join(compress(words, mask)) for mask in (*kept, *np.logical_not(kept))]
    chance = batched_predict(texts, device)[:, why.labels.index(why.target)]
    return chance[: len(kept)].mean() - chance[len(kept) :].mean()


def report(title, explanations, device):
    scores = defaultdict(list)
    for why in explanations:
        scores[why.trust.level].append(faithfulness(why, device))
    failed = Counter(
        name
        for why in explanations
        for name in ("stable", "fits", "matters")
        if getattr(why.trust, name).passed is False
    )
    cells = [
        f"{len(scores[level])} ({np.mean(scores[level]):.2f})" if scores[level] else "0"
        for level in LEVELS
    ]
    failures = " / ".join(str(failed[name]) for name in ("stable", "fits", "matters"))
    calls = np.median([why.calls for why in explanations])
    print(f"| {title} | {calls:,.0f} | {' | '.join(cells)} | {failures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", type=int, default=0, help="the first of the 50 sentences")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    texts = [row["text"] for row in rows("sst2/dev")[options.start : options.start + 50]]
    model = whyso.model(distilbert(options.device))
    print("Sentences per verdict, with their mean faithfulness\n")
    print(f"| budget | median calls | {' | '.join(LEVELS)} | failed: stable / fits / matters |")
    print("|---" * 7 + "|")
    default = [whyso.explain(model, text) for text in texts]
    report("default", default, options.device)
    # Barely enough calls, for a supply of explanations that are known to be poor.
    starved = [whyso.explain(model, w.input, budget=2 * len(w.features) + 35) for w in default]
    report("starved", starved, options.device)


if __name__ == "__main__":
    main()
