"""Text and numbers as a reader sees them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whyso.formatting import abridged, elide, number, percent


@given(st.floats(0, 1))
def test_only_certainty_reads_as_certainty(chance):
    shown = percent(chance)
    if shown[0] not in "<>":
        assert float(shown[:-1]) / 100 == pytest.approx(chance, abs=6e-4)
        assert (float(shown[:-1]) in (0, 100)) == (chance in (0, 1))


def test_numbers_keep_the_digits_that_matter():
    shown = [number(*pair) for pair in [(1234.5, 2e3), (-0.01234, 0.05), (-1e-9, 3), (2e-8, 2e-8)]]
    assert shown == ["1,234", "−0.0123", "0.00", "2.00e−08"]


@given(
    st.lists(st.text("ab ", min_size=1, max_size=80), min_size=2, max_size=2), st.integers(24, 60)
)
def test_two_texts_are_abridged_apart(ends, most):
    texts = [" ".join(f"the same long start of both {end}".split()) for end in ends]
    one, other = (abridged(text, texts, most) for text in texts)
    assert max(len(one), len(other)) <= most
    assert (one == other) == (texts[0] == texts[1])


def test_a_long_text_is_elided_between_whole_words():
    text = " one\ntwo three four five six seven "
    assert elide(text, 40, keep_start=True, keep_end=True) == text.replace("\n", " ")
    assert elide(text, 10, keep_start=True, keep_end=True) == " one two … seven "
    assert elide(text, 10, keep_start=False, keep_end=False) == "…"
