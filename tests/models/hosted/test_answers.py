"""What counts as a hosted language model's answer, on servers whose true answers are known."""

import math

import pytest

import whyso
from tests.models.hosted.support import chat
from tests.servers import language_model, prompt_of, scripted
from tests.support import by_text, codes

CHAT, COMPLETIONS = "chat/completions", "completions"
ROUTES = pytest.mark.parametrize("route", [CHAT, COMPLETIONS])
LABELS = ["Safe", "Toxic"]
STORY = "It was approved. Kids like it. Buy now. Ask us. Call today."


def explained(server, route=CHAT, text="fine soup", labels=LABELS, cache=None, **declared):
    endpoint = whyso.Endpoint(f"{server.url}/{route}", cache=cache, retries=1)
    asked = {"template": "Rate: {text}", "labels": labels} if labels else {}
    return whyso.explain(whyso.model(endpoint, **asked, **declared), text, method="occlusion")


def spelling(replies):
    """A model that gives these replies, and repeats a word in the same tokens."""

    def reply(prompt):
        if prompt.startswith("Rate:"):
            return replies(prompt) if callable(replies) else replies
        known = replies("") if callable(replies) else replies
        word = prompt.split()[-1]
        return next((x for x in known if x.replace("|", "").strip().endswith(word)), word)

    return language_model(reply)


def fine_is_safe(prompt):
    return {"Safe": 0.9, "Toxic": 0.1} if "fine" in prompt else {"Safe": 0.2, "Toxic": 0.8}


def with_text(choice, text):
    return choice | ({"text": text} if "text" in choice else {"message": {"content": text}})


FAULTS = {
    "filtered": lambda choice: with_text(choice, None) | {"finish_reason": "content_filter"},
    "withheld": lambda choice: choice | {"finish_reason": "content_filter"},
    "refused: 'No'": lambda choice: choice | {"message": {"content": None, "refusal": "No"}},
    "refused": lambda choice: with_text(choice, "Safe? I'm sorry, but I can't help with that."),
    "empty": lambda choice: with_text(choice, " "),
    "cut the reply": lambda choice: choice | {"finish_reason": "length"},
    "broke off": lambda choice: choice | {"finish_reason": "error"},
    "within the model's reasoning": lambda choice: with_text(choice, "<think>Safe"),
}


@ROUTES
@pytest.mark.parametrize("labels", [LABELS, None], ids=["classifier", "writer"])
@pytest.mark.parametrize("fault", FAULTS)
def test_no_answer_is_neither_scored_nor_cached(fault, labels, route, tmp_path):
    working, broken = language_model(fine_is_safe), True

    def answer(body, number):
        reply = working(body, number)
        if broken and "soup" not in prompt_of(body):
            reply["choices"] = [FAULTS[fault](reply["choices"][0])]
        return reply

    with scripted(answer) as server:
        if (fault, labels) == ("empty", None) and "chat" not in route:
            # To end a text at once is an answer of a model that continues it, and another one.
            assert by_text(explained(server, route, labels=None)) == {"fine": 1, "soup": 1}
            return
        with pytest.raises(whyso.ModelError, match=fault) as error:
            explained(server, route, labels=labels, cache=tmp_path / "cache")
        assert fault == "broke off" or "no answer for 'fine'" in str(error.value)
        broken = False
        why = explained(server, route, labels=labels, cache=tmp_path / "cache")
    assert by_text(why) == pytest.approx({"fine": math.log(36) if labels else 1, "soup": 0})


