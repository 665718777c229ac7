"""Comparing a reply with the output that is explained."""

import pytest

from whyso.models.language.replies import UnusableReply, answer_agreement


@pytest.mark.parametrize(
    ("output", "reply", "score"),
    [
        ("It is safe.", "**it is safe**", 1),
        ("It is safe.", "It is safe?", 0),
        ("It is safe", "It is safe for nobody", 0),
        ("It is safe, but weak", "It is safe", 0),
        ("It is 5", "It is -5", 0),
        ("Das Mittel wirkt", "Das Mittel wirkt nicht", 0),
        ("Das Mittel wirkt nicht", "Das Mittel wirkt", 0),
        ("I recommend", "I recommend against it", 0),
        ("Yes.", "Yes, it is safe.", 0.5),
        ("Use 5 mW", "Use 5 MW", 0),
        ("It is safe to use", "It is safe", 0.5),
    ],
)
def test_answers_agree_only_word_for_word(output, reply, score):
    assert answer_agreement(output, reply, output_cut=False, reply_cut=False) == score


@pytest.mark.parametrize(
    ("reply", "is_cut", "score"),
    [("It is safe. Use", True, 1), ("It is safe", False, 1), ("It is safe for no", True, 0)],
)
def test_of_a_cut_output_the_beginning_is_compared(reply, is_cut, score):
    assert answer_agreement("It is safe,", reply, output_cut=True, reply_cut=is_cut) == score


def test_a_reply_that_is_cut_before_it_differs_is_not_the_same_answer():
    with pytest.raises(UnusableReply, match="cut before"):
        answer_agreement("It is safe.", "It is safe", output_cut=False, reply_cut=True)
