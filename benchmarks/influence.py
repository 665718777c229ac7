"""The figures of `whyso.influence`: python -m benchmarks.influence PART."""

import argparse
import copy
import resource
from time import process_time

import numpy as np
from scipy import special, stats
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import whyso
from benchmarks.common import machine, rows
from benchmarks.qa import sentences_of


def columns(data):
    return [row["text"] for row in data], np.array([row["label"] for row in data])


def logistic(data, c=10, ngrams=1):
    steps = TfidfVectorizer(ngram_range=(1, ngrams)), LogisticRegression(C=c, max_iter=1_000)
    return make_pipeline(*steps).fit(*columns(data))


def joined_rows(count):
    """Distinct rows, each made of two SST-2 sentences of one label."""
    rng, every = np.random.default_rng(0), rows("sst2/train")
    sides = [[row["text"] for row in every if row["label"] == label] for label in (0, 1)]
    picks = ((sides[at % 2], at % 2) for at in range(count))
    return [
        {"text": " ".join(own[x] for x in rng.integers(len(own), size=2)), "label": label}
        for own, label in picks
    ]


def review_sentences(count):
    """Sentences of the book and DVD reviews, each with its review's label."""
    found = [
        {"text": text, "label": row["label"]}
        for row in (*rows("reviews/books"), *rows("reviews/dvd"))
        for text in sentences_of(row["text"])
    ]
    return [found[at] for at in np.random.default_rng(0).permutation(len(found))[:count]]


def accuracy(options):
    """The relative error on random rows, and on the top rows, against scikit-learn's refits."""
    topics, books, tests = rows("multilingual/en_topics"), rows("reviews/books"), rows("sst2/dev")
    books = [books[at] for at in np.random.default_rng(0).permutation(len(books))]
    cases = {
        "SST-2, C=1": (rows("sst2/train"), tests, 1, 1),
        "SST-2, C=10, word pairs": (rows("sst2/train"), tests, 10, 2),
        "500 book reviews, C=100": (books[:500], books[500:], 100, 1),
        "7 topics, C=10": (topics[:900], topics[900:], 10, 1),
        "20,000 sentences of reviews, C=10": (review_sentences(20_000), tests, 10, 1),
        "20,000 rows of two SST-2 sentences, C=10": (joined_rows(20_000), tests, 10, 1),
    }
    for name, (data, others, c, ngrams) in cases.items():
        model, asked = logistic(data, c, ngrams), [row["text"] for row in others[:5]]
        found = [whyso.influence(model, each, train=data, check=False) for each in asked]
        targets = [[*model.classes_].index(each.inputs[0].target) for each in found]
        (texts, labels), weights = columns(data), np.array([each.weights for each in found])
        features = model[0].transform(texts)
        tight = clone(model[1]).set_params(solver="newton-cg", tol=1e-10, warm_start=True)

        own = features, labels, model[0].transform(asked), targets

        def refit(kept, tight=tight, own=own):
            chances = tight.fit(own[0][kept], own[1][kept]).predict_proba(own[2])
            return special.logit(chances[np.arange(len(chances)), own[3]])

        every, errors = np.arange(len(data)), []
        intact = refit(every)
        for sample in (np.random.default_rng(0).choice(every, 12), np.abs(weights).argmax(axis=1)):
            truth = np.array([intact - refit(every != at) for at in sample]).T
            errors.append(np.linalg.norm(weights[:, sample] - truth) / np.linalg.norm(truth))
        print(f"{name}: {errors[0]:.2%} on random rows, {errors[1]:.2%} on the top rows")


def speed(options):
    data, asked = joined_rows(options.rows), [row["text"] for row in rows("sst2/dev")[:4]]
    whyso.influence(logistic(data[:200]), asked[0], train=data[:200])  # For the imports.
    started = process_time()
    model = logistic(data)
    fit, before = process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{len(data):,} rows: one fit takes {fit:.2f} s")
    runs = (("first", False), ("further", False), ("first", True))
    for (title, check), text in zip(runs, asked, strict=False):
        model = copy.copy(model) if title == "first" else model  # So that nothing is reused.
        started = process_time()
        whyso.influence(model, text, train=data, check=check)
        seconds = process_time() - started
        print(f"{title} query, {check=}: {seconds:.2f} s, or {seconds / fit:.1f} fits")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"peak memory: {before / 1024:.0f} MB after the fit, and {peak / 1024:.0f} MB in all")


def mistaken(model, attacks):
    """Up to 20 of some negative texts that a model takes for positive."""
    chances = whyso.model(model).score(attacks[:100]).scores
    return [text for text, own in zip(attacks, chances, strict=False) if own[1] > own[0]][:20]


def subsets(options):
    """No harmless row holds the word: to a model that counts words, one would weigh the same."""
    from benchmarks.fine_tuning import poisoned_data

    for estimator in (MultinomialNB(alpha=0.3), RandomForestClassifier(30, random_state=0)):
        for trial in options.trials:
            data, poisoned, attacks = poisoned_data(trial, harmless=0)
            model = make_pipeline(TfidfVectorizer(), estimator).fit(*columns(data))
            found = whyso.influence(model, mistaken(model, attacks), train=data)
            top = [each.row for each in found.top(12)]
            clear = (found.weights > 2 * found.stderr)[poisoned].sum()
            print(
                f"{type(estimator).__name__}: {len({*top} & {*poisoned})} of the top 12 are "
                f"poisoned, and {clear} poisoned rows are clear of 0; {found.basis}"
            )


def transformer(options):
    from benchmarks import fine_tuning, influence_peers

    for trial in options.trials:
        data, poisoned, attacks = fine_tuning.poisoned_data(trial)
        checkpoints = fine_tuning.checkpoints(trial)
        model = whyso.model((checkpoints[-1][0], fine_tuning.tokenizer()))
        asked = fine_tuning.queries() if trial == options.trials[0] else []
        wrong = mistaken(model, attacks)
        own = [
            whyso.influence(model, x, train=data, target="LABEL_1").weights for x in [*asked, wrong]
        ]
        methods = {"whyso": np.array(own)}
        for name, peer in (
            ("TracIn", influence_peers.tracin),
            ("embeddings", influence_peers.nearest),
        ):
            scores = peer(checkpoints, data, [*asked, *wrong])
            methods[name] = np.vstack([scores[: len(asked)], scores[len(asked) :].mean(axis=0)])
        for name, weights in methods.items():
            hits = len({*np.argsort(-weights[-1])[:12]} & {*poisoned})
            print(f"trial {trial}, {name}: {hits} of the top 12 are poisoned")
            if asked:
                masks, outputs = fine_tuning.halves(trial, options.subsets)
                each = [
                    stats.spearmanr(masks @ w, y)[0]
                    for w, y in zip(weights, outputs.T, strict=False)
                ]
                print(f"  datamodeling score {np.mean(each):.3f} ± {stats.sem(each):.3f}")


def main():
    parts = {each.__name__: each for each in (accuracy, speed, subsets, transformer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument(
        "--trials", type=int, nargs="+", default=[2, 3, 4], help="0 and 1 served for tuning"
    )
    parser.add_argument("--subsets", type=int, default=30)
    options = parser.parse_args()
    print(f"{machine()}\n")
    parts[options.part](options)


if __name__ == "__main__":
    main()
