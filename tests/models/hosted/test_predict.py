"""A classifier on a /predict route."""

import math
import re
import time

import pytest

import whyso
from tests.models.hosted.support import (
    EXACT,
    TEXT,
    explained,
    predict,
)
from tests.servers import scripted
from tests.support import by_text, codes


def test_predict_matches_labels_by_name_and_says_how_many_calls_it_may_make(capsys):
    with scripted(predict) as server:
        why = whyso.explain(f"{server.url}/predict", TEXT, method="shapley")
    assert (by_text(why), why.labels, codes(why)) == (EXACT, ("bad", "good"), ["empty-input"])
    said = re.search(r"up to (\d+) calls to (\S+)\.", capsys.readouterr().err)
    assert (why.calls <= int(said[1]), said[2]) == (True, f"{server.url}/predict")


def test_predict_finds_the_servers_batch_size_and_keeps_to_the_concurrency():
    def small(body, number):
        time.sleep(0.02)
        return (
            (422, {"error": "batch size"}, {}) if len(body["inputs"]) > 4 else predict(body, number)
        )

    with scripted(small) as server:
        why = explained(server, text=" ".join(["great", *map(str, range(40))]), concurrency=3)
    assert (why.top(1)[0].text, server.most) == ("great", 3)


def test_a_pair_is_one_input_and_tags_are_scored_apart():
    with scripted(predict) as server:
        why = explained(server, text=("great", "so"), declared={"task": "multi-label"})
    assert server.requests[0].body["inputs"] == [["great", "so"]]
    assert why.prediction == pytest.approx({"bad": 0.5, "good": 1 / (1 + math.exp(-3))})


@pytest.mark.parametrize(
    ("declared", "labels", "ids"),
    [({}, ("good", "bad"), (0, 1)), ({"labels": ["bad", "good"]}, ("bad", "good"), (1, 0))],
)
def test_predict_keeps_the_order_that_the_server_declares(declared, labels, ids):
    info = {"model_type": {"classifier": {"id2label": {"1": "bad", "0": "good"}}}}
    with scripted(predict, info) as server:
        model = whyso.model(f"{server.url}/predict", **declared)
        assert (server.requests, server.gets) == ([], [])
        why = whyso.explain(model, TEXT, method="occlusion")
    assert (why.labels, model.info.label_ids, by_text(why)) == (labels, ids, EXACT)
    assert server.gets == ["/info"]


def test_predict_claims_no_order_that_the_server_does_not_declare():
    with scripted(predict) as server:
        model = whyso.model(f"{server.url}/predict")
        assert (whyso.explain(model, TEXT).target, model.info.label_ids) == ("good", None)


def test_predict_refuses_a_reply_that_lacks_a_label():
    info = {"model_type": {"classifier": {"id2label": {"0": "bad", "1": "good"}}}}
    with (
        scripted(lambda *given: [row[:1] for row in predict(*given)], info) as server,
        pytest.raises(whyso.ModelError, match="return every label"),
    ):
        explained(server)


@pytest.mark.parametrize("honours_raw_scores", [True, False])
def test_predict_tells_logits_from_probabilities(honours_raw_scores):
    def answer(body, number):
        good = 0.8 if body["raw_scores"] or not honours_raw_scores else 0.6457
        row = [{"label": "good", "score": good}, {"label": "bad", "score": 1 - good}]
        return [row] * len(body["inputs"])

    with scripted(answer) as server:
        found = explained(server).prediction["good"]
    assert found == pytest.approx(1 / (1 + math.exp(-0.6)) if honours_raw_scores else 0.8)
