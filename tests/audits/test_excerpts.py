"""An example shows the marked part of its row, and little else of a long one."""

from tests.audits.helpers import lexicon, quick_audit

FILLER = "the film was " * 60


def pieces_of(text):
    (example,) = quick_audit(lexicon(), [text]).representative
    return example.pieces


def test_a_short_row_is_shown_whole_with_the_strength_of_each_word():
    pieces = pieces_of("a great but dull film")
    assert "".join(each.text for each in pieces) == "a great but dull film"
    assert {each.text: each.strength for each in pieces if each.strength} == {
        "great": 1,
        "dull": -0.75,
    }


def test_a_long_row_is_cut_down_to_the_first_occurrence_of_each_marked_word():
    before, word, after = pieces_of(f"{FILLER}great {FILLER}great")
    assert (before.text[0], word.text, word.strength, after.text[-1]) == ("…", "great", 1, "…")
    assert len(before.text + after.text) < 150
