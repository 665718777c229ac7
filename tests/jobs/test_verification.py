"""Stored and cached results are used only once fresh calls agree with them."""

import numpy as np
import pytest

import whyso
from tests.audits.helpers import LABELS, ROWS, Plain, by_north, gate, lexicon, quick_audit, reviews


def by_from(texts):
    return [[0.1, 0.9] if "from" in text else [0.9, 0.1] for text in texts]


def not_from_alone(texts):
    return [[0.1, 0.9] if "from " in text else [0.9, 0.1] for text in texts]


class Cached(Plain):
    """Its cache holds the answers of `old`, for the inputs that `is_kept` names."""

    def __init__(self, new, old, is_kept):
        super().__init__(lambda texts: [(old if is_kept(t) else new)([t])[0] for t in texts])
        self.new = new

    def uncached(self):
        return Plain(self.new)


def test_a_change_that_shows_only_in_the_gates_edits_is_never_passed(tmp_path):
    assert gate(by_from, out=tmp_path).passed
    with pytest.raises(whyso.FileError, match=r"another model.*'from'.*--restart"):
        gate(not_from_alone, out=tmp_path)
    assert not gate(not_from_alone, out=tmp_path, restart=True).passed


def test_the_gates_calls_are_made_again_in_a_finished_folder(tmp_path):
    def changed(texts):  # On an edit that only a swap makes.
        return by_from([text.replace("from south", "") for text in texts])

    reasons = whyso.PoorReasons(groups=[("north", "south")])
    assert gate(by_from, reasons=reasons, out=tmp_path).passed
    assert not gate(changed, reasons=reasons, out=tmp_path).passed


@pytest.mark.integration
def test_stored_experiments_are_checked_by_fresh_calls(tmp_path):
    def changed(texts):  # Only an insertion makes a text with two telling words.
        both = [sum(w in t for w in ("great", "fine", "dull", "awful")) > 1 for t in texts]
        return lexicon().source(["" if two else t for t, two in zip(texts, both, strict=True)])

    quick_audit(lexicon(), reviews(60), out=tmp_path)
    with pytest.raises(whyso.FileError, match="another model: its scores for"):
        quick_audit(whyso.model(changed, labels=LABELS), reviews(60), out=tmp_path)


@pytest.mark.integration
def test_scores_that_depend_a_little_on_their_batch_still_resume(tmp_path):
    def model(texts):
        return lexicon().source(texts) + np.array([1, -1]) * 0.004 / len(texts)

    data = [row["text"] for row in reviews(20)]
    assert quick_audit(model, data, out=tmp_path) == quick_audit(model, data, out=tmp_path)


@pytest.mark.parametrize("workers", [None, 2])
@pytest.mark.integration
def test_the_gate_asks_past_the_models_cache(workers):
    def new(texts):
        return [[0.9, 0.1] if "south" in text else [0.1, 0.9] for text in texts]

    model = Cached(new, lambda texts: [[0.1, 0.9]], lambda text: "south" in text)
    reasons = whyso.PoorReasons(groups=[("north", "south")])
    assert gate(model, reasons=reasons, workers=workers).gate.resting == 1


@pytest.mark.parametrize("is_kept", [lambda text: True, lambda text: text not in ROWS])
def test_a_cache_with_another_models_answers_is_refused(is_kept):
    with pytest.raises(whyso.FileError, match="Delete the cache"):
        gate(Cached(by_north, by_from, is_kept))
