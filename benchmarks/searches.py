"""Counterfactuals, sufficient sets and anchors, against exactly enumerated games."""

import argparse

import numpy as np

import whyso
from benchmarks.tables import all_masks, held_out_tables


def greedy_deletion(values, size):
    """Martens and Provost: delete the most helpful word until it flips, then put back the rest."""
    kept, order = 2**size - 1, []
    while values[kept] >= 0 and kept:
        bit = min((1 << j for j in range(size) if kept >> j & 1), key=lambda b: values[kept ^ b])
        kept ^= bit
        order.append(bit)
    if values[kept] >= 0:
        return None
    while needless := [bit for bit in order if values[kept | bit] < 0]:
        kept |= needless[0]
        order.remove(needless[0])
    return len(order)


def smallest_sets(games, budget, seeds):
    rows = []
    for game in games:
        values, probability = game.values("log-odds"), game.values("probability")
        kept = all_masks(game.size).sum(axis=1)
        least = min((game.size - kept)[values < 0], default=None)
        fewest = kept[(values > 0) & (probability >= 0.9 * probability[-1])].min()
        for seed in range(seeds):
            flip, enough = (
                whyso.explain(game, game.text, method=method, budget=budget, seed=seed)
                for method in ("counterfactual", "sufficient")
            )
            size = flip.chosen and len(flip.chosen)
            greedy = greedy_deletion(values, game.size)
            rows.append(
                (
                    least or np.nan,
                    size == least,
                    flip.run.stopped == "complete",
                    flip.calls,
                    greedy == least,
                    len(enough.chosen) == fewest,
                )
            )
    rows = np.array(rows, dtype=float)
    flippable = rows[~np.isnan(rows[:, 0])]
    _, right, proven, calls, greedy, _ = flippable.mean(axis=0)
    print(
        f"| {budget} | {right:.1%} | {proven:.0%} | {calls:.0f} "
        f"| {greedy:.1%} | {rows[:, 5].mean():.1%} |",
        flush=True,
    )
    return flippable[::seeds, 0].astype(int)


def anchors(games, budget, seeds):
    rows = []
    for game in games:
        stays, subsets = game.values("log-odds") > 0, np.arange(2**game.size)
        best = whyso.explain(game, game.text, method="anchor", budget=2**game.size)
        for seed in range(seeds):
            body = whyso.explain(game, game.text, method="anchor", budget=budget, seed=seed).body
            held = sum(1 << index for index in body.chosen)
            truth = stays[subsets & held == held].mean()
            extra = len(body.chosen) - len(best.chosen)
            rows.append((truth >= body.lower_bound, truth >= 0.95, truth, extra))
    covered, reached, precision, extra = np.mean(rows, axis=0)
    print(
        f"| {budget:,} | {covered:.1%} | {reached:.0%} | {precision:.3f} | {extra:.2f} |",
        flush=True,
    )


def report(games, seeds):
    print(
        "| budget | least change found | proven | mean calls | greedy | smallest sufficient set |"
    )
    print("|---|---|---|---|---|---|")
    for budget in (100, 250, 500):
        sizes = smallest_sets(games, budget, seeds)
    counts = ", ".join(f"{n} of size {k}" for k, n in enumerate(np.bincount(sizes)) if n)
    print(f"\n{len(sizes)} of {len(games)} games can be flipped. Least changes: {counts}.\n")
    print(
        "| budget | bound holds | precision reaches 0.95 | mean precision | words over the least |"
    )
    print("|---|---|---|---|---|")
    for budget in (250, 500, 1_500):
        anchors(games, budget, seeds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    games = [game for each in held_out_tables().values() for game in each]
    report(games, parser.parse_args().seeds)


if __name__ == "__main__":
    main()
