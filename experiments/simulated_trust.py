"""Ribeiro et al. 2016, Table 1: can a simulated user tell which predictions to trust?"""

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, normalize
from sklearn.svm import SVC

import whyso
from experiments.baselines import TOP, Parzen, greedy
from experiments.common import parse_arguments, print_table, split_reviews

TEXTS, CALLS, DRAWS = 25, 3_000, 100
USERS = ("always trust", "random", "parzen", "greedy", "LIME")


def steps_of(kind, rows, words):
    """Return the steps of the pipeline that follow the vectoriser."""
    if kind == "LR":
        return [LogisticRegression(max_iter=1_000)]
    if kind == "NN":
        return [KNeighborsClassifier(5)]
    if kind == "SVM":
        kernel = FunctionTransformer(lambda edits: rbf_kernel(edits, rows, gamma=0.001))
        return [kernel, CalibratedClassifierCV(SVC(C=10, kernel="precomputed"), ensemble=False)]
    from experiments.lstm import word_vectors

    known, vectors = word_vectors(words)
    vectors = vectors.numpy()[np.searchsorted(known, words)]
    mean = FunctionTransformer(lambda edits: normalize(edits, "l1") @ vectors)
    return [mean, RandomForestClassifier(100, random_state=0)]


def measure(corpus, kind, options):
    """Return each simulated user's F1 on one corpus, with one kind of model."""
    (texts, labels), (test, _) = split_reviews(corpus, options.data)
    test = test[: 2 if options.quick else TEXTS]
    vectoriser = CountVectorizer(lowercase=False, binary=True, dtype=float)
    rows, words = vectoriser.fit_transform(texts), vectoriser.get_feature_names_out()
    steps = steps_of(kind, rows, words)
    model, test_rows = make_pipeline(*steps).fit(rows, labels), vectoriser.transform(test)
    decided, rng = model.predict(test_rows), np.random.default_rng(0)
    final = steps[-1].estimator if kind == "SVM" else steps[-1]
    crossed = cross_val_predict(final, steps[0].transform(rows) if steps[1:] else rows, labels)
    # The width at which the windows agree best with the model.
    parzen = max(
        (Parzen(rows, crossed, width) for width in (0.5, 1, 2, 4, 8, 16)),
        key=lambda each: np.mean((each.probabilities(test_rows) > 0.5) == decided),
    )

    cited_words = {"random": [], "greedy": []}
    weights, intact = np.zeros(test_rows.shape), np.zeros(len(test))
    for at, (text, row) in enumerate(zip(test, test_rows, strict=True)):

        def probabilities(masks, row=row, label=decided[at]):
            edits = row[[0] * len(masks)]
            edits.data = masks.ravel().astype(float)
            return model.predict_proba(edits)[:, label]

        cited_words["random"].append(rng.permutation(row.indices)[:TOP])
        cited_words["greedy"].append(row.indices[greedy(probabilities, row.nnz, until_flip=True)])
        why = whyso.explain(
            make_pipeline(vectoriser, *steps), text, method="lime-paper", target=1, budget=CALLS
        )
        intact[at] = why.predict()
        for word in why.top(TOP):
            if word.text in vectoriser.vocabulary_:
                weights[at, vectoriser.vocabulary_[word.text]] = word.weight

    scores = []
    for _ in range(DRAWS):
        marked = rng.random(len(words)) < 0.25
        cleaned = test_rows.multiply(~marked).tocsr()
        trusted = {
            "always trust": np.ones(len(test), dtype=bool),
            **{
                user: [not marked[each].any() for each in cited_words[user]] for user in cited_words
            },
            "parzen": (parzen.probabilities(cleaned) > 0.5) == decided,
            "LIME": (intact - weights @ marked > 0.5) == decided,
        }
        trustworthy = model.predict(cleaned) == decided
        scores.append([f1_score(trustworthy, trusted[user], zero_division=0) for user in USERS])
    return dict(zip(USERS, 100 * np.mean(scores, axis=0), strict=True))


def main(given=None):
    """Run the experiment, print its table, and return its results."""
    options, results = parse_arguments(__doc__, given), {}

    def lines():
        settings = [
            (corpus, kind) for corpus in ("books", "dvd") for kind in ("LR", "NN", "RF", "SVM")
        ]
        for setting in settings[: 1 if options.quick else None]:
            results[setting] = measure(*setting, options)
            yield ", ".join(setting), *(f"{score:.1f}" for score in results[setting].values())

    print_table(("F1 of a simulated user", *USERS), lines())
    return results


if __name__ == "__main__":
    main()
