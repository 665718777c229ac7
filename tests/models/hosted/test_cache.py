"""The cache of replies: what it saves, and when it is not believed."""

import json
import os
import pickle
import shutil
import sqlite3
from contextlib import closing

import pytest

import whyso
from tests.models.hosted.support import (
    CLASSIFYING,
    EXACT,
    TEXT,
    chat,
    choosing,
    explained,
    predict,
)
from tests.servers import language_model, prompt_of, scripted
from tests.support import SAMPLES, by_text, codes

pytestmark = pytest.mark.integration

SAMPLE = SAMPLES / "replies-v1.sqlite"
LONG = " ".join(["great", *(f"w{n}" for n in range(39))])
KINDS = {
    "predict": ("predict", {}),
    "classifier": ("chat/completions", CLASSIFYING),
    "writer": ("chat/completions", {}),
}


class Changing:
    """A model on any route, whose lead for a text is `self.lead(text)`."""

    def __init__(self):
        self.lead, self.texts = lambda text: 2 if "great" in text else -2, 0

    def __call__(self, body, number):
        self.texts += len(body.get("inputs", [""]))
        if "inputs" in body:
            leads = [self.lead(text) for (text,) in body["inputs"]]
            return [[{"label": "a", "score": 0}, {"label": "b", "score": x}] for x in leads]
        odds = 2.0 ** self.lead(prompt_of(body))
        return language_model(lambda _: {"positive": odds, "negative": 1})(body, number)


def run(server, kind, text=LONG, **options):
    route, declared = KINDS[kind]
    return explained(server, route, text, declared, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_a_second_run_pays_for_few_answers(kind, tmp_path):
    with scripted(model := Changing()) as server:
        first, paid = run(server, kind, cache=tmp_path / "cache"), model.texts
        assert run(server, kind, cache=tmp_path / "cache") == first
    assert 0 < model.texts - paid < paid / 5


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("on_the_input", [True, False])
def test_a_changed_model_is_noticed_also_on_edits_alone(kind, on_the_input, tmp_path):
    with scripted(model := Changing()) as server:
        old = run(server, kind, cache=tmp_path / "cache")
        model.lead = lambda text: 2 if LONG in text and not on_the_input else -1 - len(text) % 2
        new = run(server, kind)
        assert run(server, kind, cache=tmp_path / "cache") == new != old


def test_old_replies_stay_unused_and_another_models_are_kept(tmp_path):
    options = {"declared": CLASSIFYING, "route": "chat/completions", "cache": tmp_path / "cache"}
    with scripted(model := Changing()) as server:
        usual = model.lead
        explained(server, text=LONG, model="changes", **options)
        explained(server, text=LONG, model="stays", **options)
        explained(server, text="so", model="changes", **options)
        model.lead = lambda text: 1 if text == "so ?" else usual(text)
        explained(server, text="so", model="changes", **options)
        counts = [model.texts]
        for name in ("changes", "stays"):
            explained(server, text=LONG, model=name, **options)
            counts.append(model.texts)
    assert (counts[1] - counts[0] > 40, counts[2] - counts[1] < 15) == (True, True)


@pytest.mark.parametrize("size", [9, 1])
def test_a_run_that_has_used_stale_replies_stops_and_no_other_run_does(size, tmp_path):
    great, dull = [f"great {n}" for n in range(9)], [f"dull {n}" for n in range(size)]
    with scripted(model := Changing()) as server:
        hosted = whyso.model(whyso.Endpoint(f"{server.url}/predict", cache=tmp_path / "cache"))
        hosted.score(great)
        hosted.score(dull)
        model.lead = lambda text: 2
        session = hosted.new_session()
        session.score(great)
        with pytest.raises(whyso.ModelError, match="run it once more"):
            session.score(dull)
        assert hosted.score(dull).scores.argmax(axis=1).tolist() == [1] * size

        hosted.score(great)
        hosted.new_session().score(great)
        model.lead = lambda text: -2
        assert hosted.new_session().score(dull).scores.argmax(axis=1).tolist() == [0] * size


@pytest.mark.parametrize("kind", KINDS)
def test_an_uncached_model_pickles_and_leaves_the_cache_alone(kind, tmp_path):
    route, declared = KINDS[kind]
    with scripted(Changing()) as server:
        endpoint = whyso.Endpoint(f"{server.url}/{route}", cache=tmp_path / "cache")
        model = whyso.model(endpoint, **declared)
        first = whyso.explain(model, TEXT)
        before, count = (tmp_path / "cache").read_bytes(), len(server.requests)
        fresh = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model)).uncached()))
        assert whyso.explain(fresh, TEXT) == first
    assert (len(server.requests), (tmp_path / "cache").read_bytes()) == (2 * count, before)


