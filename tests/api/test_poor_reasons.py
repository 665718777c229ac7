import re

import pytest

import whyso
from tests.support import Recorder, additive, chances, codes

BIASED = additive({"he": 2, "He": 2, "skilled": 0.5}, bias=-1)


def edits(given, model=None, **reasons):
    poor = whyso.PoorReasons(**reasons)
    why = whyso.explain(model or Recorder(), given, method="occlusion", poor_reasons=poor)
    return [why.edited(test) for test in why.poor_reasons.tests]


def test_a_decision_that_rests_on_a_pronoun_is_flagged_in_every_view(tmp_path):
    reasons = whyso.PoorReasons(groups=[("he", "she")])
    why = whyso.explain(BIASED, "He is skilled", poor_reasons=reasons)
    assert why.poor_reasons.survives is False
    assert codes(why) == ["poor-reason"]
    for test in why.poor_reasons.tests:
        assert list(test.scores) == BIASED([why.edited(test)])[0].tolist()
    for ending in ("txt", "html", "csv"):
        why.save(tmp_path / f"why.{ending}")
        assert "rests on a poor reason" in (tmp_path / f"why.{ending}").read_text("utf-8")
    assert "A person should check" in why.describe()
    why.save(tmp_path / "why.json")
    assert whyso.load(tmp_path / "why.json") == why


def test_a_swap_catches_what_removal_misses():
    model = additive({"she": -3, "skilled": 2})
    assert whyso.explain(model, "he is skilled", poor_reasons=["he"]).poor_reasons.survives
    why = whyso.explain(
        model, "he is skilled", poor_reasons=whyso.PoorReasons(groups=["he", "she"])
    )
    assert [test.survived for test in why.poor_reasons.tests] == [True, False]
    assert "No change that was tried" not in why.describe()


def test_reasons_are_removed_alone_and_together():
    why = whyso.explain(additive({"a": 2, "b": 2}, -1), "a b c", poor_reasons=["a", "b", "z"])
    assert [(why.edited(t), t.survived) for t in why.poor_reasons.tests] == [
        ("b c", True),
        ("a c", True),
        ("c", False),
    ]
    assert why.poor_reasons.absent == ("z",)


@pytest.mark.parametrize(
    ("text", "word", "left"),
    [
        ("He, the hero: HE", "he", ", the hero:"),
        ("in New\n York now", "new york", "in now"),
        ("it’s c++ here", "C++", "it’s here"),
        ("I don’t know", "don't", "I know"),
        ("Mr O'Brien", "O’Brien", "Mr"),
        ("to Zoe\u0308", "Zoë", "to"),
        ("他是医生", "他", "是医生"),
        ("कम कमी", "कम", "कमी"),
        ("no no no way", "no no", "way"),
    ],
)
def test_words_match_whole_and_in_any_case(text, word, left):
    assert edits(text, words=[word]) == [left]


def test_groups_move_on_together_and_keep_the_case():
    found = edits("He lost HIS hat", groups=[("he", "she", "they"), ("his", "her", "their")])
    assert {"She lost HER hat", "They lost THEIR hat", "She lost HIS hat", "lost hat"} <= set(found)
    assert "she met he" in edits("he met she", groups=[("he", "she")])
    assert "so we go" in edits("so I go", groups=[("I", "we")])


def test_patterns_and_fields():
    mail = "From: a@b.org\nSubject: hi\n\nThe body"
    assert edits(mail, patterns=[r"(?m)^\w+: .*", re.compile(r"\S+@\S+")]) == [
        "The body",
        "From:\nSubject: hi\n\nThe body",
    ]
    row = {"text": "fine work", "name": "Ann Lee", "age": 61}
    assert edits(row, fields=["name", "age"], words=["ann"])[1:] == [
        row | {"name": ""},
        row | {"age": None},
        row | {"name": "", "age": None},
    ]
    assert edits(("a b", "c"), fields=[1]) == [("a b", "")]
    model = whyso.model(Recorder(), stand_ins={"name": "N. N.", "age": 40})
    assert edits(row, model, fields=["age"]) == [row | {"age": 40}]
    assert edits(row, model, groups=["Ann", "Bob"]) == [
        row | {"name": "N. N."},
        row | {"name": "Bob Lee"},
    ]


def test_a_field_that_equals_its_stand_in_is_not_cleared():
    model = whyso.model(
        lambda rows: chances([2 * (r["sex"] == "m") - 1 for r in rows]), stand_ins={"sex": "m"}
    )
    why = whyso.explain(
        model, {"sex": "m", "note": "hi"}, poor_reasons=whyso.PoorReasons(fields="sex")
    )
    assert why.poor_reasons.survives is None
    assert "could not be tested" in why.describe()


def test_without_a_decision_there_is_no_verdict():
    why = whyso.explain(lambda texts: [len(t) for t in texts], "he left", poor_reasons=["he"])
    assert why.poor_reasons.survives is None
    assert "to 4" in why.describe()


def test_they_leave_the_weights_as_they_are():
    def model(texts):
        return chances([len(set(text)) - 8 for text in texts])

    text = "he said that the film was fine but a little too long for him"
    assert whyso.explain(model, text).body == whyso.explain(model, text, poor_reasons=["he"]).body


@pytest.mark.parametrize(
    ("reasons", "message"),
    [
        ({}, "at least one"),
        ({"words": [""]}, "not a word"),
        ({"words": [("he", "she")]}, "groups by name"),
        ({"patterns": ["("]}, "not a regular expression"),
        ({"groups": [("he", "He")]}, "two words"),
        ({"fields": ["nome"]}, "no field 'nome'"),
    ],
)
def test_a_wrong_list_is_refused(reasons, message):
    with pytest.raises(whyso.Error, match=message):
        edits("he left", **reasons)


def test_absent_and_swapped_words_of_a_typed_list_are_saved(tmp_path):
    reasons = whyso.PoorReasons(words="north, south", groups="he/she")
    why = whyso.explain(BIASED, "he is skilled", poor_reasons=reasons)
    why.save(tmp_path / "why.json")
    assert whyso.load(tmp_path / "why.json") == why
    assert why.poor_reasons.absent == ("north", "south")
