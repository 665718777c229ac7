"""Tokens, words and rows of a result."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whyso
from tests.tiny import deep


@given(
    st.text("ab é́😀中,'\n", min_size=1, max_size=14),
    st.sampled_from(["bert", "gpt2", "t5", "roberta"]),
)
def test_tokens_and_words_slice_the_users_text(text, family):
    text = f"x{text}"
    attention = whyso.read_attention(deep(family), (text, "unbelievably so"))
    words = attention.words()
    for token in (*attention.tokens, *words.tokens):
        assert (
            token.special
            or (text, "unbelievably so")[token.field][slice(*token.spans[0])] == token.text
        )
    assert "unbelievably" in [word.text for word in words.tokens]
    np.testing.assert_allclose(words.weights.sum(axis=3), 1, atol=1e-5)
    assert "position" in str(words)


def test_a_word_gets_its_tokens_columns_summed_and_rows_averaged():
    attention = whyso.read_attention(deep("bert"), "so unwatchable")
    words = attention.words().at("unwatchable")
    assert [each.text for each in words.tokens] == ["[CLS]", "so", "unwatchable", "[SEP]"]
    inside = attention.weights[:, :, 2:-1, 2:-1].sum(axis=3).mean()
    assert words.row[2] == pytest.approx(inside)


@pytest.mark.integration
def test_a_word_is_found_before_a_piece_of_another():
    attention = whyso.read_attention(
        deep("gpt2", real_tokenizer=True), "An itchy sweater, but I love it"
    )
    assert attention.at("it").query == len(attention.tokens) - 1
    assert attention.at("chy").query == 2
