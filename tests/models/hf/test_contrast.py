"""An output against its rivals, checked by the network's own logits."""

import json

import numpy as np
import pytest
import torch

import whyso
from benchmarks.facts import TUNING
from tests.models.hf.test_generation import log_probability, random_model, real
from tests.support import SENTIMENT, whyso_says
from whyso.api.explain import make_explainer
from whyso.api.whatif import what_if
from whyso.core.progress import Progress
from whyso.models.hf import language
from whyso.models.language.rivals import RIVALS, Candidate, choose_rivals

PROMPT, OUTPUT = "the soup was very hot", whyso.Output(" so good")
GPT2 = "openai-community/gpt2"


def own_contrast(pair, prompt, output, rivals):
    network, tokenizer = pair
    head, tail = tokenizer(prompt).input_ids, tokenizer(output, add_special_tokens=False).input_ids
    with torch.no_grad():
        if network.config.is_encoder_decoder:
            logits = network(torch.tensor([head]), labels=torch.tensor([tail])).logits[0]
        else:
            logits = network(torch.tensor([head + tail])).logits[0, len(head) - 1 : -1]
    steps = zip(logits, tail, rivals, strict=True)
    return sum(float(row[token] - row[others].mean()) for row, token, others in steps)


@pytest.mark.parametrize("family", ["gpt2", "llama", "t5"])
def test_weights_are_of_the_contrast_and_scores_are_log_probabilities(family, monkeypatch):
    chosen = []

    def record(*arguments):
        chosen.append(choose_rivals(*arguments))
        return chosen[-1]

    monkeypatch.setattr(language, "choose_rivals", record)
    pair, words = random_model(family), PROMPT.split()
    why = whyso.explain(pair, PROMPT, target=OUTPUT, method=whyso.Occlusion(scale="contrast"))
    assert why.contrast.rivals == tuple(tuple(x.text for x in each) for each in chosen)

    def contrast(prompt):
        return own_contrast(pair, prompt, why.output.text, [[x.id for x in xs] for xs in chosen])

    drops = [contrast(PROMPT) - contrast(" ".join(words[:n] + words[n + 1 :])) for n in range(5)]
    np.testing.assert_allclose(why.weights, drops, atol=1e-3)
    np.testing.assert_allclose(why.values.sum(axis=0), drops, atol=1e-3)
    assert why.contrast.value == pytest.approx(contrast(PROMPT), abs=1e-3)
    assert why.labels == ("so", "good", why.output.text)
    edits = [(PROMPT, why.scores), *((why.edited(each), each.scores) for each in why.evidence)]
    values = [why.contrast.value, *why.contrast.evidence]
    for (prompt, scores), value in zip(edits, values, strict=True):
        assert scores[-1] == pytest.approx(log_probability(pair, prompt, why.output.text), abs=1e-3)
        assert value == pytest.approx(contrast(prompt), abs=1e-3)


@pytest.mark.parametrize(
    ("options", "scale"),
    [
        ({}, "contrast"),
        ({"method": whyso.Shapley(scale="contrast"), "unit": "word"}, "contrast"),
        ({"method": "lime"}, "log-probability"),
        ({"method": "occlusion"}, "log-probability"),
        ({"method": whyso.Lime(scale="log-probability")}, "log-probability"),
        ({"unit": "word"}, "log-probability"),
        ({"versus": "bad"}, "log-probability"),
    ],
    ids=str,
)
def test_only_the_default_takes_the_contrast_unasked(options, scale):
    why = whyso.explain(random_model("gpt2"), PROMPT, target=OUTPUT, **options)
    is_contrast = scale == "contrast"
    assert (why.scale, bool(why.contrast), "contrast" in str(why)) == (scale, *[is_contrast] * 2)


@pytest.mark.parametrize(
    "method",
    [
        "auto",
        whyso.Interactions(scale="contrast"),
        whyso.Lime(scale="contrast", surrogate="tree"),
        whyso.Lime(scale="contrast", unit="phrase"),
    ],
    ids=str,
)
@pytest.mark.parametrize("output", [" good", " so good"])
def test_every_view_shows_a_contrast_and_its_file_opens_whole(method, output, tmp_path):
    why = whyso.explain(random_model("gpt2"), PROMPT, target=whyso.Output(output), method=method)
    for ending in ("json", "html", "csv", "txt", "svg"):
        why.save(tmp_path / f"why.{ending}")
        assert "contrast" in (tmp_path / f"why.{ending}").read_text("utf-8")
    why.save(tmp_path / "notice.html", audience="subject")
    assert whyso.load(tmp_path / "why.json") == why
    assert "likelier" not in str(why)
    assert "rather than others like it" in why.describe()


def test_a_file_whose_contrast_is_lost_is_refused(tmp_path):
    path = tmp_path / "why.json"
    whyso.explain(random_model("gpt2"), PROMPT, target=OUTPUT).save(path)
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | {"contrast": None}))
    with pytest.raises(whyso.FileError, match="contrast"):
        whyso.load(path)


def test_an_edit_in_the_workbench_is_on_the_scale_of_the_weights():
    shown = []

    class Drafts(Progress):
        wants_drafts = True

        def show(self, *result):
            shown.append(result)

    method = whyso.Occlusion(scale="contrast")
    make_explainer(random_model("gpt2"), method=method, target=OUTPUT).explain(PROMPT, Drafts())
    why, edit = shown[-1][0], what_if(*shown[-1], {1: ""})
    assert edit.before == pytest.approx(why.contrast.value)
    assert edit.actual == pytest.approx(edit.expected, abs=1e-3)
    own = log_probability(random_model("gpt2"), "the was very hot", " so good")
    assert edit.scores[-1] == pytest.approx(own, abs=1e-3)
    assert len(edit.scores) == len(why.labels)


def test_a_scale_that_does_not_suit_says_why():
    contrast = whyso.Lime(scale="contrast")
    with pytest.raises(whyso.SettingError, match="writes text"):
        whyso.explain(SENTIMENT, PROMPT, method=contrast)
    with pytest.raises(whyso.SettingError, match="Leave one of the two out"):
        whyso.explain(random_model("gpt2"), PROMPT, target=OUTPUT, versus="bad", method=contrast)


def test_rivals_are_other_answers_of_the_same_shape():
    unfit = [" japan", "Japan", " Japanese", " Jap", " Tokyo", ""]
    cities = [f" City{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    texts = [*unfit, " the", ",", *cities]
    candidates = [Candidate(at, text, -at) for at, text in enumerate(texts)]
    assert [x.text for x in choose_rivals(" Japan", candidates, {"tokyo"})] == cities[:RIVALS]
    few = choose_rivals(" Japan", candidates[:9], {"tokyo"})
    assert [x.text for x in few[:3]] == [cities[0], " the", ","]


@pytest.mark.integration
def test_a_facts_subject_comes_before_its_grammar():
    marked, answer = TUNING[0]
    prompt, target = marked.replace("[", "").replace("]", ""), whyso.Output(answer)
    why = whyso.explain(real(GPT2), prompt, target=target)
    plain = whyso.explain(real(GPT2), prompt, target=target, method="lime")
    assert f"[{why.top(1)[0].text}]" in marked
    assert why.scores == pytest.approx(plain.scores, abs=1e-3)


@pytest.mark.integration
def test_the_command_takes_either_scale():
    command = f"explain 'The capital of Italy is' --output=Rome --format=json --model={GPT2}"
    for flag, scale in (("", "contrast"), ("--scale=log-probability", "log-probability")):
        assert json.loads(whyso_says(f"{command} {flag}"))["body"]["scale"] == scale
