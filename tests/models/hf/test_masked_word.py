"""A masked word, against the fill-mask pipeline."""

import math

import pytest
import transformers as hf

import whyso
from tests.support import by_text, texts_of
from tests.tiny import masked_word, saved
from whyso.plugins import check_model

TEXT = "the soup was [MASK] but cold"


def filler(pair, **settings):
    return hf.pipeline("fill-mask", model=pair[0], tokenizer=pair[1], device="cpu", **settings)


def probability(pipe, text, word):
    return pipe(text, targets=[word])[0]["score"]


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_the_best_token_is_explained_and_the_mask_stays(family, tmp_path):
    pair = masked_word(family)
    pipe, mask = filler(pair), pair[1].mask_token
    text = TEXT.replace("[MASK]", mask)
    likeliest = pipe(text, top_k=6)
    best = pair[1].convert_ids_to_tokens(likeliest[0]["token"])
    for source in (pipe, pair, saved(tmp_path, *pair)):
        why = whyso.explain(source, text)
        assert (why.target, why.span.text) == (likeliest[0]["token_str"].strip(), mask)
        assert why.scores[:6] == pytest.approx([each["score"] for each in likeliest], abs=1e-5)
        assert texts_of(why) == ["the", "soup", "was", "but", "cold"]
        for edit in why.evidence:
            own = probability(pipe, why.edited(edit), best)
            assert edit.scores[0] == pytest.approx(own, abs=1e-5)
    check_model(pair, text)


@pytest.mark.parametrize(("family", "space"), [("bert", ""), ("roberta", "Ġ")])
def test_a_named_word_is_set_against_another(family, space):
    pair = masked_word(family)
    pipe, text = filler(pair), TEXT.replace("[MASK]", pair[1].mask_token)
    why = whyso.explain(pair, text, target="hot", versus="bad", method="occlusion")

    def log_ratio(edit):
        hot, bad = (probability(pipe, edit, space + word) for word in ("hot", "bad"))
        return math.log(hot / bad)

    expected = log_ratio(text) - log_ratio(text.replace("soup ", ""))
    assert (why.target, why.versus) == ("hot", "bad")
    assert by_text(why)["soup"] == pytest.approx(expected, abs=1e-3)


def test_the_decision_is_the_likeliest_token_even_where_the_rest_outweigh_it(tmp_path):
    network, _ = pair = masked_word()
    network.cls.predictions.transform.LayerNorm.weight.data *= 0.1
    pipe = filler(pair)
    why = whyso.explain(pair, TEXT, method="counterfactual")
    assert why.prediction["all other tokens"] > 0.5
    (found,) = (edit for edit in why.evidence if edit.kind == "found")
    assert pipe(why.edited(found))[0]["token_str"] != pipe(TEXT)[0]["token_str"] == why.target
    why.save(tmp_path / "why.json")
    assert whyso.load(tmp_path / "why.json").model.has_remainder is True


@pytest.mark.parametrize("removal", ["delete", "mask"])
def test_one_of_several_masks_is_named_by_its_span(removal):
    pair, text = masked_word(), "the [MASK] was very [MASK] too"
    with pytest.raises(whyso.InputError, match=r"several masks.*Span\(4, 10\).*\(20, 26\)"):
        whyso.explain(pair, text)
    why = whyso.explain(pair, text, target=whyso.Span(20, 26, "hot"), removal=removal)
    assert texts_of(why) == ["the", "was", "very", "too"]
    for edit in why.evidence:
        last = -2 if removal == "mask" and 3 in edit.removed else -1
        (own,) = filler(pair)(why.edited(edit), targets=["hot"])[last]
        assert edit.scores[why.labels.index("hot")] == pytest.approx(own["score"], rel=1e-3)


def test_a_pipeline_with_targets_chooses_among_them():
    pipe = filler(masked_word(), targets=["hot", "good"])
    why = whyso.explain(pipe, TEXT, method="occlusion")
    for each in pipe(TEXT):
        assert why.prediction[each["token_str"]] == pytest.approx(each["score"], rel=1e-3)
    assert why.target == pipe(TEXT)[0]["token_str"]


@pytest.mark.parametrize(
    ("given", "arguments", "message"),
    [
        ("the soup was good", {}, r"text has none. Write \[MASK\]"),
        ("[MASK]", {}, "Nothing can be left out"),
        ((TEXT, "rain"), {}, "one text"),
        (TEXT, {"target": "hotly"}, "reads 'hotly' as 'hot', '##ly'"),
        (TEXT, {"target": "hot", "versus": "very cold"}, "one token"),
        (TEXT, {"target": "汤"}, r"as '\[UNK\]'"),
        (TEXT, {"target": whyso.Span(0, 3)}, "exactly one mask"),
        (TEXT, {"poor_reasons": ["MASK"]}, "touches the mask"),
        ("soup " * 600 + "[MASK]", {}, "does not read the mask"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_not_one_token_at_one_mask_is_refused(given, arguments, message):
    with pytest.raises(whyso.Error, match=message):
        whyso.explain(masked_word(), given, **arguments)
