"""Multiple choice, against the network's own forward pass."""

import math

import pytest
import torch
import transformers as hf

import whyso
from tests.support import by_text, codes, texts_of
from tests.tiny import assert_own_scores, multiple_choice, saved, tiny
from whyso.plugins import check_model

ASKED = ("the soup was", "very hot", "rain", "a cold cat sat")


def probabilities_of(pair):
    network, tokenizer = pair

    def own(item):
        question, *choices = item.values() if isinstance(item, dict) else item
        pairs = [[question, choice] for choice in choices]
        encoded = tokenizer(pairs, padding=True, truncation=True, return_tensors="pt")
        with torch.no_grad():
            logits = network(**{key: rows[None] for key, rows in encoded.items()}).logits
        return logits[0].double().softmax(-1).tolist()

    return own


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_each_choice_is_a_label_and_only_the_question_is_edited(family, tmp_path):
    network, tokenizer = tiny(family, num_hidden_layers=1)
    pair = hf.AutoModelForMultipleChoice.from_config(network.config).eval(), tokenizer
    for source in (pair, saved(tmp_path, *pair)):
        why = whyso.explain(source, ASKED)
        assert (why.labels, texts_of(why)) == (ASKED[1:], ["the", "soup", "was"])
        assert_own_scores(why, probabilities_of(pair))
    check_model(pair, ASKED)


def test_a_weight_is_the_change_in_the_log_odds_of_one_choice_against_another():
    pair = multiple_choice()
    why = whyso.explain(pair, ASKED, target="rain", versus="very hot", method="occlusion")
    whole, edited = map(probabilities_of(pair), (ASKED, ("the was", *ASKED[1:])))
    expected = math.log(whole[1] / whole[0]) - math.log(edited[1] / edited[0])
    assert by_text(why)["soup"] == pytest.approx(expected, abs=1e-4)


def test_the_question_is_found_by_name_and_a_repeated_choice_is_numbered():
    pair = multiple_choice()
    why = whyso.explain(pair, {"A": "hot", "B": "hot", "question": "the soup", "C": "rain"})
    assert (why.labels, texts_of(why)) == (("hot", "hot (2)", "rain"), ["the", "soup"])
    assert why.scores == pytest.approx(probabilities_of(pair)(("the soup", "hot", "hot", "rain")))


def test_with_labels_it_is_a_classifier_of_any_input():
    pair = multiple_choice()
    model, other = whyso.model(pair, labels=["A", "B", "C"]), ("why", "yes", "no", "a word")
    for found, item in zip(model.score([ASKED, other]).scores, (ASKED, other), strict=True):
        assert found == pytest.approx(probabilities_of(pair)(item), abs=1e-5)
    check_model(model, ASKED)
    with pytest.raises(whyso.InputError, match="has 2 choices"):
        whyso.explain(model, ASKED[:3])
    with pytest.raises(whyso.ModelError, match="labels="):
        whyso.model(pair).score([ASKED])


@pytest.mark.integration
def test_with_labels_a_table_of_questions_is_audited():
    pair, questions = multiple_choice(), ("the soup was", "why a cat", "the rain was very")
    rows = [{"question": each, "first": "hot", "second": "a cold mat"} for each in questions]
    own = ["AB"[probabilities_of(pair)(row)[1] > 0.5] for row in rows]
    table = [row | {"label": label} for row, label in zip(rows, own, strict=True)]
    audit = whyso.audit(whyso.model(pair, labels=["A", "B"]), table, text=[*rows[0]], workers=1)
    assert audit.accuracy == 1


def test_a_long_question_is_cut_as_its_tokenizer_cuts_it():
    pair = multiple_choice()
    pair[1].model_max_length = 10
    why = whyso.explain(pair, ("the soup was good the cat sat on a mat", "hot", "very cold"))
    assert (codes(why), len(why.features)) == (["truncated"], 6)
    assert_own_scores(why, probabilities_of(pair))
    with pytest.raises(whyso.InputError, match="cuts the choice"):
        whyso.explain(pair, ("why", "hot", "the soup was good the cat sat on a mat"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("the soup", "two or more"),
        (("the soup", "hot"), "two or more"),
        (("the soup", "hot", " "), "choices is empty"),
        ({"context": "rain", "question": "why", "A": "yes", "B": "no"}, "Join them"),
        ({"question": "why", "A": "yes", "B": "no", "label": 1}, "as texts"),
    ],
)
def test_other_inputs_are_refused(given, message):
    with pytest.raises(whyso.InputError, match=message):
        whyso.explain(multiple_choice(), given)
