"""Error, error bars, order and the stability check, against exactly enumerated games."""

import argparse
from itertools import permutations

import numpy as np

import whyso
from benchmarks.peers import lime_weights
from benchmarks.tables import exact_weights, held_out_tables
from whyso.methods.stability import agreement

SEEDS = range(10)
ROWS = [
    *(("auto", "log-odds", budget) for budget in (50, 100, 250, 1_000, None)),
    ("squared-error", "log-odds", 1_000),
    ("squared-error", "probability", 1_000),
]


def error(weights, truth):
    return np.linalg.norm(weights - truth) / np.linalg.norm(truth)


def measure(games, fidelity, scale, budget):
    covered, errors, faithful, calls, promised, kept = [], [], [], [], [], []
    for game in games:
        method = whyso.Lime(scale=scale, fidelity=fidelity)
        runs = [whyso.explain(game, game.text, method=method, budget=budget, seed=s) for s in SEEDS]
        loss = runs[0].run.settings["fidelity"]
        truth = exact_weights(game.values(scale), blended=loss == "blended-loss")
        for why in runs:
            covered.extend(np.abs(why.weights - truth) <= 1.96 * why.stderr)
            errors.append(error(why.weights, truth))
            faithful.append(game.faithfulness(why.weights))
            calls.append(why.calls)
            promised.append(why.trust.stable.figure)
        kept.extend(agreement(a.weights, b.weights[None]) for a, b in permutations(runs, 2))
    spent = f"{budget:,}" if budget else f"default ({np.mean(calls):,.0f})"
    print(
        f"| {loss}, {scale} | {spent} "
        f"| {np.mean(errors):.3f} | {np.mean(faithful):.1%} | {np.mean(covered):.1%} "
        f"| {np.mean(promised):.0%} | {np.mean(kept):.0%} |",
        flush=True,
    )


def measure_lime(games):
    errors, faithful = [], []
    for game in games:
        truth = exact_weights(game.values("probability"))
        for seed in SEEDS:
            found = lime_weights(game.text, game.label, game, seed=seed)
            weights = np.array([found[word] for word in game.text.split()])
            errors.append(error(weights, truth))
            faithful.append(game.faithfulness(weights))
    print(f"| the lime package | 5,000 | {np.mean(errors):.3f} | {np.mean(faithful):.1%} | | | |")


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    games = held_out_tables()[14]
    print(f"{len(games)} sentences of 14 words, {len(SEEDS)} seeds each\n")
    print(
        "| loss, scale | calls | error | faithfulness | coverage | stable: said | stable: found |"
    )
    print("|---" * 7 + "|")
    for row in ROWS:
        measure(games, *row)
    measure_lime(games)


if __name__ == "__main__":
    main()
