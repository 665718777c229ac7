"""The routes that return scores, on mocks whose true scores are known."""

import math
import random

import numpy as np
import pytest
from scipy.special import expit

import whyso
from tests.models.hosted.support import TEXT, explained
from tests.servers import lead, relevance, scripted, services
from tests.support import by_text, codes
from whyso.plugins import check_model

HF = "hf-inference/models/acme/judge"
PAIR = ("great soup", "dull but great")
CHAT = [{"role": "user", "content": "so dull"}, {"role": "assistant", "content": "great"}]
NAMED = {"labels": ["bad", "good"]}
ZERO_SHOT = NAMED | {"hypothesis_template": "It is {}."}


def good(*texts):
    return expit(lead(*texts))


def harassing(*texts):
    return expit(-lead(*texts))


def relevant(*texts):
    return expit(relevance(*texts))


def similar(*texts):
    return math.tanh(relevance(*texts) / 9)


# A route, its options, an input, and a label with its true score.
CASES = [
    ("predict", {}, TEXT, "good", good),
    ("predict", {"labels": {"good": "fine"}}, PAIR, "fine", good),
    ("classify", {}, TEXT, 1, good),
    ("classify", NAMED, TEXT, "good", good),
    ("classify", NAMED, CHAT, "good", good),
    ("v1/moderations", {}, TEXT, "harassment", harassing),
    ("v1/moderations", {}, CHAT, "harassment", harassing),
    ("score", {}, PAIR, "the score", relevant),
    ("v1/rerank", {}, PAIR, "the relevance", relevant),
    ("rerank", {"labels": ["fit"]}, PAIR, "fit", relevant),
    ("similarity", {}, PAIR, "the similarity", similar),
    (HF, {}, TEXT, "good", good),
    (HF, {"labels": {"good": "fine"}}, PAIR, "fine", good),
    (HF, ZERO_SHOT, TEXT, "good", good),
    (HF, ZERO_SHOT | {"task": "multi-label"}, TEXT, "good", good),
    (HF, {"task": "similarity"}, PAIR, "the similarity", similar),
    (f"{HF}/pipeline/sentence-similarity", {}, PAIR, "the similarity", similar),
]
EACH_CASE = pytest.mark.parametrize(("route", "declared", "given", "label", "truth"), CASES)


@pytest.fixture(scope="module")
def served():
    with services() as server:
        yield server


def texts(given):
    if isinstance(given, list):
        return [each["content"] for each in given]
    return [given] if isinstance(given, str) else given


@EACH_CASE
def test_each_route_gives_the_servers_score_and_conforms(
    served, route, declared, given, label, truth
):
    model = whyso.model(f"{served.url}/{route}", **declared)
    why = whyso.explain(model, given, method="occlusion", target=label)
    assert why.prediction[label] == pytest.approx(truth(*texts(given)))
    check_model(model, given)


@pytest.mark.parametrize("route", ["score", "v1/rerank", "rerank", "similarity"])
def test_each_of_many_pairs_gets_its_own_score(served, route):
    rng = random.Random(0)
    queries = rng.choices(["great", "dull", "so"], [9, 1, 1], k=90)
    pairs = [(x, " ".join(rng.choices(["great", "dull", "dull", "so"], k=6))) for x in queries]
    truth = similar if route == "similarity" else relevant
    before = len(served.requests)
    scores = whyso.model(f"{served.url}/{route}").score(pairs).scores
    np.testing.assert_allclose(scores[:, 0], [truth(*pair) for pair in pairs])
    assert len(served.requests) - before <= 9


def test_a_reranker_that_gives_probabilities_can_be_explained_by_their_log_odds(served):
    given = {"document": "dull tea", "query": "great soup"}
    why = explained(served, "v1/rerank", given, {"task": "multi-label"})
    assert by_text(why) == pytest.approx({"dull": -1, "tea": 0, "great": 6, "soup": 0})


def test_an_empty_edit_gets_a_stand_in_where_the_server_refuses_it(served):
    why = whyso.explain(whyso.model(f"{served.url}/classify", **NAMED), TEXT, method="shapley")
    assert by_text(why) == pytest.approx({"great": 3, "but": 0, "dull": -1})
    assert codes(why) == ["empty-input"]


