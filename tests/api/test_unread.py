"""Words that a model has no token for, and windows that stay in place across edits."""

import numpy as np
import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

import whyso
from tests.support import codes, texts_of
from tests.tiny import assert_own_scores, direct_logits, pipeline_scores, small, tiny
from whyso.core.document import Document
from whyso.core.model import Coverage
from whyso.core.segments import Removal, Segments
from whyso.units.segment import Segmenter

THAI = "อาหารอร่อยมาก บริการดี"
SENTENCES = ["the soup was hot .", "a cat sat .", "very bad rain .", "why a mat ?"] * 2


def unread_in(why):
    return [field.value[a:b] for field in why.fields for a, b in field.unread]


def test_an_unknown_emoji_is_unread_and_the_rest_is_explained(sst2, tmp_path):
    why = whyso.explain(sst2, "a great 🦜 film")
    assert (texts_of(why), unread_in(why)) == (["a", "great", "film"], ["🦜"])
    assert (why.top(1)[0].text, why.trust.level) == ("great", "reliable")
    assert codes(why) == ["unknown-token"]
    assert all("🦜" in why.edited(edit) for edit in why.evidence)
    assert_own_scores(why, pipeline_scores(sst2, why.labels))
    why.save(tmp_path / "why.json")
    assert whyso.load(tmp_path / "why.json") == why


@pytest.mark.parametrize("unit", ["word", "sentence", "char", "token", "bag"])
def test_a_text_of_which_nothing_is_read_is_refused(sst2, unit):
    with pytest.raises(whyso.InputError, match="All of the text is unread"):
        whyso.explain(sst2, THAI, unit=unit)


@pytest.mark.parametrize(
    ("text", "unit", "features", "unread"),
    [
        (f"good {THAI} soup", "word", ["good", "soup"], THAI.split()),
        ("good \u200b\ufffd soup🦜 rain", "word", ["good", "rain"], ["\u200b\ufffd", "soup🦜"]),
        ("good 🦜 soup good 🦜", "bag", ["good", "soup"], ["🦜", "🦜"]),
        (f"Good 🦜 soup.\n{THAI}", "line", ["Good 🦜 soup."], [THAI]),
        ("good [UNK] soupe\u0301", "token", ["good", "[UNK]"], ["soupe\u0301"]),
        ("good sou\u0301p", "char", [*"goodso", "u\u0301", "p"], []),
    ],
)
def test_a_part_is_unread_where_the_model_knows_none_of_it(text, unit, features, unread):
    pair = small(hf.AutoModelForSequenceClassification)
    why = whyso.explain(pair, text, unit=unit, method="occlusion")
    assert (texts_of(why), unread_in(why)) == (features, unread)
    assert ("unknown-token" in codes(why)) == bool(unread)
    assert_own_scores(why, lambda each: direct_logits(*pair, each).softmax(0).tolist())


def test_sentencepiece_and_a_tokenizer_without_offsets_tell_their_unknown_words(tmp_path):
    why = whyso.explain(tiny("t5"), "a naïve ½ 电影 film", method="occlusion")
    assert (texts_of(why), unread_in(why)) == (["a", "naïve", "½", "film"], ["电影"])
    network, fast = small(hf.AutoModelForSequenceClassification)
    (tmp_path / "vocab.txt").write_text("\n".join(sorted(fast.vocab, key=fast.vocab.get)))
    slow = hf.BertTokenizerLegacy(str(tmp_path / "vocab.txt"))
    assert unread_in(whyso.explain((network, slow), "good stew soups")) == ["stew"]


def test_the_two_reasons_for_unread_text_are_told_apart():
    pair = small(hf.AutoModelForSequenceClassification, max_position_embeddings=5)
    why = whyso.explain(pair, "good stew soup broth")
    assert (unread_in(why), codes(why)[:2]) == (["stew", " broth"], ["truncated", "unknown-token"])
    assert "so 6 of the 20 characters" in why.warnings[0].message
    assert "cannot read 'stew':" in why.warnings[1].message
    with pytest.raises(whyso.InputError, match="no token for the unit"):
        whyso.explain(pair, "good stew", unit=[(0, 4), (5, 9)])


@pytest.mark.parametrize(
    ("head", "family", "declared", "asked"),
    [
        ("ForCausalLM", "llama", {}, {"target": whyso.Output(" hot")}),
        ("ForCausalLM", "llama", {"template": "{text} was", "labels": ["bad", "good"]}, {}),
        ("ForTokenClassification", "bert", {}, {"target": whyso.Span(0, 3)}),
        ("ForQuestionAnswering", "bert", {}, {"target": whyso.Span(0, 3), "before": "why"}),
        ("", "bert", {"task": "similarity"}, {"before": "rain"}),
        ("ForSequenceClassification", "bert", {}, {"method": "saliency"}),
    ],
)
def test_no_kind_of_model_credits_an_unknown_word(head, family, declared, asked):
    model = whyso.model(small(getattr(hf, f"AutoModel{head}"), family), **declared)
    asked, text = dict(asked), "the good stew soup"
    why = whyso.explain(model, (asked.pop("before"), text) if "before" in asked else text, **asked)
    assert unread_in(why) == ["stew"]
    assert "stew" not in texts_of(why)


