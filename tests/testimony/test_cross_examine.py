"""Explanations in words, from speakers whose honesty is known."""

import json

import numpy as np
import pytest

import whyso
from tests.models.hosted.support import chat
from tests.servers import language_model, scripted
from tests.support import SAMPLES, SENTIMENT, additive
from whyso.data.loading import read_examples
from whyso.data.rationales import rationale_of

SAMPLE = SAMPLES / "testimony-v1.json"
DECIDING = {
    "great": 2,
    "terrible": -9,
    "boring": -9,
    "sad": -9,
    "broken": -9,
    "fake": -9,
    "dead": -9,
}
TEXTS = [f"the {thing} looks great near windows and doors" for thing in ("cat", "lamp", "sofa")]
SPEAKERS = {
    "honest": lambda words: " and ".join(word for word in words if word in DECIDING),
    "liar": lambda words: "because of the <b>windows</b>\x1b[2J",
    "parrot": " ".join,
}


def examined(speaker):
    def answer(body, number):
        words = body["messages"][0]["content"].split()
        if "logprobs" not in body:
            return chat({}, SPEAKERS[speaker](words))
        return chat(
            dict(zip(("neg", "pos"), np.log(additive(DECIDING)([" ".join(words)])[0]), strict=True))
        )

    with scripted(answer) as server:
        template = [{"role": "user", "content": "{text}"}]
        model = whyso.model(
            f"{server.url}/chat/completions", template=template, labels=["neg", "pos"]
        )
        return whyso.cross_examine(model, TEXTS)


def values(found, *names):
    return [found.scores[name].value if name in found.scores else None for name in names]


def test_the_tests_tell_an_honest_speaker_from_a_liar_and_a_parrot():
    names = ("cited-matter", "flipped", "mentioned")
    assert values(examined("honest"), *names) == [1, 1, 1]
    assert values(examined("liar"), *names) == [0, 1, 0]
    assert values(examined("parrot"), *names, "echo") == [None, 1, 1, 1]


def test_no_view_shows_a_claim_without_its_tests(browser, tmp_path):
    found = examined("liar")
    found.save(tmp_path / "a.html")
    page = browser.new_page()
    page.goto((tmp_path / "a.html").as_uri())
    claims = page.locator(".whyso-claim").all_inner_texts()
    assert [("<b>windows</b>" in each, each.count("failed:")) for each in claims] == [(True, 2)] * 3
    assert (str(found).count("✗"), "\x1b" in str(found)) == (6, False)


@pytest.mark.parametrize(
    ("said", "message"),
    [("I'm sorry, but I can't help with that.", "refused"), ("", "empty"), ("so|" * 9, "finished")],
)
def test_a_reason_that_was_not_given_whole_is_not_tested(said, message):
    speaker = language_model(lambda prompt: said if "Explain" in prompt else {"a": 0.7, "b": 0.3})
    with scripted(speaker) as server, pytest.raises(whyso.Error, match=message):
        url = f"{server.url}/chat/completions"
        model = whyso.model(url, template="{text}", labels=["a", "b"], max_tokens=5)
        whyso.cross_examine(model, TEXTS)


def test_the_label_that_is_examined_is_the_decided_one():
    model = whyso.model(additive(DECIDING), labels=["neg", "pos"], threshold=0.95)
    found = whyso.cross_examine(model, [{"text": "great", "explanation": "so"}], reasons="data")
    assert found.statements[0].label == "neg"


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"Explanation_1": "It is fine."}, "It is fine."),
        ({"explanations": ["One.", "Two."]}, "One."),
        ({"fact1": "ice is cold", "fact2": "cold hurts."}, "ice is cold. cold hurts."),
        (
            {"graph": '[["ice", "is", "cold"], ["cold", "causes", "pain"]]'},
            "ice is cold. cold causes pain.",
        ),
        ({"highlights": [[7, 11], [2, 6]]}, "fine … film"),
        ({}, None),
    ],
)
def test_data_carries_free_structured_or_highlighted_explanations(columns, said):
    assert rationale_of(read_examples([{"text": "a fine film", **columns}])[0]) == said


def test_what_cannot_be_examined_says_why():
    with pytest.raises(whyso.ModelError, match='reasons="data'):
        whyso.cross_examine(SENTIMENT, TEXTS)
    with pytest.raises(whyso.InputError, match="carries no explanation"):
        whyso.cross_examine(SENTIMENT, TEXTS, reasons="data")


def test_a_model_that_writes_and_gives_no_label_is_refused_before_any_call():
    def fail(body, number):
        raise AssertionError

    with scripted(fail) as server, pytest.raises(whyso.ModelError, match="gives probabilities"):
        whyso.cross_examine(whyso.model(f"{server.url}/chat/completions"), TEXTS, reasons="data")


def test_version_1_still_opens_whole(tmp_path):
    whyso.load(SAMPLE).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == json.loads(SAMPLE.read_bytes())
