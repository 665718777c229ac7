"""The drivers of each label are the weights of a model whose weights are known."""

import pytest
from scipy import stats

from tests.audits.helpers import (
    EVEN,
    EVIDENCE,
    TEXTS,
    lexicon,
    quick_audit,
    rows_with,
)
from tests.support import chances


def test_drivers_are_the_models_own_weights(with_training):
    for sign, drivers in zip((-1, 1), with_training.drivers, strict=True):
        truth = {w: sign * x for w, x in (EVIDENCE | {"table": 3}).items() if sign * x > 0}
        assert {each.term: each.weight for each in drivers} == pytest.approx(truth)
        assert all(each.support == len(rows_with(EVEN, each.term)) for each in drivers)


@pytest.mark.integration
def test_an_interval_is_students_over_the_texts():
    def model(texts):
        return chances([t.split().count("great") * (1 + ("film" in t)) - 0.5 for t in texts])

    (great,) = [each for each in quick_audit(model, TEXTS).drivers[1] if each.term == "great"]
    weights = [1 + ("film" in EVEN[at - 1]["text"]) for at in rows_with(EVEN, "great")]
    expected = stats.ttest_1samp(weights, 0).confidence_interval()
    assert (great.low, great.high) == pytest.approx(expected, rel=1e-3)


@pytest.mark.integration
def test_a_rare_word_cannot_top_the_list():
    data = [*EVEN, *({"text": f"wow {n}", "label": "good"} for n in range(2))]
    assert "wow" not in [each.term for each in quick_audit(lexicon(wow=30), data).drivers[1]]


@pytest.mark.integration
def test_repeated_rows_add_no_support():
    assert quick_audit(lexicon(), EVEN * 3).drivers == quick_audit(lexicon(), EVEN).drivers
