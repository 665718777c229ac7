"""Ribeiro et al. 2016, Figure 2: atheism against Christianity, decided by mail headers."""

import re
from collections import Counter

import numpy as np
from matplotlib import pyplot
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import whyso
from benchmarks.common import rows
from experiments.common import EFFECTIVE, RAW, parse_arguments, print_table, save_figure

POSTS = 60
HEADER = r"(?s)\A.*?(?=\n\n|\Z)"
# Only these may be shown: the posts hold real names and addresses.
FIELDS = ("nntp", "posting", "host", "from", "subject", "re", "organization", "lines", "edu", "com")


def body(text):
    """Return a post without its header."""
    return re.sub(HEADER, "", text, count=1)


def fit(texts, labels):
    """Fit an RBF SVM. Its kernel is a step of its own, which is much faster on sparse rows."""
    vectoriser = TfidfVectorizer(lowercase=False)
    train = vectoriser.fit_transform(texts)
    kernel = FunctionTransformer(lambda edits: rbf_kernel(edits, train, gamma=1))
    return make_pipeline(
        vectoriser, kernel, SVC(C=10, kernel="precomputed").fit(kernel.transform(train), labels)
    )


def header_reliance(model, texts, budget):
    """Return the share of top words that only the header holds, those words, and the flip rate."""
    poor = whyso.PoorReasons(patterns=[HEADER])
    in_header, words, flagged = [], Counter(), []
    for why in whyso.explain_many(model, texts, unit="bag", budget=budget, poor_reasons=poor):
        end = re.match(HEADER, why.input).end()
        for word in why.top(6):
            in_header.append(word.spans[-1][0] < end and bool(word.weight))
            words[word.text.lower()] += in_header[-1]
        flagged.append(not why.poor_reasons.survives)
    return np.mean(in_header), words, np.mean(flagged)


def draw(words):
    """Return the figure."""
    figure, axes = pyplot.subplots(figsize=(6, 3))
    places = np.arange(len(FIELDS))
    order = sorted(FIELDS, key=lambda field: -words["as trained"][field])
    for shift, (name, counts), colour in zip(
        (-0.2, 0.2), words.items(), (RAW, EFFECTIVE), strict=True
    ):
        axes.bar(places + shift, [counts[field] for field in order], 0.4, color=colour, label=name)
    axes.set_xticks(places, order, rotation=35, ha="right")
    axes.set(ylabel=f"of {POSTS} posts: in the top six")
    axes.legend()
    return figure


def main(given=None):
    """Run the experiment, print its table, and return its results."""
    options = parse_arguments(__doc__, given)
    (train, labels), (test, answers) = (
        zip(
            *((row["text"], row["label"]) for row in rows(f"20news/{part}", options.data)),
            strict=True,
        )
        for part in ("train", "test")
    )
    short = [text for text in np.random.default_rng(0).permutation(test) if len(text.split()) < 400]
    sample, budget = (
        ([*map(str, short[:4])], 1_000) if options.quick else ([*map(str, short[:POSTS])], 2_000)
    )
    cleaned = fit([*map(body, train)], labels)
    models = {"as trained": fit(train, labels), "retrained on bodies": cleaned}
    results, words = {}, {}
    for name, model in models.items():
        share, words[name], flagged = header_reliance(model, sample, budget)
        accuracies = [model.score(texts, answers) for texts in (test, [*map(body, test)])]
        results[name] = (*accuracies, share, flagged)
    header = ("model", "accuracy", "without headers", "top words in the header", "flips without it")
    print_table(header, [(name, *(f"{x:.1%}" for x in found)) for name, found in results.items()])
    if not options.quick:
        save_figure("newsgroups", lambda: draw(words))
    return results


if __name__ == "__main__":
    main()
