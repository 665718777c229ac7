"""Cutting a text into features, and building its edits."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import whyso
from tests.support import Recorder, by_text, chances, corpus, texts_of, words
from whyso.core.document import Document
from whyso.core.segments import Removal
from whyso.units.segment import Segmenter

UNITS = ["word", "bag", "char", "sentence", "line", "paragraph"]
TEXTS = st.text() | st.text(alphabet="ab ,.!\n\r\t'é\u0301\u200d👍🏽我喜欢อร่ย")


def cut(text, unit="word", **options):
    return Segmenter(Document.of(text), **options).cut(unit)


def without(text, *removed, **options):
    segments = cut(text, **options)
    mask = np.array([[feature.text not in removed for feature in segments.features]])
    return segments.build(mask)[0]


@pytest.mark.parametrize(
    ("unit", "text", "expected"),
    [
        ("word", "I don't pay 3.5 euros", ["I", "don't", "pay", "3.5", "euros"]),
        ("word", "ok 👍🏽👨‍👩‍👧🇹🇭", ["ok", "👍🏽", "👨‍👩‍👧", "🇹🇭"]),
        ("word", "อาหารอร่อยมาก", ["อาหาร", "อร่อย", "มาก"]),
        ("word", "我喜欢电影。", ["我", "喜欢", "电影", "。"]),
        ("word", "यह फ़िल्म अच्छी है।", ["यह", "फ़िल्म", "अच्छी", "है", "।"]),
        ("word", "الفيلم رائع جداً!", ["الفيلم", "رائع", "جداً", "!"]),
        ("word", 'wow!! :-( "so..."', ["wow", "!!", ":-(", '"', "so", "...", '"']),
        ("bag", "to be or not to be", ["to", "be", "or", "not"]),
        ("char", "e\u0301 👍🏽!", ["e\u0301", "👍🏽", "!"]),
        ("sentence", "Mr. Li paid 3.5. Why? 好。是", ["Mr. Li paid 3.5.", "Why?", "好。", "是"]),
        ("sentence", "It was\r\nwrapped. Title\nNext", ["It was\r\nwrapped.", "Title", "Next"]),
        ("sentence", "it is fine . go see it .", ["it is fine .", "go see it ."]),
        (
            "sentence",
            "Dr. Li met J. K. Lee. So did I. Go.",
            ["Dr. Li met J. K. Lee.", "So did I.", "Go."],
        ),
        ("line", "a b\r\n\nc\rd", ["a b", "c", "d"]),
        ("paragraph", "a\r\nb\r\n \r\nc\n\n\nd", ["a\r\nb", "c", "d"]),
    ],
)
def test_parts_are_cut_as_a_reader_would(unit, text, expected):
    assert texts_of(cut(text, unit)) == expected


@given(TEXTS, st.sampled_from(UNITS))
def test_spans_cover_all_but_white_space_exactly_once(text, unit):
    assume(text.strip())
    segments = cut(text, unit)
    covered = np.zeros(len(text), dtype=int)
    for feature in segments.features:
        for start, end in feature.spans:
            assert text[start:end] == feature.text
            covered[start:end] += 1
    assert all(n == 1 or (n == 0 and c.isspace()) for c, n in zip(text, covered, strict=True))
    starts = [feature.spans[0] for feature in segments.features]
    assert starts == sorted(starts)


@given(TEXTS, st.sampled_from(UNITS), st.randoms())
def test_an_edit_holds_the_kept_parts_and_nothing_else(text, unit, random):
    assume(text.strip())
    segments = cut(text, unit)
    mask = np.array([random.random() < 0.5 for _ in segments.features])
    kept = sorted(s for f, k in zip(segments.features, mask, strict=True) if k for s in f.spans)
    expected = "".join(text[start:end] for start, end in kept)
    assert "".join(segments.build(mask[None])[0].split()) == "".join(expected.split())
    (layout,) = segments.layouts.values()
    assert layout.deleting(np.ones((1, len(segments)), dtype=bool)) == [text]


@pytest.mark.parametrize(
    ("text", "removed", "expected"),
    [
        ("a very good film", ["very"], "a good film"),
        ("a very good film", ["a", "film"], "very good"),
        ("good,bad", [","], "good bad"),
        ("!x!", ["x"], "! !"),
        ("one two\nthree", ["two"], "one\nthree"),
        ("我喜欢电影", ["喜欢"], "我电影"),
    ],
)
def test_deleting_neither_doubles_spaces_nor_fuses_words(text, removed, expected):
    assert without(text, *removed) == expected


def test_masking_keeps_every_position():
    assert without("a  b, a", "a", unit="bag", removal=Removal("mask", "_")) == "_  b, _"


def test_the_model_gets_the_very_string():
    model, text = Recorder(), " lovely  🦜 cafe\u0301\r\n"
    whyso.explain(model, text)
    assert model.inputs[0] == text


@pytest.mark.parametrize("text", ["this is fine!!", "fine !! really", "no!!! way"])
def test_a_model_that_keys_on_punctuation_is_caught(text):
    why = whyso.explain(lambda texts: chances([4 * ("!!" in t) - 2 for t in texts]), text)
    assert why.top(1)[0].text.startswith("!!")
    assert why.top(1)[0].weight == pytest.approx(4)


def test_own_spans_may_be_grouped_and_the_rest_stays():
    model = Recorder()
    why = whyso.explain(model, "not at all bad, truly", unit=[(16, 21), [(0, 3), (11, 14)]])
    assert texts_of(why) == ["not … bad", "truly"]
    assert all("at all" in text for text in model.inputs)
    assert "at all ," in model.inputs


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(0, 4), (2, 6)], "overlap"),
        ([(0, 99)], "does not fit"),
        ([(3, 3)], "does not fit"),
        ([(0.5, 2)], "two whole numbers"),
        (["good"], "list of"),
        ([], "Nothing can be left out"),
    ],
)
def test_bad_spans_are_refused(spans, message):
    with pytest.raises(whyso.Error, match=message):
        whyso.explain(Recorder(), "good film", unit=spans)


def test_fixed_spans_and_fields_are_never_left_out():
    model = Recorder()
    assert texts_of(whyso.explain(model, "Review: so good", fixed=[(0, 7)])) == ["so", "good"]
    assert all(text.startswith("Review:") for text in model.inputs)

    model = Recorder()
    why = whyso.explain(model, ("a b", "c d e"), fixed=0)
    assert {feature.field for feature in why.features} == {1}
    assert {first for first, _ in model.inputs} == {"a b"}
    with pytest.raises(whyso.InputError, match="fields are: 0, 1"):
        whyso.explain(model, ("a", "b"), fixed="premise")


def test_a_field_that_is_not_text_is_one_feature():
    def model(rows):
        return [(row["stars"] or 0) + 2 * ("good" in row["body"]) for row in rows]

    why = whyso.explain(model, {"body": "good film", "stars": np.int64(5)})
    assert by_text(why) == pytest.approx({"good": 2, "film": 0, "stars = 5": 5})
    assert why.input == {"body": "good film", "stars": 5}


def test_auto_moves_to_sentences_for_a_very_long_text():
    assert cut(words(1_000), "auto").unit == "word"
    assert cut(f"A {words(30)}. " * 40, "auto").unit == "sentence"
    assert len(cut(f"{words(1_200)}. The end.", "auto")) > 1_000


def test_tokens_need_a_model_that_has_them():
    with pytest.raises(whyso.SettingError, match='Use "word"'):
        whyso.explain(Recorder(), "good film", unit="token")


@pytest.mark.parametrize("name", ["th_sentiment", "zh_topics", "hi_topics", "ar_topics"])
@pytest.mark.integration
def test_real_texts_are_cut_into_words_of_a_likely_length(name):
    texts = [row["text"] for row in corpus(f"multilingual/{name}")[:100]]
    lengths = [len(word) for text in texts for word in texts_of(cut(text))]
    assert 1.3 < np.mean(lengths) < 6
