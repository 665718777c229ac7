"""`plant`: the shortcut decides the label, and `evaluate` recovers it."""

import pytest

import whyso
from tests.evaluation.helpers import BAD, reviews, score
from tests.support import chances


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


def test_nothing_is_planted_in_rows_with_several_labels():
    with pytest.raises(whyso.InputError, match="one label"):
        whyso.plant([{"text": "a b", "label": ["x", "y"]}, {"text": "c d", "label": ["x"]}])
