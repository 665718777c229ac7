"""What holds for any text at all, from the input to the saved file."""

from functools import cache
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyso
from tests.support import Recorder
from tests.tiny import FAMILIES, tiny
from whyso.units.choices import TEXT_UNITS

AWKWARD = [
    *" \t\n\r\0\x1b\x85\xa0\xad\u0301\u200b\u200d\u202e\u2028\ufeff\ufffd\U0010ffff.!'İßﬃ𝒳",
    *("\r\n", "\n\n", "ΟΣ", "👩\u200d👧", "🇳🇴", "ไม่ดี", "喜欢", "क्षि", "[SEP]", "good"),
]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.characters(), max_size=12).map("".join)
INPUTS = TEXTS | st.tuples(TEXTS, TEXTS) | st.dictionaries(TEXTS, TEXTS, min_size=1, max_size=2)
REMOVALS = st.sampled_from(["delete", "mask", "erase"])


def explained(model, item, unit, removal):
    """None where whyso refuses, which it may only for a text without features, or no Unicode."""
    method = "lime" if unit == "phrase" else "occlusion"
    try:
        why = whyso.explain(model, item, method=method, unit=unit, removal=removal, budget=80)
    except whyso.InputError:
        texts = [item] if isinstance(item, str) else [*item]
        texts += item.values() if isinstance(item, dict) else ()
        broken = any("\ud800" <= each <= "\udfff" for each in "".join(texts))
        assert broken or "good" not in "".join(item.values() if isinstance(item, dict) else item)
        return None
    values = {field.name: field.value for field in why.fields}
    for feature in why.features:
        own = values[feature.field]
        if feature.parts:  # A phrase.
            assert feature.text == own[feature.spans[0][0] : feature.spans[-1][1]]
        else:
            assert {own[start:end] for start, end in feature.spans} == {feature.text}
    assert why.input == item
    return why


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("unicode") / "why.json"


@settings(max_examples=settings.default.max_examples * 5)
@given(INPUTS, st.sampled_from([unit for unit in TEXT_UNITS if unit != "token"]), REMOVALS)
def test_spans_slice_the_input_which_the_model_gets_whole_and_a_file_keeps(
    path, item, unit, removal
):
    model = Recorder()
    if why := explained(model, item, unit, removal):
        assert model.inputs[0] == item
        assert all(why.edited(each) in model.inputs for each in why.evidence)
        why.save(path)
        assert whyso.load(path) == why


@cache
def tokenising(name):
    if name != "tf-idf":
        return whyso.model(tiny(name))
    model = make_pipeline(TfidfVectorizer(strip_accents="unicode"), LogisticRegression())
    return model.fit(["good ΟΣ 喜欢", "İİ ßß ﬃ"], [0, 1])


@settings(max_examples=settings.default.max_examples * 2)
@given(TEXTS, st.sampled_from(["tf-idf", *FAMILIES]), REMOVALS)
def test_a_models_own_tokens_slice_the_input(text, name, removal):
    if why := explained(tokenising(name), text, "token", removal):
        spans = [span for feature in why.features for span in feature.spans]
        assert all(one[1] <= other[0] for one, other in pairwise(spans))
