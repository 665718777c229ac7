"""Shapley values beside shap's KernelExplainer and shapiq's estimators, at the same calls."""

import argparse
import hashlib
import warnings
from collections import defaultdict
from itertools import compress

import numpy as np

import whyso
from benchmarks.common import SST2, batched_predict, rows
from benchmarks.peers import hurried
from benchmarks.tables import CACHE, exact_shapley, held_out_tables

BUDGETS = (500, 2_000)
REFERENCE_CALLS = 16_000
SHAPIQ = {
    "KernelSHAP": {"pairing_trick": True},
    "kADDSHAP": {"pairing_trick": True, "max_order": 2},
    "kADDSHAP of order 3": {"pairing_trick": True, "max_order": 3},
    "UnbiasedKernelSHAP": {"pairing_trick": True},
    "SVARM": {"pairing_trick": True},
    "PermutationSamplingSV": {},
    "OwenSamplingSV": {},
    "StratifiedSamplingSV": {},
}


class TabulatedGame:
    """A game whose Shapley values are known exactly."""

    def __init__(self, table):
        self.model, self.text, self.size = table, table.text, table.size
        self._values = table.values("log-odds")
        self.truth, self.truth_error = exact_shapley(self._values), 0

    def values(self, masks):
        return self._values[(np.atleast_2d(masks) > 0.5) @ (1 << np.arange(self.size))]


class LiveGame:
    """Too long to tabulate. The truth is a long run with a seed of its own, computed once."""

    def __init__(self, model, words):
        self.text, self.size, self._words, self._known = " ".join(words), len(words), words, {}
        self.model, self._label = model, int(batched_predict([self.text]).argmax())
        path = CACHE / f"shapley-{hashlib.sha256(self.text.encode()).hexdigest()[:16]}.npy"
        if not path.exists():
            why = whyso.explain(model, self.text, method="shapley", budget=REFERENCE_CALLS, seed=99)
            CACHE.mkdir(parents=True, exist_ok=True)
            np.save(path, [why.weights, why.stderr])
        self.truth, self.truth_error = np.load(path)

    def values(self, masks):
        texts = [" ".join(compress(self._words, mask > 0.5)) for mask in np.atleast_2d(masks)]
        if fresh := sorted(set(texts) - set(self._known), key=len):
            with hurried():
                odds = np.log(batched_predict(fresh, batch=32))
            self._known.update(
                zip(fresh, odds[:, self._label] - odds[:, 1 - self._label], strict=True)
            )
        return np.array([self._known[text] for text in texts])


def by_shap(game, budget, seed):
    import shap

    np.random.seed(seed)  # noqa: NPY002 (shap draws from the global state)
    explainer = shap.KernelExplainer(game.values, np.zeros((1, game.size)))
    return explainer.shap_values(np.ones(game.size), nsamples=budget - 2, l1_reg=False, silent=True)


def by_shapiq(name, game, budget, seed):
    import shapiq

    estimator = getattr(shapiq, name.split()[0])(n=game.size, random_state=seed, **SHAPIQ[name])
    return estimator.approximate(budget, game.values).get_n_order_values(1)


def measure(games, budget, seeds, peers):
    errors, covered = defaultdict(list), []
    for game in games:
        for seed in range(seeds):
            why = whyso.explain(game.model, game.text, method="shapley", budget=budget, seed=seed)
            assert len(why.features) == game.size
            covered.extend(
                np.abs(why.weights - game.truth) <= 1.96 * np.hypot(why.stderr, game.truth_error)
            )
            found = {"whyso": why.weights, "shap": by_shap(game, budget, seed)}
            found |= {name: by_shapiq(name, game, budget, seed) for name in peers}
            for name, weights in found.items():
                errors[name].append(
                    np.linalg.norm(weights - game.truth) / np.linalg.norm(game.truth)
                )
    means = {name: np.mean(each) for name, each in errors.items()}
    ours, theirs = means.pop("whyso"), means.pop("shap")
    best = min(means, key=means.get)
    print(
        f"| {len(games)} of {games[0].size} words | {budget:,} | {ours:.4f} "
        f"| {np.mean(covered):.1%} | {theirs:.4f} | {ours / theirs:.2f} "
        f"| {means[best]:.4f} ({best}) | {ours / means[best]:.2f} |",
        flush=True,
    )


def long_games(size=20, count=3):
    sentences = [row["text"].split() for row in rows("sst2/dev")[100:]]
    plain = [s for s in sentences if len(s) == size and all(w.isalpha() or w in ",." for w in s)]
    model = whyso.model(SST2)
    return [LiveGame(model, words) for words in plain[:count]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="sentences of 20 words instead")
    warnings.simplefilter("ignore")
    if parser.parse_args().long:
        groups, seeds, peers = [long_games()], 2, [*SHAPIQ][:3]
        truth_error = np.mean(
            [np.linalg.norm(g.truth_error) / np.linalg.norm(g.truth) for g in groups[0]]
        )
        print(f"The reference's own error is about {truth_error:.4f}.\n")
    else:
        groups = [[*map(TabulatedGame, tables)] for tables in held_out_tables().values()]
        seeds, peers = 2, SHAPIQ
    print("| games | calls | whyso | coverage | shap | ratio | shapiq's best | ratio |")
    print("|---|---|---|---|---|---|---|---|")
    for games in groups:
        for budget in BUDGETS:
            measure(games, budget, seeds, peers)


if __name__ == "__main__":
    main()