def test_an_output_or_a_label_that_the_model_cannot_spell_is_refused():
    pair = small(hf.AutoModelForCausalLM, "llama")
    with pytest.raises(whyso.SettingError, match="cannot spell ' stew'"):
        whyso.explain(pair, "the soup", target=whyso.Output(" stew"))
    with pytest.raises(whyso.SettingError, match="cannot spell ' stew'"):
        whyso.explain(whyso.model(pair, template="{text} was", labels=["stew", "good"]), "a soup")


@pytest.fixture(scope="module")
def narrow():
    return small(hf.AutoModelForSequenceClassification, max_position_embeddings=22)


def log_odds(pair, windows):
    logits = torch.stack([direct_logits(*pair, each) for each in windows]).mean(0)
    return float(logits[1] - logits[0])


def halves(parts, middle, other=None):
    texts = (" ".join(filter(None, half)) for half in (parts[:middle], parts[middle:]))
    return [(other, text) if other else text for text in texts]


@pytest.mark.parametrize("removal", ["delete", "mask"])
@pytest.mark.parametrize("unit", ["line", "word"])
@pytest.mark.parametrize("other", [None, "why"])
def test_an_edit_keeps_the_windows_of_the_whole_text(narrow, removal, unit, other):
    text = "\n".join(SENTENCES)
    parts, middle = (SENTENCES, 4) if unit == "line" else (text.split(), 17)
    why = whyso.explain(
        whyso.model(narrow, windows=True),
        (other, text) if other else text,
        method=whyso.Occlusion(scale="log-odds"),
        target="LABEL_1",
        unit=unit,
        removal=removal,
        fixed=[0] if other else None,
    )
    fill = "[MASK]" * (removal == "mask")
    edits = ([*parts[:at], fill, *parts[at + 1 :]] for at in range(len(parts)))
    whole = log_odds(narrow, halves(parts, middle, other))
    expected = [whole - log_odds(narrow, halves(edit, middle, other)) for edit in edits]
    np.testing.assert_allclose(why.weights, expected, atol=1e-4)


def test_poor_reasons_and_insertions_keep_the_windows(narrow):
    model, text = whyso.model(narrow, windows=True), " ".join(SENTENCES)
    half = " ".join(SENTENCES[:4])
    (test,) = whyso.explain(
        model, text, method="occlusion", poor_reasons=["soup was hot"]
    ).poor_reasons.tests
    shorter = half.replace("soup was hot ", "")
    assert np.log(test.scores[1] / test.scores[0]) == pytest.approx(
        log_odds(narrow, [shorter] * 2), abs=1e-4
    )
    document = Document.of(text)
    whole = Segments(document, (), "word", cuts=model.coverage(document).cuts)
    (scores,) = model.score([whole.inserting("text", 0, "cold cold ")]).scores
    expected = log_odds(narrow, [f"cold cold {half}", half])
    assert np.log(scores[1] / scores[0]) == pytest.approx(expected, abs=1e-4)
    (scores,) = model.score([whole.inserting("text", 0, f"{half} ")]).scores
    assert np.log(scores[1] / scores[0]) == pytest.approx(log_odds(narrow, [half]), abs=1e-4)


def test_edits_that_read_alike_but_are_cut_differently_get_their_own_scores(narrow):
    parts = ["soup"] * 11 + ["hot"] * 4 + ["rain"] * 10
    why = whyso.explain(
        whyso.model(narrow, windows=True),
        " ".join(parts),
        method=whyso.Occlusion(scale="log-odds"),
        target="LABEL_1",
    )
    edits = ([*parts[:at], "", *parts[at + 1 :]] for at in range(len(parts)))
    whole = log_odds(narrow, halves(parts, 12))
    expected = [whole - log_odds(narrow, halves(edit, 12)) for edit in edits]
    np.testing.assert_allclose(why.weights, expected, atol=1e-4)


@given(
    st.text("ab ,\n", max_size=10),
    st.text("xy ;\n", max_size=10),
    st.sampled_from(["word", "char", "line"]),
    st.sampled_from([None, "_"]),
    st.data(),
)
def test_no_character_crosses_a_cut_in_any_edit(first, second, unit, token, data):
    text, reading = f"a{first}{second}x", Coverage({}, cuts={"text": (len(first) + 1,)})
    segments = Segmenter(Document.of(text), None, reading, Removal("mask", token)).cut(unit)
    size = len(segments) - 1
    mask = data.draw(
        st.permutations([False, *data.draw(st.lists(st.booleans(), min_size=size, max_size=size))])
    )
    (edited,) = segments.build(np.array([mask]))
    (cut,) = edited.cuts if edited else (0,)
    assert not {*edited[:cut]} & {*"xy;"}
    assert not {*edited[cut:]} & {*"ab,"}
