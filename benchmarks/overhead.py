"""The default explanation beside lime's, where the model costs little or nothing."""

import argparse
import tracemalloc
from dataclasses import replace

import numpy as np
from lime.lime_text import LimeTextExplainer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyso
from benchmarks.common import machine, rows, timed
from whyso.core.model import Runtime


def by_lime(text, predict):
    return LimeTextExplainer(random_state=0).explain_instance(text, predict)


def linear_pipeline():
    train, test = rows("20news/train"), rows("20news/test")
    posts = [test[row]["text"] for row in np.random.default_rng(0).permutation(len(test))[:20]]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model.fit([row["text"] for row in train], [row["label"] for row in train])
    whyso.explain(model, train[0]["text"])
    seconds, gaps, errors, reliable = [], [], [], []
    for post in posts:
        # A single pause of the garbage collector would outweigh several of whyso's runs.
        runs = (by_lime, post, model.predict_proba), (whyso.explain, model, post)
        seconds.append([np.median([timed(*run)[1] for _ in range(3)]) for run in runs])
    as_texts = whyso.model(lambda texts: model.predict_proba(texts))
    # A cheap model is sampled plainly, with no excerpts.
    as_texts.info = replace(as_texts.info, runtime=Runtime(cheap=True))
    for post in posts:
        why, sampled = (
            whyso.explain(model, post),
            whyso.explain(as_texts, post, unit="word", budget=5_000),
        )
        gaps.extend(np.abs(why.weights - sampled.weights) <= 1.96 * sampled.stderr)
        lengths = np.linalg.norm([why.stderr, sampled.stderr, why.weights], axis=1)
        errors.append(lengths[:2] / lengths[2])
        reliable.append(why.trust.level == "reliable")
    theirs, ours = np.mean(seconds, axis=0)
    own, other = np.mean(errors, axis=0)
    print(
        f"TF-IDF, logistic regression, {len(posts)} posts: lime {theirs:.2f} s, whyso "
        f"{1e3 * ours:.1f} ms, {theirs / ours:.0f}×. Of its weights, {np.mean(gaps):.1%} lie in "
        f"the 95% intervals of 5,000 sampled texts. Relative error {own:.3f} against {other:.3f}. "
        f"It calls {np.mean(reliable):.0%} of the posts reliable.\n"
    )


def free(texts):
    """Not additive, so that no fit is cut short."""
    chance = 0.5 + 0.4 * np.sin(np.array([len(text) for text in texts]) / 97)
    return np.column_stack([chance, 1 - chance])


def peak_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def free_model():
    prose = " ".join(row["text"] for row in rows("reviews/dvd")[:200]).split()
    print("| words | features | calls | lime | whyso | share | memory | per call and feature |")
    print("|---" * 8 + "|")
    for size, repeats in ((200, 5), (2_000, 3)):
        text = " ".join(prose[:size])

        def ours(text=text):
            return whyso.explain(free, text, unit="word")

        why, peak = ours(), peak_megabytes(ours)
        pairs = [(timed(by_lime, text, free)[1], timed(ours)[1]) for _ in range(repeats)]
        theirs, own = np.median(pairs, axis=0)
        each = 1e6 * peak / why.calls / len(why.features)
        print(
            f"| {size:,} | {len(why.features):,} | {why.calls:,} | {theirs:.2f} s | {own:.3f} s "
            f"| {own / theirs:.2f} | {peak:.0f} MB | {each:.1f} bytes |"
        )


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(f"{machine()}\n")
    linear_pipeline()
    free_model()


if __name__ == "__main__":
    main()
