"""Probes of every layer of BERT-base on the English Web Treebank: figures, time and memory.

With --parts, it instead times whyso's own algorithms beside SciPy's and scikit-learn's.
"""

import argparse
import tempfile
from pathlib import Path
from time import process_time

import numpy as np
from scipy import sparse, stats
from scipy.sparse import csgraph
from sklearn.linear_model import LogisticRegression

import whyso
from benchmarks.common import BERT, DATA, machine, peak_megabytes, timed
from whyso.probes import structural
from whyso.probes.classification import LinearProbeTrainer, predict
from whyso.probes.states import LayerFile, standardise, to_bfloat16


def microseconds(function, inputs):
    """Return the mean processor time of a function on each of some inputs."""
    started = process_time()
    for given in inputs:
        function(given)
    return 1e6 * (process_time() - started) / len(inputs)


def scipy_tree_distances(heads):
    """Return the lengths of the paths in a tree whose root is its first word."""
    size = len(heads)
    links = sparse.csr_array((np.ones(size - 1), (np.arange(1, size), heads[1:])), (size, size))
    return csgraph.shortest_path(links, directed=False)


def compare_tree_algorithms(rng, length=15):
    """Print the time per sentence of each tree algorithm, and of SciPy's."""
    heads = [np.array([-1, *map(rng.integers, range(1, length))]) for _ in range(500)]
    distances = [structural.squared_distances(rng.normal(size=(length, 64))) for _ in heads]
    punctuation = np.zeros(length, dtype=bool)
    cases = {
        "tree distances": (
            heads,
            lambda each: structural.squared_distances(structural.path_vectors(each)),
            scipy_tree_distances,
        ),
        "spanning tree": (
            distances,
            lambda each: structural.minimum_spanning_edges(each, punctuation),
            lambda each: csgraph.minimum_spanning_tree(np.triu(each, 1)).nonzero(),
        ),
        "rank correlation": (
            distances,
            lambda each: structural.rank_correlations(each, each),
            lambda each: [stats.rankdata(each, axis=-1) for _ in range(2)],
        ),
    }
    for name, (inputs, ours, theirs) in cases.items():
        own, other = microseconds(ours, inputs), microseconds(theirs, inputs)
        print(f"{name}, {length} words: {own:.0f} µs, and with SciPy {other:.0f} µs")


def compare_logistic_regression(rng, rows=20_000, width=768, classes=17):
    """Print the time and accuracy of a linear probe on correlated states, and of scikit-learn's."""
    mixing = rng.normal(size=(width, width)) / np.sqrt(np.arange(1, width + 1))[:, None]
    states = (rng.normal(size=(rows, width)) @ mixing).astype(np.float32)
    labels = (states @ rng.normal(size=(width, classes))).argmax(axis=1)
    size = rows * 4 // 5
    with tempfile.TemporaryDirectory() as folder:
        layer = LayerFile(0, Path(folder, "layer"), width, np.arange(rows + 1))
        layer.path.write_bytes(to_bfloat16(states))
        train, test = standardise(layer, np.arange(size), np.arange(size, rows), pooled=False)
        x, test_x = (np.vstack([chunk.states for chunk in part]) for part in (train, test))
    fits = {
        "whyso": lambda: predict(test, LinearProbeTrainer(train, classes).fit(labels, size)),
        "scikit-learn": lambda: (
            LogisticRegression(C=16 / width, max_iter=1_000).fit(x, labels[:size]).predict(test_x)
        ),
    }
    for name, fit in fits.items():
        started = process_time()
        accuracy = np.mean(fit() == labels[size:])
        print(f"logistic regression, {name}: {process_time() - started:.1f} s, {accuracy:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=BERT)
    parser.add_argument("--cache")
    parser.add_argument("--out", action="append", default=[])
    parser.add_argument("--parts", action="store_true")
    options = parser.parse_args()
    if options.parts:
        print(machine())
        compare_tree_algorithms(np.random.default_rng(0))
        compare_logistic_regression(np.random.default_rng(0))
        return
    found, seconds = timed(lambda: whyso.probe(options.model, DATA / "ud_ewt", cache=options.cache))
    for path in options.out:
        found.save(path)
    print(f"{machine()}\n\n{found}\n\n{seconds / 60:.1f} minutes, {peak_megabytes():.0f} MB.")


if __name__ == "__main__":
    main()
