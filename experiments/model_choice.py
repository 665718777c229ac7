"""Ribeiro et al. 2016, Figure 8: can a simulated user pick the model that will do better?"""

from itertools import combinations

import numpy as np
from matplotlib import pyplot
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import whyso
from experiments.baselines import TOP, greedy
from experiments.common import (
    EFFECTIVE,
    RAW,
    parse_arguments,
    print_table,
    save_figure,
    split_reviews,
)

ARTIFICIAL = [f"FAKE{n}" for n in range(10)]
SEEN = (1, 3, 5, 10, 20, 30)
DRAWS, FORESTS, PAIRS, POOL, CALLS = 4, 200, 6, 60, 500
USERS = ("SP-LIME", "RP-LIME", "SP-greedy", "RP-greedy")


def add_artificial_words(texts, labels, sides, rng):
    """Add each artificial word to a fifth of its side's texts, and to a tenth of all others."""
    added = rng.random((len(texts), len(ARTIFICIAL))) < np.where(labels[:, None] == sides, 0.2, 0.1)
    return [
        " ".join([text, *np.array(ARTIFICIAL)[row]]) for text, row in zip(texts, added, strict=True)
    ]


def submodular_pick(cited_words, count):
    """Return the submodular pick, where an explanation is a set of words, each of weight 1."""
    counts, picked = {}, []
    for word in (word for each in cited_words for word in each):
        counts[word] = counts.get(word, 0) + 1
    for _ in range(count):
        gains = [
            -1 if at in picked else sum(counts[w] ** 0.5 for w in each)
            for at, each in enumerate(cited_words)
        ]
        picked.append(int(np.argmax(gains)))
        counts |= dict.fromkeys(cited_words[picked[-1]], 0)
    return picked


class Candidate:
    """A forest, its explanations of a pool of validation texts, and what a user makes of them."""

    def __init__(self, vectoriser, forest, validation, pool):
        self.vectoriser, self.forest = vectoriser, forest
        self.rows = vectoriser.transform(validation)
        self.decided, self._known = forest.predict(self.rows), {}
        words, pipeline = vectoriser.get_feature_names_out(), make_pipeline(vectoriser, forest)
        found = [
            whyso.explain(pipeline, validation[at], unit="lime-bag", budget=CALLS) for at in pool
        ]
        self.cited_words = {
            "LIME": [{each.text for each in why.top(TOP) if each.weight} for why in found],
            "greedy": [set(words[self._greedy(at)]) for at in pool],
        }
        count = min(max(SEEN), len(pool))
        self.picked = {
            "LIME": [found.index(why) for why in whyso.pick(found, count)],
            "greedy": submodular_pick(self.cited_words["greedy"], count),
        }

    def _greedy(self, at):
        row = self.rows[at]

        def probabilities(masks):
            edits = row[[0] * len(masks)]
            edits.data = masks.ravel().astype(row.dtype)
            return self.forest.predict_proba(edits)[:, self.decided[at]]

        return row.indices[greedy(probabilities, row.nnz, until_flip=True)]

    def count_distrusted(self, method, seen):
        """Count the validation predictions that change without the artificial words seen."""
        marked = frozenset(
            word for at in seen for word in self.cited_words[method][at] if word in ARTIFICIAL
        )
        if marked not in self._known:
            kept = np.ones(self.rows.shape[1])
            kept[[self.vectoriser.vocabulary_[word] for word in marked]] = 0
            self._known[marked] = np.sum(
                self.forest.predict(self.rows @ sparse.diags(kept)) != self.decided
            )
        return self._known[marked]