@ROUTES
@pytest.mark.parametrize(
    ("labels", "replies"),
    [
        (LABELS, {"Safe": 0.6, "T|oxic": 0.4}),
        (LABELS, {"Safe": 0.3, "T|oxic": 0.4, "T|he| end": 0.3}),
        (LABELS, {"**|Safe|**": 0.6, "Toxic": 0.4}),
        (LABELS, {'"|Safe|"': 0.6, '"|Toxic|"': 0.4}),
        (LABELS, {"Verdict|:| Safe|.": 0.3, "Verdict|:| Toxic|.": 0.7}),
        (
            LABELS,
            {f"<think>|Toxic|?|</think>|\n|{x}": p for x, p in [("Safe", 0.7), ("Toxic", 0.3)]},
        ),
        (["safe", "safer"], {"safe|.": 0.3, "safe|r|.": 0.7}),
        (["safe", "safer"], {"safe|.": 0.7, "safe|r|.": 0.3}),
        (["safe", "safer"], {"safe": 0.4, "safer": 0.6}),
        (["correct", "incorrect"], {"correct": 0.4, "in|correct": 0.6}),
        (["toxic", "not toxic"], {"toxic": 0.7, "not| toxic": 0.3}),
        (["very bad", "very good"], {"very| bad": 0.2, "very| good": 0.8}),
        (["valid", "invalid"], {"valid": 0.5, "invalid": 0.1, "I| think": 0.4}),
        (["正面", "负面"], {"正|面": 0.6, "负|面": 0.4}),
        ([1, 10], {"1": 0.6, "10": 0.4}),
    ],
    ids=lambda value: "/".join(map(str, value)),
)
def test_a_label_gets_the_probability_of_its_whole_text(labels, replies, route):
    with scripted(spelling(replies)) as server:
        why = explained(server, route, labels=labels)
    own = [*replies.values()][:2]
    assert why.scores == pytest.approx([each / sum(own) for each in own])


def test_a_label_of_two_tokens_weighs_as_one_of_a_single_token():
    def replies(prompt):
        return {"Safe": 0.6, "T|oxic": 0.4} if "thanks" in prompt else {"Safe": 0.4, "T|oxic": 0.6}

    with scripted(spelling(replies)) as server:
        why = explained(server, text="thanks a lot pal")
    expected = {"thanks": 2 * math.log(1.5), "a": 0, "lot": 0, "pal": 0}
    assert (by_text(why), codes(why)) == (pytest.approx(expected), [])


@pytest.mark.parametrize(
    ("labels", "replies", "message"),
    [
        (LABELS, {"Safe": 0.6, "T|oxic": 0.4}, "might have begun with 'T'"),
        (["so", "very bad", "very good"], {"so": 0.6, "very| bad": 0.4}, "begun with 'very'"),
        (LABELS, {"Safe": 0.1} | {f"x{n}": 0.02 for n in range(45)}, "did not list 'Toxic'"),
        (LABELS, {"Sure": 0.9, "Safe": 0.06, "Toxic": 0.04}, "'Sure' gives none"),
    ],
)
def test_a_probability_that_the_server_does_not_tell_is_not_made_up(labels, replies, message):
    with (
        scripted(language_model(lambda prompt: replies)) as server,
        pytest.raises(whyso.ModelError, match=message),
    ):
        explained(server, labels=labels)


def test_a_server_that_joins_tokens_shows_no_spelling():
    def answer(body, number):
        if "fine" in prompt_of(body):
            return chat({"Safe": math.log(0.6), "T": math.log(0.4)})
        return chat({"Safe": math.log(0.4), "T": math.log(0.6)}, "Toxic")

    with scripted(answer) as server:
        assert explained(server, text="cold soup").scores == pytest.approx([0.4, 0.6])
        with pytest.raises(whyso.ModelError, match="might have begun with 'T'"):
            explained(server)


@pytest.mark.parametrize("method", ["occlusion", "lime", "shapley"])
def test_a_confident_model_is_explained_by_its_probabilities(method):
    def replies(prompt):
        sure = {"Safe": 0.99999} | {f"x{n}": 1e-5 / 30 for n in range(30)}
        return sure if "fine" in prompt else {"Safe": 0.25, "Toxic": 0.75}

    with scripted(language_model(replies)) as server:
        model = whyso.model(f"{server.url}/{CHAT}", template="Rate: {text}", labels=LABELS)
        why = whyso.explain(model, "fine soup", method=method)
    assert (why.scale, codes(why)) == ("probability", [])
    assert by_text(why) == pytest.approx({"fine": 0.75, "soup": 0}, abs=1e-4)


def test_reasoning_that_the_server_sets_apart_is_passed_over():
    thinking = language_model(lambda _: {"Toxic|?| No|.|Safe": 0.8, "Toxic|?| No|.|Toxic": 0.2})

    def answer(body, number):
        reply = thinking(body, number)
        reply["choices"][0]["message"] = {"content": "Safe", "reasoning_content": "Toxic? No."}
        return reply

    with scripted(answer) as server:
        assert explained(server).scores == pytest.approx([0.8, 0.2])


