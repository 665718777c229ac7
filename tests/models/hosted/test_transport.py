"""Retries, errors, and keeping the key secret."""

import re
import time

import pytest

import whyso
from tests.models.hosted.support import EXACT, KEY, explained, predict
from tests.servers import scripted
from tests.support import by_text


@pytest.mark.parametrize("fault", ["429", "500", "529", "slow", "cut", "cut JSON", "error in 200"])
def test_a_transient_fault_is_retried(fault):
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
        ((429, {}, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), 1, "asks for a pause"),
        ((429, {}, {"Retry-After": "soon"}), 2, "Lower `concurrency`"),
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
