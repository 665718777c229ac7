"""Why one passage is above another."""

import json
import math
import random
from collections import Counter

import numpy as np
import pytest
from scipy.special import expit, logit

import whyso
from tests import tiny
from tests.cli.running import run
from tests.servers import relevance, services
from tests.support import codes, rendered

QUERY, PASSAGES = "red fox", ["red car", "fox red den"]
SOUP = "why soup", ["the soup was hot", "very bad rain"]


def overlap(pairs):
    worth = {"red": 1, "fox": 4}
    return [sum(worth[x] for x in query.split() if x in text.split()) for query, text in pairs]


def test_the_weights_are_those_of_the_difference():
    why = whyso.explain_ranking(overlap, QUERY, PASSAGES, method="shapley")
    assert (why.target, why.ranking.scores, why.prediction[why.target]) == ("passage 2", (1, 5), 4)
    # A match needs a word of the query and one of a passage, which share its worth equally.
    assert why.weights == pytest.approx([0, 2, -0.5, 0, 2, 0.5, 0], abs=1e-9)
    other_way = whyso.explain_ranking(overlap, QUERY, PASSAGES[::-1], method="shapley")
    assert other_way.target == "passage 1"
    assert other_way.weights == pytest.approx([0, 2, 2, 0.5, 0, -0.5, 0], abs=1e-9)


def test_a_counterfactual_reverses_the_order():
    why = whyso.explain_ranking(overlap, QUERY, PASSAGES, method="counterfactual", fixed="query")
    query, first, second = why.edited().values()
    assert (query, first, second) == (QUERY, "red car", "red den")


def test_no_pair_is_scored_twice_but_to_test_for_noise():
    seen = Counter()

    def counting(pairs):
        seen.update(pairs)
        return overlap(pairs)

    why = whyso.explain_ranking(counting, QUERY, PASSAGES, method="occlusion")
    untouched = [seen.pop((QUERY, text)) for text in PASSAGES]
    assert max(untouched) <= 5 and {*seen.values()} == {1}
    assert "random-model" not in codes(why)
    rng = random.Random(0)
    noisy = whyso.explain_ranking(lambda pairs: [rng.random() for _ in pairs], QUERY, PASSAGES)
    assert "random-model" in codes(noisy)


def test_probabilities_are_compared_as_log_odds():
    def two_labels(pairs):
        return [{"no": expit(-x), "yes": expit(x)} for x in overlap(pairs)]

    with pytest.raises(whyso.SettingError, match="target="):
        whyso.explain_ranking(two_labels, QUERY, PASSAGES)
    why = whyso.explain_ranking(two_labels, QUERY, PASSAGES, target="yes")
    assert why.prediction["passage 2"] == pytest.approx(4)
    assert why.ranking.scores == pytest.approx(expit([1, 5]))


def test_the_views_say_who_won_and_by_how_much(tmp_path):
    whyso.explain_ranking(overlap, QUERY, PASSAGES).save(tmp_path / "why.json")
    why = whyso.load(tmp_path / "why.json")
    said = "ranks passage 2 above passage 1 by a margin of 4: it scores them 5.00 and 1.00."
    assert all(said in rendered(why, format).decode() for format in ("html", "text", "csv"))
    assert "Why passage 2 above passage 1?" in rendered(why, "html").decode()
    assert "both passages" in whyso.explain_ranking(overlap, QUERY, ["red", "a red"]).describe()


def test_gradients_are_refused():
    with pytest.raises(whyso.SettingError, match="one pair"):
        whyso.explain_ranking(overlap, QUERY, PASSAGES, method="integrated-gradients")


@pytest.mark.parametrize("passages", ["ab", ["a"], ["a", "b", "c"], ["a", " "], ["a", None]])
def test_it_takes_two_passages(passages):
    with pytest.raises(whyso.InputError, match="passage"):
        whyso.explain_ranking(overlap, QUERY, passages)


def assert_own_margins(why, score, tolerance=1e-4):
    sign = 1 if why.target == "passage 1" else -1
    assert why.evidence
    for fields, scores in [
        (why.input, why.scores),
        *((why.edited(x), x.scores) for x in why.evidence),
    ]:
        query, first, second = fields.values()
        assert scores[0] == pytest.approx(score(query, first) - score(query, second), abs=tolerance)
    assert sign * why.scores[0] >= 0


@pytest.mark.parametrize(
    ("route", "link"),
    [
        ("score", expit),
        ("rerank", expit),
        ("v1/rerank", expit),
        ("similarity", lambda x: math.tanh(x / 9)),
    ],
)
def test_hosted_routes(route, link):
    with services() as server:
        url, passages = f"{server.url}/{route}", ["a dull film", "a great film"]
        why = whyso.explain_ranking(url, "which film", passages, method="occlusion")
    assert why.target == "passage 2"
    assert_own_margins(why, lambda *pair: link(relevance(*pair)))


@pytest.mark.integration
def test_a_cross_encoder_gives_its_own_scores(tmp_path):
    model = tiny.reranker(tmp_path)
    why = whyso.explain_ranking(model, *SOUP, method="occlusion")
    assert why.ranking.scores == pytest.approx(model.predict([(SOUP[0], x) for x in SOUP[1]]), 1e-5)
    assert_own_margins(why, lambda *pair: logit(float(model.predict([pair])[0])))


@pytest.mark.integration
def test_an_embedder_reads_each_side_with_its_prompt(tmp_path):
    model = tiny.embedder(tmp_path, limit=8, prompts={"query": "good ", "document": "so very "})

    def score(query, passage):
        return model.similarity(model.encode_query(query), model.encode_document(passage)).item()

    passages = ["the soup was hot the soup was bad", "bad rain"]
    why = whyso.explain_ranking(model, "why soup", passages, method="occlusion")
    assert_own_margins(why, score, 1e-5)
    assert why.ranking.scores == pytest.approx([score("why soup", x) for x in passages], abs=1e-5)
    assert [x.text for x in why.features if x.field == "passage 1"] == passages[0].split()[:4]
    plain = whyso.model(model).score([("why soup", passages[1])]).scores.item()
    assert not np.isclose(plain, why.ranking.scores[1], atol=1e-4)


def test_the_command_line():
    given = ("which film", "--passage", "a dull film", "--passage", "a great film")
    with services() as server:
        status, out, _ = run(*given, "--model", f"{server.url}/score", "--format", "json")
    assert (status, json.loads(out)["target"]) == (0, "passage 2")
    status, _, error = run(*given)
    assert status == 2 and "--model" in error