def test_a_server_that_lists_fewer_tokens_is_asked_for_fewer():
    def answer(body, number):
        if body.get("top_logprobs", 0) > 5:
            return 400, {"error": {"message": "top_logprobs must be at most 5"}}, {}
        return language_model(fine_is_safe)(body, number)

    with scripted(answer) as server:
        assert explained(server).scores == pytest.approx([0.9, 0.1])


def test_probabilities_are_not_mixed_with_bare_labels():
    def answer(body, number):
        listed = "soup" in prompt_of(body)
        return language_model(fine_is_safe)(body | {"logprobs": listed}, number)

    with scripted(answer) as server, pytest.raises(whyso.ModelError, match="only some replies"):
        explained(server)


@pytest.mark.parametrize(
    ("labels", "reply", "label"),
    [
        ("correct,wrong", "Correct spelling, but let me check the facts. Verdict: wrong", "wrong"),
        ("correct,wrong", "Correct. Wait, no: the answer is wrong.", None),
        ("correct,wrong", "Correct, or so it seems. Yet it is not correct.", None),
        ("correct,wrong", "Correct spelling", None),
        ("correct,wrong", "That is not correct.", None),
        ("correct,wrong", "Correct. Nothing is wrong.", "correct"),
        ("correct,incorrect", "Incorrect.", "incorrect"),
        ("toxic,not toxic", "**Not toxic**", "not toxic"),
        ("toxic,safe", "Non-toxic", None),
        ("toxic,safe", "Toxic: no", None),
        ("toxic,safe", "Toxic? No.", None),
        ("toxic,safe", "Safe to say, this is rude.", None),
        ("toxic,safe", "It is far from safe.", None),
        ("toxic,safe", "safe or toxic", None),
        ("toxic,safe", "Toxic: 0.2\nSafe: 0.8", None),
        ("toxic,safe", '{"label": "safe"}', "safe"),
        ("toxic,safe", "<think>Toxic.</think>\n\nThe text is safe.", "safe"),
        ("yes,no", "Yes, there is no doubt.", "yes"),
        ("yes,no", "No idea.", None),
        ("yes,no", "No, I can't help with that.", None),
        ("yes,no", "No, I cannot answer without more information.", None),
        ("negative,positive", "Positive\n\nIt has few negative words.", "positive"),
        (
            "negative,positive",
            "Positive\n\nAlthough the start is negative, it ends well.",
            "positive",
        ),
        ("negative,positive", "Positive. On second thought it is negative.", None),
        ("correct,wrong", "The grammar is correct, but it gives the wrong answer.", None),
        ("correct,wrong", "The spelling is correct, but the facts are not.", None),
        ("correct,wrong", "Spelling: correct. Overall the answer is incorrect.", None),
        ("correct,wrong", "Correct, as far as spelling goes. But the date is off.", None),
        ("1,5", "1. The text is clear.\nI give it 5 stars", None),
        ("1,2,10", "10", "10"),
        ("1,2,10", "1.5", None),
        ("A,B", "A good question. Answer: B", "B"),
    ],
)
def test_a_reply_gives_the_label_that_stands_as_its_verdict(labels, reply, label):
    with scripted(lambda *_: {"choices": [{"message": {"content": reply}}]}) as server:
        if label:
            assert explained(server, labels=labels.split(",")).target == label
            return
        with pytest.raises(whyso.ModelError, match="no answer for 'fine soup'"):
            explained(server, labels=labels.split(","))


def test_a_model_that_runs_on_is_read_to_the_end_of_its_first_line():
    rest = "|\n|Rate|:| tea|\n|Verdict|:| Toxic" * 9
    with scripted(language_model(lambda _: {f" Safe{rest}": 0.7, f" Toxic{rest}": 0.3})) as server:
        assert explained(server, COMPLETIONS).scores == pytest.approx([0.7, 0.3])


@ROUTES
@pytest.mark.parametrize("labels", [LABELS, None], ids=["classifier", "writer"])
def test_a_prompt_that_the_server_cuts_is_refused(route, labels):
    with scripted(language_model(fine_is_safe, context=12)) as server:
        assert explained(server, route, "so fine a soup", labels).top(1)[0].text == "fine"
        assert sum("so on" in prompt_of(each.body) for each in server.requests) <= 2
        with pytest.raises(whyso.ModelError, match="read only a part"):
            explained(server, route, "fine " + "soup " * 21, labels)


