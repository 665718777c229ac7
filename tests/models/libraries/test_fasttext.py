"""fastText models, against fastText's own `predict`."""

import pickle
import struct

import pytest

import whyso
from tests.libraries import CLASSES, NAMES, TEXT, fasttext_model
from tests.models.libraries.support import assert_scored_as


def own_scores(model, labels=NAMES):
    def own(text):
        (names,), (scores,) = model.predict([" ".join(text.split())], k=-1)
        found = dict(zip(names, scores.tolist(), strict=True))
        return [found.get(f"__label__{label}", 0) for label in labels]

    return own


@pytest.mark.parametrize(
    ("loss", "task"),
    [("softmax", "single"), ("hs", "single"), ("ova", "multi"), ("ns", "multi")],
)
def test_each_loss_gives_its_own_scores_as_an_object_and_a_file(loss, task, tmp_path):
    model = fasttext_model(tmp_path / "model.bin", loss=loss)
    for source in (model, tmp_path / "model.bin", tmp_path):
        why = assert_scored_as(source, own_scores(model), "the soup\r\nwas\ngood", 2e-5)
        assert (why.labels, why.model.task) == (tuple(NAMES), f"{task}-label")


def test_a_sure_hierarchical_softmax_scores_every_label_and_keeps_its_log_odds():
    model = fasttext_model(loss="hs", epoch=400, lr=1.0)
    assert any(len(model.predict([word], k=-1)[0][0]) < 3 for word in ("good", "bad", "mat"))
    assert whyso.model(model).score(["good", "bad", "mat"]).scores.min() > 0
    assert whyso.explain(model, "good soup", method="occlusion").scale == "log-odds"


@pytest.mark.parametrize(
    "quantize", [{}, {"qnorm": True}, {"qout": True}, {"qout": True, "qnorm": True}]
)
def test_a_quantised_file_gives_its_own_scores(quantize, tmp_path):
    classes = [*range(256)] if quantize.get("qout") else CLASSES  # That needs 256 labels.
    model = fasttext_model(tmp_path / "m.ftz", classes=classes, quantize=quantize, epoch=5)
    assert_scored_as(tmp_path / "m.ftz", own_scores(model, sorted({*classes})))


def test_labels_lose_any_prefix_and_numbers_are_in_order(tmp_path):
    model = fasttext_model(tmp_path / "m.bin", prefix="__class__", classes=[10, 10, 10, 2, 2, 1])
    for source in (model, tmp_path / "m.bin"):
        assert whyso.model(source).info.labels == ("1", "2", "10")


def test_a_file_that_is_cut_short_or_has_no_labels_is_refused(tmp_path):
    path = tmp_path / "model.bin"
    fasttext_model(path)
    whole = path.read_bytes()
    for size in (4, 70, 120, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(whyso.ModelError, match="not a whole fastText model"):
            whyso.model(path)
    path.write_bytes(whole[:36] + struct.pack("<i", 2) + whole[40:])  # As a skip-gram's.
    with pytest.raises(whyso.ModelError, match="word vectors"):
        whyso.model(path)


def test_an_object_can_be_sent_to_a_worker_and_reads_one_text():
    model = whyso.model(fasttext_model())
    sent = pickle.loads(pickle.dumps(model))
    assert sent.score([TEXT]).scores.tolist() == model.score([TEXT]).scores.tolist()
    with pytest.raises(whyso.InputError, match="reads one text"):
        whyso.explain(model, (TEXT, TEXT))
