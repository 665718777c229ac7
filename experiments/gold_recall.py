"""Ribeiro et al. 2016, Figures 6 and 7: recall of the words that a transparent model uses."""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import whyso
from experiments.baselines import TOP, Parzen, greedy
from experiments.common import parse_arguments, print_table, split_reviews, with_interval

WIDTHS = {("books", "LR"): 2, ("books", "tree"): 2, ("dvd", "LR"): 1, ("dvd", "tree"): 8}
TEXTS = 100


def sparse_regression(rows, labels):
    """Return the least regularised L1 model that uses at most ten words of any row."""
    for strength in np.arange(10, 0, -1) / 100:
        model = LogisticRegression(l1_ratio=1, C=strength, solver="liblinear", random_state=0)
        if (rows @ (model.fit(rows, labels).coef_[0] != 0).astype(int)).max() <= TOP:
            break
    return model


def measure(corpus, kind, options):
    """Evaluate the methods' recall on one corpus, with one kind of model."""
    (texts, labels), (test, answers) = split_reviews(corpus, options.data)
    vectoriser = CountVectorizer(lowercase=False, binary=True)
    rows, words = vectoriser.fit_transform(texts), vectoriser.get_feature_names_out()
    model = (
        sparse_regression(rows, labels)
        if kind == "LR"
        else DecisionTreeClassifier(random_state=1).fit(rows, labels)
    )
    pipeline, truth = make_pipeline(vectoriser, model), dict(zip(test, answers, strict=True))
    parzen = Parzen(rows, cross_val_predict(model, rows, labels), WIDTHS[corpus, kind])

    def by_parzen(case):
        row = vectoriser.transform([case.input])
        return dict(zip(words[row.indices], parzen.gradient(row), strict=True))

    def by_greedy(case):
        row = vectoriser.transform([case.input])

        def probabilities(masks):
            edits = row[[0] * len(masks)]
            edits.data = masks.ravel().astype(int)
            return model.predict_proba(edits)[:, truth[case.input]]

        order = greedy(probabilities, row.nnz, until_flip=False)
        return {words[row.indices[at]]: TOP - place for place, at in enumerate(order)}

    def findable(case):
        """The gold words that change the model's answer in at least one of 600 random edits."""
        row, rng = vectoriser.transform([case.input]), np.random.default_rng(0)
        path = model.tree_.feature[model.decision_path(row).indices] if kind == "tree" else None
        gold = np.isin(row.indices, np.flatnonzero(model.coef_) if path is None else path)
        masks, edits = rng.random((600, row.nnz)) < rng.uniform(0.3, 1, (600, 1)), row[[0] * 600]
        found = {}
        for at in np.flatnonzero(gold):
            answers = []
            for kept in (False, True):
                edits.data = np.where(np.arange(row.nnz) == at, kept, masks).ravel().astype(int)
                answers.append(model.predict_proba(edits))
            found[words[row.indices[at]]] = float((answers[0] != answers[1]).any())
        return found

    def function(texts):
        return pipeline.predict_proba(texts)

    methods = {
        "parzen": by_parzen,
        "greedy": by_greedy,
        "findable": findable,
        "lime-paper": "lime-paper",
        "default": lambda case: whyso.explain(function, case.input, method="lime", budget=5_000),
    }
    if options.quick:
        test = [text for text in test if 300 < len(text) < 500 and " great " in text]
    sample = 2 if options.quick else TEXTS
    return whyso.evaluate(
        pipeline, test, methods, measures=["truth"], unit="lime-bag", sample=sample
    )


def main(given=None):
    """Run the experiment, print its table, and return its results."""
    options, results = parse_arguments(__doc__, given), {}
    names = ("random", "parzen", "greedy", "lime-paper", "default", "findable")

    def lines():
        for corpus, kind in [*WIDTHS][: 1 if options.quick else None]:
            found = results[corpus, kind] = measure(corpus, kind, options)
            scores = [found.results[name].scores["recall"] for name in names]
            yield (
                f"{corpus}, {kind}",
                scores[0].rows,
                *(with_interval(score, 100, 1) for score in scores),
            )
            print(*(f"{len(each.rows)} left out: {each.reason}" for each in found.unscored))

    print_table(("recall, %", "texts", *names), lines())
    return results


if __name__ == "__main__":
    main()
