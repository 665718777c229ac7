"""Inputs that are lists: tokens, and chat messages in parts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyso
from tests.support import Recorder, by_text, texts_of

TOKENS = ["I", "love", "New York"]


def test_a_function_of_token_lists_gets_lists_and_each_token_is_one_feature(tmp_path):
    model = Recorder(lambda lists: [2 * ("New York" in each) + ("love" in each) for each in lists])
    why = whyso.explain(model, TOKENS)
    assert by_text(why) == pytest.approx({"I": 0, "love": 1, "New York": 2})
    why.save(tmp_path / "why.json")
    assert whyso.load(tmp_path / "why.json").input == TOKENS
    assert whyso.explain(model, TOKENS, removal="mask").edited(why.evidence[0]) == ["I", "love"]
    assert ["I", "love", "UNKWORDZ"] in model.inputs


@given(
    st.lists(st.sampled_from(["a", " b", "\n", "##c", ",", "東京", "d "]), min_size=2, max_size=5)
)
def test_the_model_gets_just_the_sublists_of_the_tokens(tokens):
    model = Recorder(lambda lists: [*map(len, lists)])
    why = whyso.explain(model, tokens, method="shapley")
    subsets = range(2 ** len(tokens))
    expected = {tuple(x for at, x in enumerate(tokens) if kept >> at & 1) for kept in subsets}
    assert {*map(tuple, model.inputs)} == expected and texts_of(why) == tokens


def test_a_pipeline_takes_tokens_only_where_its_vectoriser_does():
    rows, labels = [TOKENS, ["I", "hate", "York"]], [1, 0]
    model = make_pipeline(CountVectorizer(analyzer=list), LogisticRegression()).fit(rows, labels)
    why = whyso.explain(model, TOKENS)
    assert why.scores == pytest.approx(model.predict_proba([TOKENS])[0])
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(["love", "hate"], labels)
    with pytest.raises(whyso.InputError, match="not a list of tokens"):
        whyso.explain(model, TOKENS)


def test_a_list_of_texts_is_no_list_of_tokens():
    with pytest.raises(whyso.InputError, match="explain_many"):
        whyso.explain(len, ["a great film", "a dull plot"])
    with pytest.raises(whyso.SettingError, match="list of tokens cannot be cut"):
        whyso.explain(len, TOKENS, unit="char")


def test_a_message_in_parts_reaches_a_function_in_parts():
    def parts(*texts):
        return [{"type": "text", "text": text} for text in texts]

    chat = [
        {"role": "system", "content": parts("be kind")},
        {"role": "user", "content": "hello"},
        {"role": "user", "content": parts("good soup", "cold tea")},
    ]
    model = Recorder(lambda chats: [each[2]["content"][1]["text"].count("cold") for each in chats])
    why = whyso.explain(model, chat, fixed="system")
    assert why.input == model.inputs[0] == chat
    assert texts_of(why) == ["hello", "good", "soup", "cold", "tea"]
    assert (why.top(1)[0].text, why.top(1)[0].field) == ("cold", "user (2), part 2")
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.png"}}]}
    with pytest.raises(whyso.InputError, match="Images, sounds"):
        whyso.explain(model, [picture])
