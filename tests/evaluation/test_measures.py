"""Each measure against a closed form, and against explainers that are bad on purpose."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import whyso
from benchmarks.tables import Table
from tests.support import chances
from tests.tiny import deep
from whyso.evaluation.ledger import Ledger

EFFECTS = {"great": 2.0, "fine": 1.0, "dull": -1.5, "awful": -2.5}
FILLER = [f"x{'y' * n}" for n in range(1, 25)]


def reviews(count, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for _ in range(count):
        words = rng.permutation([*rng.choice([*EFFECTS], 2, replace=False), *FILLER]).tolist()
        text, label = " ".join(words), int(sum(EFFECTS.get(word, 0) for word in words) > 0)
        spans = {w: [text.index(w), text.index(w) + len(w)] for w in words if w in EFFECTS}
        marked = [span for word, span in spans.items() if (EFFECTS[word] > 0) == label]
        rows.append({"text": text, "label": label, "rationales": marked})
    return rows


def fitted(final):
    rows = reviews(200, seed=1)
    # Each other word is too rare to earn a weight.
    kept = ({*EFFECTS, FILLER[at % len(FILLER)]} for at in range(len(rows)))
    shared = (sorted(set(row["text"].split()) & own) for row, own in zip(rows, kept, strict=True))
    texts = [*map(" ".join, shared)]
    return make_pipeline(CountVectorizer(), final).fit(texts, [row["label"] for row in rows])


def leave_one_out(case):
    return case.score(np.ones(len(case.features))) - case.score(1 - np.eye(len(case.features)))


BAD = {
    "reversed": lambda case: -leave_one_out(case),
    "blind": lambda case: [len(feature.text) for feature in case.features],
    "silent": lambda case: {},
    "lexicon": lambda case: [EFFECTS.get(f.text, 0) * (2 * case.target - 1) for f in case.features],
}


@pytest.fixture(scope="module")
def found():
    model = fitted(LogisticRegression(l1_ratio=1, C=0.3, solver="liblinear", random_state=0))
    return whyso.evaluate(
        model, reviews(25), {"lime": "lime", "loo": leave_one_out, **BAD}, budget=200
    )


def score(found, method, measure):
    return found.results[method].scores[measure]


HIGHER = [
    "faithfulness",
    *(f"{m}/{w}" for m in ("comprehensiveness", "insertion") for w in ("delete", "mask")),
]
LOWER = [f"{m}/{w}" for m in ("sufficiency", "deletion") for w in ("delete", "mask")]


@pytest.mark.parametrize("bad", ["random", "reversed", "blind", "silent"])
@pytest.mark.parametrize("measure", [*HIGHER, *LOWER, "token-f1", "iou-f1", "auprc"])
def test_a_bad_explainer_scores_badly(found, bad, measure):
    good, poor = score(found, "lime", measure), score(found, bad, measure)
    assert good.high < poor.low if measure in LOWER else good.low > poor.high


def test_ground_truth_is_read_off_a_sparse_model(found):
    assert [score(found, "lime", m).value for m in ("recall", "precision", "depth")] == [1, 1, 2]
    for bad in ("random", "blind"):
        assert score(found, bad, "recall").high < 0.7
        assert score(found, bad, "precision").high < 0.3
        assert score(found, bad, "depth").low > 10


def test_a_method_that_is_blind_to_the_model_is_exposed_and_ruled_out(found):
    for measure in ("signed/randomised", "sizes/randomised"):
        assert score(found, "lexicon", measure).value == pytest.approx(1)
        assert abs(score(found, "lime", measure).value) < 0.4
    assert score(found, "lexicon", "faithfulness").low > 0
    assert "ruled out: blind, silent and lexicon" in found.verdict


def test_chance_is_unstable_and_a_constant_is_not(found):
    for measure in ("top/seed", "order/seed", "top/edit", "order/edit"):
        assert score(found, "random", measure).high < 0.35
        assert score(found, "blind", measure).value > 0.9
    assert score(found, "lime", "order/seed").value == pytest.approx(1)


def test_the_recommendation_admits_a_tie_and_puts_the_cheapest_first(found):
    assert found.recommended == ("loo", "lime")
    assert found.verdict.startswith("A tie")
    assert found.results["loo"].calls == 26
    assert "Not shown to beat a random order: reversed, blind and silent" in found.verdict


def test_a_trees_truth_is_the_words_on_its_path():
    model = make_pipeline(CountVectorizer(), DecisionTreeClassifier(random_state=0))
    model.fit(["aa bb", "aa", "bb", "cc"], [1, 0, 0, 0])
    methods = {"half": [{"aa": 1}], "all": [{"aa": 1, "bb": -1}]}
    found = whyso.evaluate(model, [" ".join(["aa cc bb", *FILLER])], methods, measures="truth")
    assert [score(found, name, "recall").value for name in methods] == [0.5, 1]


def test_faithfulness_in_closed_form():
    def total(texts):
        return [sum(int(word) for word in text.split() if word.isdecimal()) for text in texts]

    found = whyso.evaluate(total, ["1 4 2 3"], {"true": [[1, 4, 2, 3]]}, measures="faithfulness")
    for way in ("delete", "mask"):
        # The bins take 1, 1, 1, 1 and 2 words.
        assert score(found, "true", f"comprehensiveness/{way}").value == pytest.approx(
            (4 * 4 + 7) / 5
        )
        assert score(found, "true", f"sufficiency/{way}").value == pytest.approx((4 * 6 + 3) / 5)
        assert score(found, "true", f"deletion/{way}").value == pytest.approx((5 + 6 + 3 + 1) / 4)
        assert score(found, "true", f"insertion/{way}").value == pytest.approx((4 + 7 + 9 + 5) / 4)


def test_masking_is_not_deleting():
    model = whyso.model(lambda texts: [len(text.split()) for text in texts])
    found = whyso.evaluate(model, ["a b c"], ["occlusion"], measures="faithfulness")
    assert score(found, "occlusion", "comprehensiveness/delete").value > 0
    assert score(found, "occlusion", "comprehensiveness/mask").value == 0


@settings(max_examples=25)
@given(st.integers(2, 45), st.integers(0, 99))
def test_an_orders_deletion_is_its_reverses_insertion(size, seed):
    order = np.random.default_rng(seed).permutation(size).astype(float)

    def model(texts):
        return chances([np.sin(sum(map(ord, text))) for text in texts])

    text = Table(size, None).text
    found = whyso.evaluate(model, [text], {"a": [order], "b": [-order]}, measures="faithfulness")
    assert score(found, "a", "deletion/delete").value == pytest.approx(
        score(found, "b", "insertion/delete").value
    )


def test_plausibility_in_closed_form():
    row = {"text": "a b c d e f g h", "rationales": [[0, 7]]}
    methods = {"split": [[9, 8, 0, 1, 7, 6, 2, 3]], "exact": [[4, 4, 4, 4, 0, 0, 0, 0]]}
    found = whyso.evaluate(
        lambda texts: [len(t) for t in texts], [row], methods, measures="plausibility"
    )
    assert [each.value for each in found.results["exact"].scores.values()] == [1, 1, 1]
    assert score(found, "split", "token-f1").value == 0.5
    # One of its two spans has half of the gold one: precision ½ and recall 1.
    assert score(found, "split", "iou-f1").value == pytest.approx(2 / 3)
    assert score(found, "split", "auprc").value == pytest.approx(
        0.5 + (2 / 6 + 3 / 7 + 3 / 7 + 4 / 8) / 8
    )


@pytest.mark.parametrize("kind", ["single", "context", "order"])
def test_a_planted_shortcut_decides_the_label_and_is_recovered(kind):
    def follows(text):
        planted = [word for word in text.split() if word in ("zorvex", "quilmap")]
        whole = {"single": True, "context": "brandlok" in text, "order": len(planted) == 2}[kind]
        return (planted[0] == "quilmap") * 6 - 3 if planted and whole else 0

    rows = whyso.plant(reviews(400), kind, share=0.2)
    assert 50 < sum(bool(row["truth"]) for row in rows) < 110
    for row, clean in zip(rows, reviews(400), strict=True):
        expected = 6 * row["label"] - 3 if row["truth"] else 0
        assert follows(row["text"]) == expected
        assert row["truth"] or row["label"] == clean["label"]
    found = whyso.evaluate(
        lambda texts: chances([*map(follows, texts)]),
        whyso.plant(reviews(10), kind, share=1),
        {"shapley": "shapley", "blind": BAD["blind"]},
        measures="truth",
        budget=160,
    )
    assert score(found, "shapley", "precision").value == 1
    assert score(found, "shapley", "depth").value == 1 + (kind != "single")
    assert score(found, "blind", "precision").value == 0


def test_a_transformer_is_randomised_in_a_copy():
    network, tokenizer = deep("bert")
    before = [parameter.clone() for parameter in network.parameters()]
    texts = [" ".join(row["text"].split()[:6]) + " a fine cast" for row in reviews(5)]
    found = whyso.evaluate(
        (network, tokenizer), texts, ["gradient-x-input"], measures="randomisation"
    )
    assert abs(score(found, "gradient-x-input", "signed/randomised").value) < 0.6
    assert all(old.equal(new) for old, new in zip(before, network.parameters(), strict=True))


@pytest.mark.parametrize("rows", [8, 40])
def test_the_intervals_cover_the_mean(rows):
    rng = np.random.default_rng(0)
    scores = [Ledger(seed).interval(rng.beta(2, 4, rows)) for seed in range(300)]
    assert 0.91 < np.mean([each.low <= 1 / 3 <= each.high for each in scores]) < 0.985


def test_nothing_is_planted_in_rows_with_several_labels():
    with pytest.raises(whyso.InputError, match="one label"):
        whyso.plant([{"text": "a b", "label": ["x", "y"]}, {"text": "c d", "label": ["x"]}])
