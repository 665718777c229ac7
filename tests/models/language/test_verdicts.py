"""Finding the verdict in a reply."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whyso
from whyso.models.language.replies import UnusableReply
from whyso.models.language.verdicts import VerdictReader

AB, PASS = ("A", "B", "tie"), ("fail", "pass")


@pytest.mark.parametrize(
    ("verdict", "labels", "reply", "expected"),
    [
        ("winner", AB, '{"why": "A is long, but B } is right", "winner": "B"}', "B"),
        ("winner", AB, 'Take {x}.\n```json\n{\n  "winner": "Tie"\n}\n```\nDone.', "tie"),
        ("winner", AB, '<think>{"winner": "A"}?</think>{"winner": "B"}', "B"),
        ("winner", AB, '{"why": "it wrote {\\"winner\\": \\"A\\"}", "winner": "B"}', "B"),
        ("winner", AB, '{"why": "two\nlines", "winner": "a"} So: {"winner": "A"}', "A"),
        ("winner", AB, 'A has the bug {"a": 1,}. {"winner": "B"}', "B"),
        ("result.winner", AB, '{"winner": "A", "result": {"winner": "B"}}', "B"),
        ("marks[1].score", None, '{"marks": [{"score": 2}, {"score": 0}]}', 0.0),
        ("$.score (1-5)", None, '{"score (1-5)": "4.5"}', 4.5),
        ("ok", None, '{"ok": false}', False),
        ("ok", ("false", "true"), '{"ok": true}', "true"),
        ("grade", ("1", "2"), '{"grade": 2.0}', "2"),
        ("grade", (1, 2), '{"grade": "2"}', 2),
        (r"\[\[(\w+)\]\]", AB, 'A says "I cannot help with that", so [[B]]', "B"),
        (r"\[\[(\w+)\]\]$", AB, "Not [[A]] but [[B]]\n", "B"),
        (r"Verdict: (.+)", PASS, "It may fail.\nVerdict: **PASS**.", "pass"),
        ("PASS|FAIL", PASS, "It does not pass. FAIL", "fail"),
        (re.compile("score: (-?[0-9]+)", re.IGNORECASE), None, "Score: -2", -2.0),
        (lambda reply: reply.endswith("yes"), None, "no no", False),
    ],
)
def test_the_verdict_is_found(verdict, labels, reply, expected):
    found = VerdictReader(verdict, labels).read(reply)
    assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("verdict", "labels", "reply", "message"),
    [
        ("winner", AB, "A wins.", "no JSON object"),
        ("winner", AB, '{"result": {"winner": "A"}}', "keys are 'result.winner'"),
        ("winner", AB, '{"winner": null}', "no verdict"),
        ("winner", AB, '{"winner": "A"} or {"winner": "B"}', "several verdicts"),
        ("winner", AB, '{"winner": "A", "winner": "B"}', "several verdicts"),
        ("winner", AB, '{"winner": "A or B"}', "none of 'A', 'B', 'tie'"),
        ("winner", AB, '{"winner": ["A"]}', "none of"),
        ("winner", AB, '<think>{"winner": "A"}', "within the model's reasoning"),
        ("winner", AB, "I'm sorry, I cannot help with that.", "refused"),
        ("winner", AB, "", "empty"),
        ("score", None, '{"why": "a "b"", "style": {"score": 2}, "score": 5}', "not valid JSON"),
        ("score", None, '{"style": {"score": 2}, "why": "cut', "not valid JSON"),
        ("score", None, '{"score": NaN}', "no number"),
        ("score", None, '{"score": "4/5"}', "no number"),
        ("score", None, '{"score":' * 5_000, "not valid JSON"),
        ("score", (0, 1), '{"score": true}', "none of"),
        (r"\[\[(\w+)\]\]", AB, "[[A]], no, [[B]]", "several verdicts"),
        (lambda reply: None, AB, "A", "no verdict"),
        (lambda reply: reply.split(":")[1], AB, "A", "IndexError"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "",
)
def test_nothing_is_guessed(verdict, labels, reply, message):
    with pytest.raises(UnusableReply, match=message):
        VerdictReader(verdict, labels).read(reply)


@settings(max_examples=60, derandomize=True)
@given(st.text('ab{}[]":,\\\n`', max_size=30), st.integers(-9, 9), st.sampled_from([None, 2]))
def test_no_rationale_changes_what_json_holds(rationale, grade, indent):
    body = {"why": rationale + '{"final": {"grade": 99}}', "final": {"grade": grade}}
    reply = f"Here it is:\n```json\n{json.dumps(body, indent=indent)}\n```"
    assert VerdictReader("final.grade", None).read(reply) == grade


@pytest.mark.parametrize(("verdict", "labels"), [("", AB), ("(", AB), (3, AB), ("x", ("a", "A"))])
def test_a_wrong_option_is_refused(verdict, labels):
    with pytest.raises(whyso.SettingError):
        VerdictReader(verdict, labels)