def forest_pairs(corpus, seed, options):
    """Yield forests that tie on validation and differ by five points on test, the better first."""
    rng = np.random.default_rng(seed)
    (texts, labels), (test, answers) = split_reviews(corpus, options.data)
    sides, split = rng.integers(2, size=len(ARTIFICIAL)), len(texts) * 4 // 5
    texts = add_artificial_words(texts, labels, sides, rng)
    test = add_artificial_words(test, answers, sides + 2, rng)
    vectoriser = CountVectorizer(lowercase=False, binary=True).fit(texts[:split])
    train, validation, test = map(vectoriser.transform, (texts[:split], texts[split:], test))
    forests = [
        RandomForestClassifier(30, max_depth=5, random_state=int(state)).fit(train, labels[:split])
        for state in rng.integers(2**31, size=60 if options.quick else FORESTS)
    ]
    validation_scores, test_scores = (
        [f.score(*part) for f in forests]
        for part in ((validation, labels[split:]), (test, answers))
    )
    # The budget has to fit the longest text of the pool.
    short = [at for at, row in enumerate(validation) if len(set(texts[split + at].split())) < 180]
    pool, used = short[: 4 if options.quick else POOL], set()
    for pair in combinations(range(len(forests)), 2):
        better, worse = sorted(pair, key=test_scores.__getitem__, reverse=True)
        qualifies = (
            abs(validation_scores[better] - validation_scores[worse]) <= 0.001
            and test_scores[better] - test_scores[worse] >= 0.05
        )
        if qualifies and not used & {*pair} and len(used) < 2 * (1 if options.quick else PAIRS):
            used |= {*pair}
            yield [
                Candidate(vectoriser, forests[at], texts[split:], pool) for at in (better, worse)
            ]


def right_choices(pair, rng):
    """Return how often the better forest is chosen, by user and number of explanations seen."""
    found = np.zeros((len(USERS), len(SEEN)))
    for row, user in enumerate(USERS):
        method, size = user[3:], len(pair[0].cited_words["LIME"])
        orders = [[rng.permutation(size)] * 2 for _ in range(30)]
        for order in orders if user.startswith("RP") else [[each.picked[method] for each in pair]]:
            for column, count in enumerate(SEEN):
                better, worse = (
                    c.count_distrusted(method, own[:count])
                    for c, own in zip(pair, order, strict=True)
                )
                found[row, column] += (
                    (1 + np.sign(worse - better))
                    / 2
                    / (len(orders) if user.startswith("RP") else 1)
                )
    return found


def draw(found):
    """Return the figure."""
    figure, axes = pyplot.subplots(figsize=(6, 3.4))
    for user, mean in zip(USERS, found.mean(axis=0), strict=True):
        style = "o-" if user.startswith("SP") else "s--"
        axes.plot(SEEN, 100 * mean, style, color=EFFECTIVE if "LIME" in user else RAW, label=user)
    axes.set(xlabel="explanations seen", ylabel="right choices, %")
    axes.legend()
    return figure


def main(given=None):
    """Run the experiment, print its table, and return its results."""
    options, rng = parse_arguments(__doc__, given), np.random.default_rng(0)
    draws = [(("books", "dvd")[seed % 2], seed) for seed in range(1 if options.quick else DRAWS)]
    by_draw = [
        [right_choices(pair, rng) for pair in forest_pairs(*each, options)] for each in draws
    ]
    found = np.array([each for pairs in by_draw for each in pairs])
    # The pairs of one draw share its words and texts, so the error is taken between draws.
    spread = [np.sum(pairs - found.mean(axis=0), axis=0) ** 2 for pairs in by_draw if pairs]
    means, errors = 100 * found.mean(axis=0), 100 * np.sqrt(np.sum(spread, axis=0)) / len(found)
    lines = [
        (user, *(f"{m:.0f} ± {e:.0f}" for m, e in zip(means[at], errors[at], strict=True)))
        for at, user in enumerate(USERS)
    ]
    print(f"{len(found)} pairs of forests. Right choices in percent, with standard errors.")
    print_table(("simulated user", *(f"B = {count}" for count in SEEN)), lines)
    if not options.quick:
        save_figure("model-choice", lambda: draw(found))
    return found


if __name__ == "__main__":
    main()
