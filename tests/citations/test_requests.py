import pytest

import whyso
from tests.citations.support import OPENED, QUESTION, SOURCES, SPANS, cite, cited, reader
from whyso.citations.overlap import stems_of
from whyso.core.chat import Chat

CONTEXT = "\n\n".join(SOURCES)
ASKED = "When did it open?"


def user(content):
    return {"role": "user", "content": content}


@pytest.mark.parametrize(
    ("messages", "question", "source"),
    [
        ([{"role": "system", "content": CONTEXT}, user(ASKED)], ASKED, "system"),
        ([user(f"{CONTEXT}\n\n{ASKED}")], ASKED, "user"),
        ([user(f"{ASKED}\n\n{CONTEXT}")], ASKED, "user"),
        ([user(f"Why? {CONTEXT}\nQuestion: the year\nAnswer:")], "the year", "user"),
        ([user(f"{QUESTION} {CONTEXT}")], QUESTION, "user"),
        ([user(f"{CONTEXT}\nQ: Is it free?\nA: Yes.\n\n{ASKED}")], ASKED, "user"),
        ([user(f"{CONTEXT}\nQuestion: I am new here. {ASKED}")], ASKED, "user"),
        ([user(CONTEXT)], "", "user"),
        ([user([{"type": "text", "text": x} for x in (CONTEXT, ASKED)])], ASKED, "user, part 1"),
        ([user(CONTEXT), {"role": "assistant", "content": "OK."}, user("Year")], "Year", "user"),
    ],
)
def test_the_question_is_held_and_all_else_is_a_source(messages, question, source):
    prompts = []
    found = cite(lambda batch: prompts.extend(batch) or reader(batch), {"messages": messages})
    own = found.claims[0].citations[0]
    assert (found.question, own.source, own.text) == (question, source, OPENED)
    assert next(x for x in found.sources if x.key == source).text[slice(*own.span)] == OPENED
    assert prompts[0] == messages and all(question in str(each) for each in prompts)


def test_named_passages_are_found_in_the_request_and_only_they_are_edited():
    prompts, messages = (
        [],
        [user(f"Be brief.\n<doc>{SOURCES[1]}</doc><doc>{SOURCES[0]}</doc>\n{ASKED}")],
    )
    sources = dict(zip(("bridge", "hall"), SOURCES, strict=True))
    found = cite(lambda batch: prompts.extend(batch) or reader(batch), messages, sources)
    own = found.claims[1].citations[0]
    assert (found.question, own.source, SOURCES[0][slice(*own.span)]) == (ASKED, "bridge", SPANS)
    assert all(str(each).count("doc>") == 4 and "Be brief." in str(each) for each in prompts)


@pytest.mark.parametrize(
    ("content", "message"), [(ASKED, "word for word"), (SOURCES[0] * 2, "more often")]
)
def test_a_passage_that_cannot_be_placed_is_refused(content, message):
    with pytest.raises(whyso.InputError, match=message):
        cite(reader, [user(content)], SOURCES[:1])


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_logged_response_is_the_answer(is_wrapped):
    messages, reply = [user(f"{CONTEXT} {ASKED}")], {"role": "assistant", "content": "410 metres"}
    record = {"request": {"messages": messages}, "response": {"choices": [{"message": reply}]}}
    found = cite(reader, record if is_wrapped else [*messages, reply])
    assert (found.answer, found.generated, cited(found.claims[0])) == ("410 metres", False, [SPANS])


def test_the_reasoning_in_a_logged_answer_is_left_out():
    reply = {"role": "assistant", "content": "<think>Let me see.</think>\nIt opened in 1967."}
    found = cite(reader, [user(f"{CONTEXT}\n{ASKED}"), reply])
    assert (found.answer, [*map(cited, found.claims)]) == ("It opened in 1967.", [[OPENED]])


def test_a_name_is_found_behind_the_escapes_of_json():
    source = r'{"text": "The mayor is\nHanna M\u00fcller \ud83d"}'
    (claim,) = cite(reader, "Who?", [source], "It is Hanna.").claims
    assert claim.nearest and {"hanna", "mülle"} <= stems_of(source)


def test_no_key_is_kept_from_the_settings_of_a_request():
    schema = {"properties": {"api_key": {"type": "string"}}}
    kept = {"messages": [user(ASKED)], "tools": [{"name": "log_in", "parameters": schema}]}
    logged = kept | {"x-api-key": "secret", "proxy": {"api_key": "secret", "request_headers": {}}}
    assert Chat.of(logged).request() == kept | {"proxy": {}}
