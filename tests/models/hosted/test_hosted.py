"""Hosted models, from the address to the explanation."""

import re

import numpy as np
import pytest

import whyso
from tests.models.hosted.support import CLASSIFYING, KEY, TEXT, chat, explained, lead, predict
from tests.servers import scripted
from tests.support import by_text, codes


def test_evaluate_says_what_it_may_cost_and_stops_at_a_refused_key(capsys):
    with scripted(lambda *_: (401, {}, {})) as server, pytest.raises(whyso.ModelError, match="401"):
        whyso.evaluate(f"{server.url}/predict", [f"great {n}" for n in range(9)])
    assert (len(server.requests), "may make up to" in capsys.readouterr().err) == (1, True)


@pytest.mark.parametrize("refuses", [False, True])
def test_without_log_probabilities_the_written_labels_are_compared(refuses):
    def plain(body, number):
        if refuses and "logprobs" in body:
            return 400, {"error": "logprobs are not supported"}, {}
        return chat({}, "Positive." if lead(body["messages"][0]["content"]) > 0 else "negative")

    with scripted(plain) as server:
        why = explained(server, "chat/completions", declared=CLASSIFYING)
    assert (by_text(why), codes(why)) == ({"great": 1, "but": 0, "dull": 0}, ["compared-outputs"])


def test_an_echoing_server_scores_a_given_output():
    def echo(body, number):
        assert (body["echo"], body["max_tokens"]) == (True, 0)
        tokens = re.findall(r" ?\S{1,3}", body["prompt"])
        own = {"ray": lead(body["prompt"]) - 5, " yes": -1 - ("but" in body["prompt"])}
        values = [None, *(own.get(token, -1) for token in tokens[1:])]
        return {"choices": [{"text": "", "logprobs": {"tokens": tokens, "token_logprobs": values}}]}

    with scripted(echo) as server:
        why = whyso.explain(
            f"{server.url}/v1/completions", TEXT, target=whyso.Output(" hooray yes")
        )
        with pytest.raises(whyso.ModelError, match="only a local model"):
            whyso.explain(
                f"{server.url}/v1/completions",
                TEXT,
                target=whyso.Output(" hooray yes"),
                method=whyso.Lime(scale="contrast"),
            )
    np.testing.assert_allclose(why.values, [[3, 0, -1], [0, -1, 0]], atol=1e-9)
    assert (why.scale, codes(why)) == ("log-probability", [])


def test_an_audit_stops_when_the_server_does():
    def dying(body, number):
        return predict(body, number) if number < 4 else (500, {}, {})

    with scripted(dying) as server, pytest.raises(whyso.ModelError, match="status 500"):
        whyso.audit(
            whyso.Endpoint(f"{server.url}/predict", retries=0), [f"great {n}" for n in range(30)]
        )
    assert len(server.requests) < 10


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("ftp://a/predict", "http://"),
        (f"http://me:{KEY}@a/predict", "out of the address"),
        ("http://a/v1", "route"),
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(url, message):
    with pytest.raises(whyso.SettingError, match=message) as error:
        whyso.Endpoint(url)
    assert KEY not in str(error.value)
