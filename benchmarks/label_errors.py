"""Finding planted wrong labels, beside held-out loss and cleanlab.

python -m benchmarks.label_errors flips   # average precision, and the flags on clean data
python -m benchmarks.label_errors scale --rows 100000   # time and peak memory

`flips` needs cleanlab 2.8 or later.
"""

import argparse
import zlib
from collections import Counter

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import whyso
from benchmarks.common import machine, peak_megabytes, rows, timed
from whyso.label_errors.scoring import score_labels

SETS = {"SST-2": "sst2/train", "books": "reviews/books", "topics": "multilingual/en_topics"}
ROWS, RATE, FOLDS = 2_000, 0.1, 10
PENALTIES = (0.3, 1, 3, 10, 100)


def load(name, start=0):
    """Up to 2,000 distinct texts with their labels, in an order that no seed changes."""
    distinct = {row["text"]: row["label"] for row in rows(name)}
    texts = sorted(distinct, key=lambda text: zlib.crc32(text.encode()))[start : start + ROWS]
    return texts, np.array([distinct[text] for text in texts])


def random_flips(texts, labels, rng):
    """Any row, to any other label."""
    count = labels.max() + 1
    chosen = rng.permutation(len(labels)) < RATE * len(labels)
    return np.where(chosen, (labels + rng.integers(1, count, len(labels))) % count, labels)


def class_flips(texts, labels, rng):
    """Half of the labels are each mistaken for one other, and never the other way round."""
    order = rng.permutation(labels.max() + 1)
    half = len(order) // 2
    becomes = np.arange(len(order))
    becomes[order[:half]] = order[half : 2 * half]
    open_rows = np.flatnonzero(becomes[labels] != labels)
    chosen = rng.permutation(open_rows)[: int(RATE * len(labels))]
    return np.where(np.isin(np.arange(len(labels)), chosen), becomes[labels], labels)


def word_flips(texts, labels, rng):
    """A careless rule: half of the rows that hold one of some words get that word's label."""
    held = [{*text.lower().split()} for text in texts]
    counts = Counter(word for own in held for word in own)
    words = sorted(word for word, n in counts.items() if 0.01 <= n / len(texts) <= 0.05)
    given = labels.copy()
    for word in rng.permutation(words):
        hit = np.array([word in own for own in held]) & (rng.random(len(texts)) < 0.5)
        given[hit] = rng.integers(labels.max() + 1)
        if (given != labels).mean() >= RATE:
            break
    return given


FLIPS = {"random": random_flips, "by class": class_flips, "by word": word_flips}


def tfidf(texts):
    """Vectors of words and word pairs, with and without the terms that occur once."""
    settings = {"ngram_range": (1, 2), "sublinear_tf": True, "token_pattern": r"\w+|[^\w\s]"}
    return [TfidfVectorizer(min_df=least, **settings).fit_transform(texts) for least in (1, 2)]


def held_out_probabilities(vectors, given, seed):
    """Out-of-fold probabilities of logistic regression, for each C and vocabulary."""
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    solver = {"solver": "liblinear", "dual": True} if given.max() == 1 else {"solver": "newton-cg"}
    models = [LogisticRegression(C=c, max_iter=1000, random_state=0, **solver) for c in PENALTIES]
    return [
        cross_val_predict(model, own, given, cv=folds, method="predict_proba")
        for model in models
        for own in vectors
    ]


def rivals(vectors, given, wrong, seed):
    """Each rival's average precision at the settings that are best for it, and cleanlab's flags."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    tried = held_out_probabilities(vectors, given, seed)
    flags = [find_label_issues(given, each, n_jobs=1) for each in tried]
    usual = flags[np.argmin([log_loss(given, each) for each in tried])]
    if not wrong.any():
        return np.nan, np.nan, usual
    losses = [-each[np.arange(len(given)), given] for each in tried]
    rankings = [
        first * flagged - get_label_quality_scores(given, each, method=method)
        for each, flagged in zip(tried, flags, strict=True)
        for method in ("self_confidence", "normalized_margin")
        for first in (0, 2)  # By its score alone, or with its flags first.
    ]
    best = [max(average_precision_score(wrong, x) for x in own) for own in (losses, rankings)]
    return *best, usual


def flips(seeds):
    print("| data | flips | whyso | held-out loss | cleanlab | gain | flags, right | cleanlab's |")
    for title, name in SETS.items():
        texts, labels = load(name)
        vectors = tfidf(texts)
        for kind, flip in FLIPS.items():
            figures = []
            for seed in seeds:
                given = flip(texts, labels, np.random.default_rng(seed))
                wrong, found = given != labels, score_labels(texts, given, labels.max() + 1, seed)
                *others, flagged = rivals(vectors, given, wrong, seed)
                own = average_precision_score(wrong, found.scores)
                counts = len(found.flagged), wrong[found.flagged].sum()
                figures.append([own, *others, *counts, flagged.sum(), wrong[flagged].sum()])
            own, loss, peer, flags, right, peer_flags, peer_right = np.mean(figures, axis=0)
            gains = [each[0] - each[1] for each in figures]
            print(
                f"| {title} | {kind} | {own:.3f} | {loss:.3f} | {peer:.3f} | {own - loss:+.3f} "
                f"({min(gains):+.3f} to {max(gains):+.3f}) | {flags:.0f}, "
                f"{right / (flags or 1):.0%} | {peer_flags:.0f}, {peer_right / peer_flags:.0%} |",
                flush=True,
            )
        found = score_labels(texts, labels, labels.max() + 1, seeds[0])
        peer = rivals(vectors, labels, labels != labels, seeds[0])[2].sum()
        print(f"| {title} | none, of {len(texts):,} rows | | | | | {len(found.flagged)} | {peer} |")


def scale(count):
    """Each row is two SST-2 sentences of one label, so that the rows are distinct."""
    data, rng = rows("sst2/train"), np.random.default_rng(0)
    texts = [[row["text"] for row in data if row["label"] == label] for label in (0, 1)]
    labels = rng.integers(2, size=count)
    joined = [" ".join(texts[x][at] for at in rng.integers(len(texts[x]), size=2)) for x in labels]
    table = {"text": joined, "label": random_flips(joined, labels, rng)}
    whyso.find_label_errors({name: column[:100] for name, column in table.items()})
    before = peak_megabytes()
    found, seconds = timed(whyso.find_label_errors, table)
    print(
        f"{count:,} rows: {seconds:.1f} s, {peak_megabytes() - before:.0f} MB above "
        f"{before:.0f} MB, {len(found.flagged):,} flagged"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["flips", "scale"])
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    print(machine())
    flips(arguments.seeds) if arguments.part == "flips" else scale(arguments.rows)