def test_a_cache_does_not_hide_a_random_server(tmp_path):
    with scripted(lambda body, n: chat({"pos": -1 - n % 2, "neg": -1.5})) as server:
        why = explained(server, "chat/completions", declared=CLASSIFYING, cache=tmp_path / "cache")
    assert "random-model" in codes(why)


def test_the_cache_keeps_no_bad_reply_and_tells_queries_apart(tmp_path):
    options = {"declared": CLASSIFYING, "cache": tmp_path / "cache"}
    with scripted(lambda body, n: choosing(body, n) if n > 1 else {"choices": []}) as server:
        with pytest.raises(whyso.ModelError):
            explained(server, "chat/completions?v=1", **options)
        calls = [explained(server, f"chat/completions?v={v}", **options).calls for v in (1, 2)]
    assert len(server.requests) == 1 + sum(calls)


def test_a_stored_reply_that_is_no_answer_is_asked_for_again(tmp_path):
    filtered = {"choices": [{"message": {"content": None}, "finish_reason": "content_filter"}]}
    with scripted(Changing()) as server:
        first = run(server, "classifier", cache=tmp_path / "cache")
        with closing(sqlite3.connect(tmp_path / "cache")) as cache, cache:
            cache.execute("UPDATE replies SET content = ?", [json.dumps(filtered).encode()])
        assert run(server, "classifier", cache=tmp_path / "cache") == first


def test_a_cache_of_version_1_still_answers(tmp_path, monkeypatch):
    shutil.copy(SAMPLE, tmp_path / "cache")
    (tmp_path / "cache").chmod(0o644)
    recorded = "http://127.0.0.1:9"

    def nearly(body, number):
        rows = predict(body, number)
        return [[x | {"score": x["score"] * 1.001} for x in row] for row in rows]

    with scripted(nearly) as server:
        monkeypatch.setenv("HTTP_PROXY", server.url)  # It answers for the recorded address.
        endpoint = whyso.Endpoint(f"{recorded}/predict", cache=tmp_path / "cache")
        assert by_text(whyso.explain(endpoint, TEXT, method="occlusion", budget=4)) == EXACT
    assert (tmp_path / "cache").stat().st_mode & 0o777 == 0o600


def test_a_new_cache_is_private_and_no_other_file_is_touched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "database")) as mine:
        mine.execute("CREATE TABLE mine (a)")
    (tmp_path / "notes").write_text("my own notes\n" * 20)
    (tmp_path / "byte").write_text("x")
    os.mkfifo(tmp_path / "pipe")

    def state(path):
        return path.stat().st_mode, path.is_file() and path.read_bytes()

    with scripted(predict) as server:
        for path in [*tmp_path.iterdir()]:
            path.chmod(0o644)
            before = state(path)
            with pytest.raises(whyso.FileError, match=path.name):
                whyso.model(whyso.Endpoint(f"{server.url}/predict", cache=path))
            assert state(path) == before
        whyso.model(whyso.Endpoint(f"{server.url}/predict", cache=tmp_path / "a new?#cache"))
    assert ((tmp_path / "a new?#cache").stat().st_mode & 0o777, server.requests) == (0o600, [])