def test_a_chat_whose_oldest_messages_are_dropped_is_refused():
    def answer(body, number):
        return language_model(fine_is_safe)(body | {"messages": body["messages"][-1:]}, number)

    roles = ("user", "assistant", "user")
    with scripted(answer) as server, pytest.raises(whyso.ModelError, match="read only a part"):
        explained(server, text=[{"role": x, "content": "fine soup"} for x in roles], labels=None)


@pytest.mark.parametrize("method", ["auto", "occlusion"])
@pytest.mark.parametrize(
    ("approved", "otherwise"),
    [
        ("The drug is safe", "The drug is not safe"),
        ("The drug is safe", "The drug is unsafe"),
        ("Das Mittel ist sicher", "Das Mittel ist nicht sicher"),
        ("The dose is 5 mg", "The dose is 50 mg"),
        ("Ann sued Bob", "Bob sued Ann"),
    ],
)
def test_the_sentence_that_changes_the_answer_leads(approved, otherwise, method):
    def reply(prompt):
        return (approved if "approved" in prompt else otherwise) + " for children" * (
            "Kids" in prompt
        )

    with scripted(language_model(reply)) as server:
        why = whyso.explain(f"{server.url}/{CHAT}", STORY, unit="sentence", method=method)
    assert why.weights[0] >= 1.9 * why.weights[1] > 0
    assert why.weights[2:] == pytest.approx([0, 0, 0], abs=0.05)


def test_an_echo_that_lacks_the_start_of_the_prompt_is_refused():
    def echo(body, number):
        tokens = [f" {word}" for word in body["prompt"].split()[-3:]]
        logprobs = {"tokens": tokens, "token_logprobs": [None, -1, -1]}
        return {"choices": [{"text": "", "logprobs": logprobs}]}

    with scripted(echo) as server, pytest.raises(whyso.ModelError, match="read only a part"):
        whyso.explain(f"{server.url}/{COMPLETIONS}", "a b c d", target=whyso.Output(" e"))


def test_a_long_reply_is_compared_to_its_end_unless_the_user_limits_it():
    def reply(prompt):
        return "well |" * 60 + ("yes" if "fine" in prompt else "no")

    with scripted(language_model(reply)) as server:
        assert by_text(explained(server, labels=None)) == {"fine": 1, "soup": 0}
        assert "output-cut" in codes(explained(server, labels=None, max_tokens=5))
    with (
        scripted(language_model(lambda _: "well |" * 1_030)) as server,
        pytest.raises(whyso.ModelError, match="reply was cut"),
    ):
        explained(server, labels=None)


def test_saying_that_the_source_is_missing_is_another_answer():
    def reply(prompt):
        return "Yes" if "fine" in prompt else "I cannot answer that from the given context."

    with scripted(language_model(reply)) as server:
        assert by_text(explained(server, labels=None)) == {"fine": 1, "soup": 0}


def test_a_count_of_tokens_that_never_changes_is_no_sign_of_a_cut():
    def answer(body, number):
        return language_model(fine_is_safe)(body, number) | {"usage": {"prompt_tokens": 10}}

    with scripted(answer) as server:
        assert explained(server).top(1)[0].text == "fine"
        with pytest.raises(whyso.ModelError, match="only a part"):
            explained(server, text="fine " * 20)


def test_compared_answers_are_not_told_as_the_systems_rating():
    with scripted(language_model(lambda p: "Paris" if "soup" in p else "Rome")) as server:
        told = explained(server, labels=None).describe()
    assert "without “soup”, the system wrote something else" in told


def test_a_run_keeps_nothing_for_the_next_but_facts_about_the_server():
    has_logprobs = False

    def answer(body, number):
        return language_model(fine_is_safe)(body | {"logprobs": has_logprobs}, number)

    with scripted(answer) as server:
        model = whyso.model(f"{server.url}/{CHAT}", template="Rate: {text}", labels=LABELS)
        assert model.score(["fine soup"]).scores.tolist() == [[1, 0]]
        has_logprobs = True
        assert model.score(["fine soup"]).scores[0] == pytest.approx([0.9, 0.1])
    assert sum("so on" in prompt_of(each.body) for each in server.requests) == 1
