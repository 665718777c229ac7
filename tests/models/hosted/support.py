"""Scripted servers whose true explanation is known."""

import math

import pytest

import whyso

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
    probability = 1 / (1 + math.exp(-lead(body["messages"][0]["content"])))
    return chat(
        {
            " Pos": math.log(probability / 4),
            "positive": math.log(probability / 4),
            "neg": math.log((1 - probability) / 2),
        }
    )


def explained(server, route="predict", text=TEXT, declared=(), **options):
    endpoint = whyso.Endpoint(f"{server.url}/{route}", **options)
    return whyso.explain(whyso.model(endpoint, **dict(declared)), text, method="occlusion")
