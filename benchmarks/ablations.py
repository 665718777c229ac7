"""What each special path of the estimators gains: the same runs with that one path switched off.

The games are synthetic, and take about a minute. Each review takes as long again, on DistilBERT.
"""

import argparse
import time
from unittest.mock import patch

import numpy as np
from scipy.special import expit

import whyso
from benchmarks.common import SST2, rows
from benchmarks.tables import Table, all_masks, exact_shapley, exact_weights
from whyso.methods.gaussian_process import Kernel
from whyso.methods.lime.linear.steered import RadialKernel
from whyso.methods.search.smallest import MarginProxy

LINEAR = "whyso.methods.lime.linear"


def binary(log_odds):
    return np.column_stack([expit(-log_odds), expit(log_odds)])


def sentence(size, seed, bias=0):
    """A saturating model with pairwise interactions, tabulated on every mask."""
    rng, masks = np.random.default_rng(seed), all_masks(size) - 0.5
    pairs = np.einsum("ni,ij,nj->n", masks, rng.normal(0, 0.4, (size, size)), masks)
    sums = masks @ (rng.laplace(size=size) + bias) + pairs
    return Table(size, binary(6 * np.tanh(sums / 2)))


def relative_error(model, text, truth, **options):
    weights = whyso.explain(model, text, **options).weights
    return np.linalg.norm(weights - truth) / np.linalg.norm(truth)


def lime_errors(games, budget):
    truths = [exact_weights(game.values("log-odds"), blended=True) for game in games]
    cases = [*zip(games, truths, strict=True)]
    return lambda: [
        relative_error(game, game.text, truth, method="lime", budget=budget)
        for game, truth in cases
    ]


def shapley_errors(games, budget):
    cases = [(game, exact_shapley(game.values("log-odds"))) for game in games]
    options = {"method": "shapley", "budget": budget}
    return lambda: [relative_error(game, game.text, truth, **options) for game, truth in cases]


def review_faithfulness(model, texts, *, more_edits):
    """Faithfulness under deletion. `more_edits` doubles the edits from the neighbourhood."""
    from benchmarks.common import distilbert
    from benchmarks.peers import Predict
    from benchmarks.quality import faithfulness, words_of

    for text in texts:
        size = len(words_of(text))
        budget = 3 * size + 3 * max(44, 7_000 // size) + 29 if more_edits else None
        why = whyso.explain(model, text, unit="word", budget=budget)
        label = why.labels.index(why.target)
        yield faithfulness(Predict(), distilbert()[1].mask_token, text, label, why.weights)[0]


def compare_closeups(count):
    """Without close-ups, as many calls go to edits from the neighbourhood, which cost as much."""
    texts = dict.fromkeys(row["text"] for row in rows("reviews/dvd"))
    texts = [text for text in texts if 110 <= len(text.split()) <= 140][:count]
    model = whyso.model(SST2, full_precision=True)
    own = [*review_faithfulness(model, texts, more_edits=False)]
    with patch(f"{LINEAR}.excerpts._MIN_CLOSEUPS", np.inf):
        other = [*review_faithfulness(model, texts, more_edits=True)]
    report("close-ups of reviews: faithfulness", own, other, "")


def counterfactual_sizes(games, budget):
    options = {"method": "counterfactual", "budget": budget}
    return lambda: [len(whyso.explain(g, g.text, **options).chosen) for g in games]


def report(name, own, other, time_ratio):
    error = np.std(np.subtract(other, own), ddof=1) / len(own) ** 0.5
    print(f"| {name} | {np.mean(own):.3g} | {np.mean(other):.3g} ± {error:.1g} | {time_ratio} |")


def compare(name, measure, switch_off):
    """Print the mean figure and the processor time, with a path and without it."""
    started = time.process_time()
    own, between = measure(), time.process_time()
    with switch_off:
        other = measure()
    report(name, own, other, f"{(time.process_time() - between) / (between - started):.2f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, help="also test close-ups on so many real reviews")
    reviews = parser.parse_args().reviews
    games = [sentence(14, seed) for seed in range(12)]
    print("| path: figure | with it | without it | time without it |\n|---|---|---|---|")
    lime = lime_errors(games, 600)
    lime()  # The first use imports code.
    compare("LIME's steering: error", lime, patch(f"{LINEAR}.choice._STEERED_CALLS", ()))
    in_double = patch.object(RadialKernel, "multiply", Kernel.multiply)
    compare("its proxy in float32: error", lime, in_double)
    whole = patch("whyso.methods.gaussian_process._SMALLEST_BLOCK", np.inf)
    compare("its inverse by blocks: error", lime, whole)

    unsteered = patch("whyso.methods.shapley._MAX_PROXY_PAIRS", 0)
    no_proxy = patch("whyso.methods.shapley._MAX_PROXY_FEATURES", 0)
    for budget in (500, 2_000):
        name = f"Shapley's steering at {budget:,} calls: error"
        compare(name, shapley_errors(games[:6], budget), unsteered)
    compare("Shapley's proxy at 5,000 calls: error", shapley_errors(games[:3], 5_000), no_proxy)

    rng = np.random.default_rng(0)
    at_random = patch.object(MarginProxy, "likeliest", lambda _, sets, n: rng.permutation(sets)[:n])
    hard = [sentence(16, seed, bias=1) for seed in range(30)]
    compare("a search's proxy: words changed", counterfactual_sizes(hard, 100), at_random)
    if reviews:
        compare_closeups(reviews)


if __name__ == "__main__":
    main()