@pytest.mark.parametrize(("route", "given"), [("classify", TEXT), ("rerank", PAIR), (HF, TEXT)])
def test_a_second_run_reads_the_cache(served, route, given, tmp_path):
    long = " ".join(["great", *map(str, range(20))])
    given = long if isinstance(given, str) else (given[0], long)
    sent = []
    for _ in range(2):
        served.requests.clear()
        sent.append(
            (
                explained(served, route, given, cache=tmp_path / "cache"),
                sum(len(str(x.body)) for x in served.requests),
            )
        )
    (first, paid), (second, paid_again) = sent
    assert (second, paid_again < 0.6 * paid) == (first, True)


@pytest.mark.parametrize(
    ("route", "declared", "given", "message"),
    [
        ("classify", {"labels": ["Good", "Bad"]}, TEXT, "calls class 1 'good'"),
        ("classify", {"labels": ["a", "b", "c"]}, TEXT, "one label per score"),
        ("classify", {"labels": {"0": "bad"}}, TEXT, "as a list"),
        ("classify", {}, PAIR, "one text or a chat"),
        ("classify", {"revision": "v2"}, TEXT, "revision is for"),
        ("rerank", {}, TEXT, "a pair of texts"),
        ("score", {}, {"query": "great", "stars": 3}, "a pair of texts"),
        ("score", {"task": "single-label"}, PAIR, "one output"),
        ("score", {"template": "{text}"}, PAIR, "Leave it out"),
        (HF, {"hypothesis_template": "It is {}."}, TEXT, "list of labels"),
        (HF, NAMED | {"hypothesis_template": "It is"}, TEXT, "hypothesis with {}"),
        (HF, {"labels": ["a", "b"]}, TEXT, "names its scores"),
    ],
)
def test_what_a_route_cannot_do_is_refused(served, route, declared, given, message):
    with pytest.raises(whyso.Error, match=message):
        explained(served, route, given, declared)


@pytest.mark.parametrize(
    ("route", "reply"),
    [
        ("score", {"data": [{"index": 0, "score": 1}]}),
        ("score", {"data": [{"index": 0, "score": 1}] * 2}),
        ("rerank", {"results": [{"index": at, "relevance_score": 1} for at in (0, 2)]}),
        ("similarity", [0.5]),
        ("moderations", {"results": [{"category_scores": {x: 0.5}} for x in "ab"]}),
        (HF, [[{"label": "a", "score": 0.5}] * 2]),
        (HF, []),
    ],
)
def test_a_reply_that_lacks_a_score_is_refused(route, reply):
    with scripted(lambda *_: reply) as server, pytest.raises(whyso.ModelError, match="every label"):
        whyso.model(f"{server.url}/{route}").score([("a", "b"), ("a", "c")])


@pytest.mark.integration
def test_hugging_face_inference_gives_the_scores_of_the_pipeline_that_it_runs():
    from transformers import pipeline

    from tests.tiny import tiny

    def both(task, given, declared, **settings):
        network, tokenizer = tiny("bert", **settings)
        run = pipeline(task, network.eval(), tokenizer=tokenizer, device="cpu")

        def answer(body, number):
            return run(body["inputs"], **body["parameters"])

        with scripted(answer) as server:
            there = explained(server, HF, given, declared, concurrency=1)
        here = whyso.explain(
            whyso.model((network, tokenizer), **declared), given, method="occlusion"
        )
        assert (there.prediction, there.scale) == (
            pytest.approx(here.prediction, abs=1e-4),
            here.scale,
        )
        np.testing.assert_allclose(there.weights, here.weights, atol=1e-3)

    both("text-classification", TEXT, {}, num_labels=12)
    both("text-classification", PAIR, {"labels": [*"abcdefghijkl"]}, num_labels=12)
    both("text-classification", TEXT, {"task": "multi-label"}, num_labels=3)
    both("text-classification", TEXT, {"task": "regression"}, num_labels=1)
    both("text-classification", TEXT, {"task": "multi-label"}, num_labels=1)
    nli = {"contradiction": 0, "neutral": 1, "entailment": 2}
    names = {"label2id": nli, "id2label": dict(enumerate(nli))}
    both("zero-shot-classification", TEXT, ZERO_SHOT, **names)
    both("zero-shot-classification", TEXT, ZERO_SHOT | {"task": "multi-label"}, **names)
