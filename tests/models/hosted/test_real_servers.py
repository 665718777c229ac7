"""llama.cpp and Ollama, against the same models run by transformers."""

import numpy as np
import pytest

import whyso
from benchmarks.generation import CHAT
from tests.models.hf.test_generation import real
from tests.models.hosted.support import KEY
from tests.real_servers import llama, ollama
from tests.support import codes
from tests.tiny import direct_logits, tiny
from whyso.plugins import check_model

pytestmark = pytest.mark.slow

QUESTION = [{"role": "user", "content": "Ada lives in Oslo. Cats purr. Where does Ada live?"}]
JUDGING = {
    "template": [
        {"role": "user", "content": "Is grass red? Answer Yes or No."},
        {"role": "assistant", "content": "No"},
        {"role": "user", "content": "Is ice cold? Answer Yes or No."},
        {"role": "assistant", "content": "Yes"},
        {"role": "user", "content": "{text} Answer Yes or No."},
    ],
    "labels": ["No", "Yes"],
}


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
        written = whyso.explain(model, QUESTION, unit="sentence")
        model = whyso.model(f"{url}/v1/completions", max_tokens=2)
        continued = whyso.explain(model, "one two three", method="occlusion")
    np.testing.assert_allclose(there.scores, here.scores, atol=0.02)
    assert ("Oslo" in written.output.text, written.top(1)[0].text) == (True, "Ada lives in Oslo.")
    assert "compared-outputs" in {*codes(written)} & {*codes(continued)}


def test_an_answer_of_llama_cpp_is_cited(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYSO_API_KEY", KEY)
    with llama(real(CHAT), tmp_path, KEY) as url:
        model = whyso.model(f"{url}/v1/chat/completions", max_tokens=8)
        found = whyso.cite(model, {"messages": QUESTION}, entailment=None)
    assert (found.question, found.scale) == ("Where does Ada live?", "share")
    assert [each.text for each in found.claims[0].citations] == ["Ada lives in Oslo."]


def test_llama_cpp_reranks_as_the_same_model_run_here(tmp_path):
    network, tokenizer = tiny("bert", num_labels=1)
    types = network.bert.embeddings.token_type_embeddings.weight.data
    types[1] = types[0]  # llama.cpp gives both texts the first type.
    pair = ("was the soup good", "the soup was very good but cold")
    with llama((network, tokenizer), tmp_path, KEY, "--reranking") as url:
        for route in ("rerank", "v1/rerank", "v1/reranking"):
            endpoint = whyso.Endpoint(f"{url}/{route}", headers={"Authorization": f"Bearer {KEY}"})
            there = whyso.explain(endpoint, pair, method="occlusion")
        check_model(endpoint, pair)
        with pytest.raises(whyso.ModelError, match="its length"):
            whyso.explain(endpoint, ("soup", "good " * 2_000))
    here = whyso.explain(
        whyso.model((network, tokenizer), task="regression"), pair, method="occlusion"
    )
    logit = direct_logits(network, tokenizer, pair).item()
    assert (there.scores[0], np.abs(here.weights).max() > 0.2) == (
        pytest.approx(logit, abs=0.02),
        True,
    )
    np.testing.assert_allclose(there.weights, here.weights, atol=0.03)


def test_ollama_agrees_with_the_same_model_run_here(tmp_path):
    asked = {"template": "cat dog dog cat dog {text}", "labels": ["cat", "dog"]}
    here = whyso.explain(whyso.model(real(CHAT), **asked), "dog cat", method="occlusion")
    judged = whyso.model(real(CHAT), **JUDGING).score(["Is snow white?"]).scores
    with ollama(real(CHAT), tmp_path) as url:
        raw = whyso.Endpoint(f"{url}/api/generate", "tiny", extra_body={"raw": True})
        there = whyso.explain(whyso.model(raw, **asked), "dog cat", method="occlusion")
        np.testing.assert_allclose(there.scores, here.scores, atol=0.02)
        for route in ("api/chat", "v1/chat/completions"):
            judge = whyso.model(whyso.Endpoint(f"{url}/{route}", "tiny"), **JUDGING)
            np.testing.assert_allclose(judge.score(["Is snow white?"]).scores, judged, atol=0.02)
        for route in ("api/chat", "api/generate", "v1/chat/completions", "v1/completions"):
            model = whyso.model(whyso.Endpoint(f"{url}/{route}", "tiny"), max_tokens=6)
            written = whyso.explain(model, QUESTION[0]["content"], unit="sentence")
            assert ("Oslo" in written.output.text, written.top(1)[0].text) == (
                True,
                "Ada lives in Oslo.",
            )
            with pytest.raises(whyso.ModelError, match=r"context (size|length)"):
                whyso.explain(model, "Ada lives in Oslo. " * 99, unit="sentence")
