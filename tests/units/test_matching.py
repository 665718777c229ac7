"""Finding a word in a text, however either is written."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whyso.units.matching import find_word


@pytest.mark.parametrize(
    ("word", "written"),
    [
        ("north", "ｎｏｒｔｈ"),
        ("north", "𝐍𝐨𝐫𝐭𝐡"),
        ("north", "nor\u00adth"),
        ("north", "n\u200dor\u2060th"),
        ("north", "nor-\r\nth"),
        ("no\u200brth", "north"),
        ("office", "oﬃce"),
        ("straße", "STRASSE"),
        ("istanbul", "İSTANBUL"),
        ("O'Brien", "OʼBrien"),
        ("O’Brien", "O´Brien"),
        ("e-mail", "e‑mail"),
        ("African American", "African–American"),
        ("African-American", "African American"),
        ("New York", "New\u200bYork"),
        ("❤", "❤\ufe0f"),
    ],
)
def test_a_word_is_found_however_it_is_written(word, written):
    assert [*find_word(word, f"é _{written}_, so")] == [(3, 3 + len(written))]


@pytest.mark.parametrize(
    ("word", "text"),
    [("north", "northern"), ("e", "e\u0301"), ("か", "が"), ("f", "ﬁ"), ("a part", "apart")],
)
def test_a_part_of_a_word_or_of_a_character_is_not_found(word, text):
    assert [*find_word(word, text)] == []


@given(
    st.lists(st.sampled_from([*"aéßİΣ가ｶ", "\u0958"]), min_size=1, max_size=5).map("".join),
    st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]),
    st.text("😀ﬁe\u0301\u200b ", max_size=5),
)
def test_a_word_is_found_in_every_unicode_form_at_its_own_place(word, form, before):
    written = unicodedata.normalize(form, word)
    start = len(before) + 1
    assert (start, start + len(written)) in find_word(word, f"{before} {written}.")
