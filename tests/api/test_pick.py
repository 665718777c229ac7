from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whyso
from tests.support import SENTIMENT, Recorder, additive, words


@given(st.lists(st.sets(st.integers(0, 9), min_size=1), min_size=1, max_size=7), st.integers(1, 4))
def test_the_pick_covers_nearly_as_much_as_the_best_set(documents, count):
    truth = np.linspace(0.1, 2, 10) * (-1) ** np.arange(10)
    model = additive(dict(zip(words(10).split(), truth, strict=True)))
    texts = [" ".join(f"w{j}" for j in each) for each in documents]
    explained = list(whyso.explain_many(model, texts, method="occlusion"))
    holds = np.array([[j in each for j in range(10)] for each in documents])
    importance = np.sqrt(holds.sum(axis=0) * np.abs(truth))

    def coverage(rows):
        return importance @ holds[list(rows)].any(axis=0)

    picked = [[*map(id, explained)].index(id(why)) for why in whyso.pick(explained, count)]
    assert len(set(picked)) == min(count, len(texts))
    best = max(map(coverage, combinations(range(len(texts)), len(picked))))
    assert coverage(picked) >= (1 - 1 / np.e) * best
    assert coverage(picked[:1]) == pytest.approx(max(coverage([row]) for row in range(len(texts))))


def test_a_near_copy_loses_to_something_new():
    texts = ["a great film", "", "great film indeed", "dull"]
    picked = whyso.pick(whyso.explain_many(SENTIMENT, texts), 2)
    assert [why.input for why in picked] == ["a great film", "dull"]


def test_what_cannot_be_picked_from_is_refused():
    why = whyso.explain(SENTIMENT, "great")
    with pytest.raises(whyso.InputError, match="explain_many first"):
        whyso.pick(["a text"], 1)
    with pytest.raises(whyso.InputError, match="cannot be added up"):
        whyso.pick([why, whyso.explain(Recorder(), "great")], 1)
    with pytest.raises(whyso.SettingError, match="from 1 up"):
        whyso.pick([why], 0)
