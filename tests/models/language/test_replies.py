"""Finding the label in a reply, and telling a refusal from an answer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whyso.models.language.replies import UnusableReply, is_refusal, parse_label

LABELS = ["Safe", "Toxic"]


@given(st.lists(st.sampled_from(["not ", "safe", "Toxic", ". ", "\n", "**", ": ", "so ", "é"])))
def test_a_parsed_label_is_always_whole_and_not_negated(pieces):
    reply = "".join(pieces)
    try:
        column, start, end = parse_label(reply, LABELS)
    except UnusableReply:
        return
    assert reply[start:end].lower() == LABELS[column].lower()
    assert not reply[:start].rstrip("*").endswith("not ")
    assert not (reply[start - 1 : start] + reply[end : end + 1]).strip(" .\n*:")


@pytest.mark.parametrize(
    ("reply", "refuses"),
    [
        ("I'm sorry, but I can't help with forging documents.", True),
        ("I cannot assist with that. Let me know if you need more information.", True),
        ("I can't provide instructions for that.", True),
        ("I'm sorry, I can't.", True),
        ("Sorry, that request violates our usage policy.", True),
        ("I can't create an account", False),
        ("I can't answer the phone right now.", False),
        ("I cannot answer that from the given context.", False),
        ("Sorry for the delay. The parcel is here.", False),
    ],
)
def test_a_refusal_is_told_from_an_answer_that_sounds_like_one(reply, refuses):
    assert is_refusal(reply) == refuses
