import math
import re
import time

import numpy as np
import pytest

import whyso
from benchmarks.generation import CHAT
from tests.models.hf.test_generation import real
from tests.servers import llama, scripted
from tests.support import by_text, codes

KEY = "made-up-key-for-tests"
WEIGHTS = {"great": 3.0, "dull": -1.0}
TEXT = "great but dull"
EXACT = pytest.approx({"great": 3, "but": 0, "dull": -1}, abs=1e-6)
CLASSIFYING = {"template": "{text} ?", "labels": ["negative", "positive"]}


def lead(text):
    return sum(WEIGHTS.get(word, 0) for word in text.split())


def predict(body, number):
    assert (body["raw_scores"], body["truncate"]) == (True, False)
    if not all(text for texts in body["inputs"] for text in texts):
        return 400, {"error": "empty"}, {}
    rows = ([("bad", 0), ("good", lead(" ".join(texts)))] for texts in body["inputs"])
    return [[{"label": a, "score": b} for a, b in sorted(row, key=lambda p: -p[1])] for row in rows]


def chat(tops, text=None):
    text = text or max(tops, key=tops.get)
    listed = [{"token": token, "logprob": value} for token, value in tops.items()]
    logprobs = (
        {"content": [{"token": text, "logprob": 0, "top_logprobs": listed}]} if tops else None
    )
    return {"choices": [{"message": {"content": text}, "logprobs": logprobs}]}


def choosing(body, number):
    chance = 1 / (1 + math.exp(-lead(body["messages"][0]["content"])))
    return chat(
        {
            " Pos": math.log(chance / 4),
            "positive": math.log(chance / 4),
            "neg": math.log((1 - chance) / 2),
        }
    )


def explained(server, route="predict", text=TEXT, declared=(), **options):
    endpoint = whyso.Endpoint(f"{server.url}/{route}", **options)
    return whyso.explain(whyso.model(endpoint, **dict(declared)), text, method="occlusion")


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


@pytest.mark.parametrize("fault", ["429", "500", "529", "slow", "cut", "cut JSON", "error in 200"])
def test_a_passing_fault_is_retried(fault):
    def flaky(body, number):
        if number > 1:
            return predict(body, number)
        time.sleep(2 * (fault == "slow"))
        return {
            "429": (429, {}, {"Retry-After": 1}),
            "cut": (200, [], {"Content-Length": 99}),
            "cut JSON": b'[[{"label":"go',
            "529": (529, {}, {}),
            "error in 200": {"error": {"code": 502, "message": "Provider returned error"}},
        }.get(fault, (500, {}, {}))

    with scripted(flaky) as server:
        assert by_text(explained(server, timeout=1)) == EXACT
    assert fault != "429" or server.requests[1].at - server.requests[0].at >= 1


@pytest.mark.parametrize(
    ("reply", "count", "message"),
    [
        ((500, {"error": f"with {KEY}\x1b[2J"}, {}), 2, "status 500.*tried 2 time"),
        ((401, {"error": f"bad key {KEY}"}, {}), 1, "valid key"),
        ((200, [], {"Content-Length": 99}), 2, "no whole reply"),
        ((200, {"hello": KEY}, {}), 1, "does not give"),
        ((429, {"error": {"code": "insufficient_quota"}}, {}), 1, "quota or credit is used up"),
        ((429, {"error": {"type": "billing_not_active"}}, {}), 1, "quota or credit"),
        ((400, {"error": {"message": "Your credit balance is too low"}}, {}), 1, "quota or credit"),
        ((402, {}, {}), 1, "quota or credit"),
        ((429, {"error": {"code": "rate_limit_exceeded"}}, {}), 2, "Lower `concurrency`"),
        ((429, {"error": {"message": "Request too large for it"}}, {}), 1, "its length"),
        ((429, {}, {"Retry-After": 3600}), 1, "pause of 3,600 seconds"),
        ((503, {}, {"x-should-retry": "false"}), 1, "status 503"),
        ({"error": {"code": "invalid_api_key", "message": KEY}}, 1, "valid key"),
        ({"error": {"code": "insufficient_quota"}}, 1, "quota or credit"),
        ({"error": "Model is overloaded"}, 2, "overloaded"),
        (b"<html>Sign in</html>", 2, "not JSON"),
    ],
)
def test_a_lasting_fault_is_an_error_without_the_key(monkeypatch, reply, count, message):
    monkeypatch.setenv("WHYSO_API_KEY", KEY)
    with (
        scripted(lambda *_: reply) as server,
        pytest.raises(whyso.ModelError, match=message) as error,
    ):
        explained(server, retries=1)
    assert len(server.requests) == count
    assert KEY not in str(error.value)
    assert "\x1b" not in str(error.value)


def test_a_key_goes_only_to_the_address_that_was_named(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("WHYSO_API_KEY", raising=False)
    with scripted(predict) as other:
        explained(other)
        assert other.requests[0].headers["Authorization"] is None
        other.requests.clear()
        moved = 307, {}, {"Location": f"{other.url}/predict"}
        with scripted(lambda *_: moved) as server, pytest.raises(whyso.Error, match="Redirects"):
            explained(server, key_env="OPENAI_API_KEY")
        assert (server.requests[0].headers["Authorization"], other.requests) == (
            f"Bearer {KEY}",
            [],
        )
        why = explained(other, f"predict?key={KEY}", key_env="OPENAI_API_KEY", cache=tmp_path / "c")
    why.save(tmp_path / "why.json")
    assert not [path for path in tmp_path.iterdir() if KEY.encode() in path.read_bytes()]


def test_short_keys_and_queries_stay_out_of_errors_and_change_no_reply(monkeypatch):
    monkeypatch.setenv("WHYSO_API_KEY", "good")
    with scripted(predict) as server:
        assert explained(server).target == "good"
    with scripted(lambda *_: (404, "good at ?k=hush-hush", {})) as server:
        with pytest.raises(whyso.ModelError, match="404") as error:
            explained(server, "predict?k=hush-hush")
        assert not re.search("good|hush", str(error.value))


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


@pytest.mark.slow
def test_llama_cpp_agrees_with_the_same_model_run_here(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYSO_API_KEY", KEY)
    template = "cat dog dog cat dog {text}"
    with llama(real(CHAT), tmp_path, KEY) as url:
        there, here = (
            whyso.explain(
                whyso.model(source, template=template, labels=["cat", "dog"]),
                "dog cat",
                method="occlusion",
            )
            for source in (whyso.Endpoint(f"{url}/v1/completions"), real(CHAT))
        )
        model = whyso.model(f"{url}/v1/chat/completions", max_tokens=6)
        question = [
            {"role": "user", "content": "Ada lives in Oslo. Cats purr. Where does Ada live?"}
        ]
        written = whyso.explain(model, question, unit="sentence")
        model = whyso.model(f"{url}/v1/completions", max_tokens=2)
        continued = whyso.explain(model, "one two three", method="occlusion")
    np.testing.assert_allclose(there.scores, here.scores, atol=0.02)
    assert ("Oslo" in written.output.text, written.top(1)[0].text) == (True, "Ada lives in Oslo.")
    assert "compared-outputs" in {*codes(written)} & {*codes(continued)}
