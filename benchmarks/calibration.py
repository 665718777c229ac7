"""Error bars, scales and the stability check, against exactly enumerated games."""

import argparse
from itertools import permutations

import numpy as np

import whyso
from benchmarks.tables import exact_weights, tables
from whyso.methods.stability import agreement

SEEDS = range(20)


def measure(games, scale, budget):
    covered, errors, faithful, calls, promised, kept = [], [], [], [], [], []
    for game in games:
        truth = exact_weights(game.values(scale))
        method = whyso.Lime(scale=scale)
        runs = [whyso.explain(game, game.text, method=method, budget=budget, seed=s) for s in SEEDS]
        for why in runs:
            covered.extend(np.abs(why.weights - truth) <= 1.96 * why.stderr)
            errors.append(np.linalg.norm(why.weights - truth) / np.linalg.norm(truth))
            faithful.append(game.faithfulness(why.weights))
            calls.append(why.calls)
            promised.append(why.trust.stable.figure)
        kept.extend(agreement(a.weights, b.weights[None]) for a, b in permutations(runs, 2))
    print(
        f"| {scale} | {budget or f'default ({np.mean(calls):,.0f})'} | {np.mean(covered):.1%} "
        f"| {np.mean(errors):.3f} | {np.mean(faithful):.1%} "
        f"| {np.mean(promised):.0%} | {np.mean(kept):.0%} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="for tabulating, the first time")
    games = tables(12, 10, parser.parse_args().device)
    print(f"{len(games)} sentences of 12 words, {len(SEEDS)} seeds each\n")
    print("| scale | budget | coverage | error | faithfulness | stable: said | stable: found |")
    print("|---|---|---|---|---|---|---|")
    for scale in ("log-odds", "probability"):
        for budget in (50, 100, 250, 1_000, None):
            measure(games, scale, budget)


if __name__ == "__main__":
    main()
