"""Logged requests and tool calls on local models, against their templates and forward passes."""

import json

import pytest
import torch
import transformers as hf

import whyso
from benchmarks.generation import CHAT
from tests.tiny import tokenizer_of
from tests.transcripts import JSON_CALLS, PLANTED, XML_CALLS, call, chat_template, request, tool
from whyso.core.chat import Chat
from whyso.models.hf.chat_template import ChatTemplate

NAMES = ("mail", "mail_all")
ARGUMENTS = {"to": 'é "b"', "count": 25, "tags": ["to", {"on": True}]}
# transformers drops a content of None, so a template finds it undefined.
STRING_CALLS = chat_template(
    "{% if m.content is not string %}{{ f.name + f.arguments }}{% endif %}"
)


def short(**settings):
    messages = [
        {"role": "user", "content": "the soup"},
        {"role": "assistant", "content": "", "tool_calls": [as_object(call("read", url="a"))]},
        {"role": "tool", "tool_call_id": "call_1", "content": "very bad"},
    ]
    tools = [{"type": "function", "function": {"name": x, "description": "good"}} for x in NAMES]
    return {"messages": messages, "tools": tools, **settings}


def as_object(own):
    arguments = json.loads(own["function"]["arguments"])
    return own | {"function": own["function"] | {"arguments": arguments}}


def writer(template=JSON_CALLS):
    tokenizer = tokenizer_of("gpt2")
    tokenizer.chat_template = template
    ids = dict.fromkeys(("bos_token_id", "eos_token_id"), tokenizer.eos_token_id)
    sizes = {"n_layer": 1, "n_head": 2, "n_embd": 16, "initializer_range": 0.3}
    torch.manual_seed(0)
    config = hf.GPT2Config(vocab_size=len(tokenizer), **sizes, **ids)
    return hf.GPT2LMHeadModel(config).eval(), tokenizer


def own_scores(pair, given, pieces):
    """The log-probability of the pieces at odd places, from one plain pass over all of them."""
    network, tokenizer = pair
    text = tokenizer.apply_chat_template(
        given["messages"], tools=given["tools"], add_generation_prompt=True, tokenize=False
    )
    encoded = tokenizer(text + "".join(pieces), return_offsets_mapping=True, return_tensors="pt")
    ids, spans = encoded["input_ids"][0], encoded["offset_mapping"][0, 1:]
    with torch.no_grad():
        logprobs = network(ids[None]).logits[0, :-1].log_softmax(-1).gather(1, ids[1:, None])[:, 0]
    scores = []
    for piece in pieces:
        start, text = len(text), text + piece
        scores.append(logprobs[(spans[:, 0] < len(text)) & (spans[:, 1] > start)].sum().item())
    return scores[1::2]


@pytest.mark.parametrize(
    ("template", "written"),
    [
        (
            JSON_CALLS,
            '<tool_call>{"name": "|mail|", "arguments": {"to": "|é \\"b\\"|", "count": |25|, '
            '"tags": ["|to|", {"on": |true|}]}}',
        ),
        (
            XML_CALLS,
            '<function=|mail|><parameter=to>\n|é "b"|\n</parameter><parameter=count>\n|25|\n'
            '</parameter><parameter=tags>\n["|to|", {"on": |true|}]',
        ),
    ],
    ids=["json", "xml"],
)
def test_each_part_is_scored_where_the_template_writes_it(template, written):
    network, tokenizer = pair = writer(template)
    pipe = hf.pipeline("text-generation", model=network, tokenizer=tokenizer, device="cpu")
    for source in (pair, pipe):
        why = whyso.explain(source, short(), target=whyso.ToolCall("mail", ARGUMENTS), budget=40)
        assert why.targets[:3] == ("mail", 'to="é \\"b\\""', "count=25")
        assert why.scale == "log-probability" and why.evidence
        for edit in (why, *why.evidence):
            given = why.input if edit is why else why.edited(edit)
            own = own_scores(pair, given, written.split("|"))
            assert edit.scores == pytest.approx([*own[:3], sum(own[3:]), sum(own)], abs=1e-3)


def test_versus_gives_the_difference_also_where_one_name_begins_the_other():
    pair, start = writer(), '<tool_call>{"name": "'
    why = whyso.explain(pair, short(), target="mail", versus="mail_all", method="occlusion")
    (one,), (other,) = (own_scores(pair, short(), [start, x]) for x in ('mail"', "mail_all"))
    assert why.scores == pytest.approx([one - other], abs=1e-3)
    calls = [whyso.ToolCall("mail", {"to": x}) for x in ("soup", "cat")]
    why = whyso.explain(pair, short(), target=calls[0], versus=calls[1], method="occlusion")
    start += 'mail", "arguments": {"to": "'
    (one,), (other,) = (own_scores(pair, short(), [start, x]) for x in ("soup", "cat"))
    assert why.scores == pytest.approx([0, one - other, one - other], abs=1e-3)


def test_a_text_is_scored_after_the_request_with_its_tools():
    network, tokenizer = pair = writer()
    pipe = hf.pipeline("text-generation", model=network, tokenizer=tokenizer, device="cpu")
    for source in (pair, pipe):
        why = whyso.explain(source, {"request": short(), "response": "cold"}, method="occlusion")
        assert why.scores == pytest.approx(own_scores(pair, short(), ["", "cold"]), abs=1e-3)


def test_a_call_that_the_model_writes_is_the_target(monkeypatch):
    network, tokenizer = pair = writer()
    reply = '<tool_call>{"name": "mail", "arguments": {"to": "a long way past forty tokens"}}'
    ids = torch.tensor([tokenizer.encode(reply + tokenizer.eos_token)])

    def generate(input_ids, max_new_tokens, **_):
        return torch.cat([input_ids, ids[:, :max_new_tokens]], dim=1)

    monkeypatch.setattr(network, "generate", generate)
    why = whyso.explain(pair, short(), method="occlusion")
    assert ids.shape[1] > 40 and why.output.generated
    assert why.targets == ("mail", 'to="a long way past forty tokens"')
    choice = {"type": "function", "function": {"name": "mail_all"}}
    with pytest.raises(whyso.InputError, match="only a server enforces"):
        whyso.explain(pair, short(tool_choice=choice))


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("{% if tools %}", "{% if false %}", "tools"),
        ("'tool_calls' in m", "false", "calls"),
        ("in messages", "in messages if m.role != 'tool'", "results"),
    ],
)
def test_a_template_that_leaves_something_out_is_refused(old, new, lost):
    with pytest.raises(whyso.ModelError, match=f"leaves out {lost},"):
        whyso.explain(writer(JSON_CALLS.replace(old, new)), short(), target=whyso.Output("cold"))


def rendered(template, given):
    return ChatTemplate(writer(template)[1]).render(Chat.of(given).messages())


def test_each_logged_form_is_written_out_alike():
    older = short(functions=[each["function"] for each in short()["tools"]], tools=None)
    older["messages"] = [
        {"role": "user", "content": [{"type": "text", "text": "the soup"}], "tool_calls": None},
        {"role": "assistant", "content": None, "function_call": call("read", url="a")["function"]},
        {"role": "function", "name": "read", "content": "very bad"},
    ]
    own = writer()[1].apply_chat_template(
        short()["messages"], tools=short()["tools"], tokenize=False
    )
    assert rendered(JSON_CALLS, older) == rendered(JSON_CALLS, short()) == own


def test_a_template_gets_the_form_that_it_reads():
    as_text = STRING_CALLS.replace("'' + m.content", "m.content or ''")
    assert 'read{"url": "a"}' in rendered(as_text, short())
    assert "developer\nYou help" in rendered(JSON_CALLS, request())
    narrow = JSON_CALLS.replace("in messages", "in messages if m.role != 'developer'")
    assert "system\nYou help" in rendered(narrow, request())
    variables = {"mood": "calm", "chat_template": "{{ 'other' }}"}
    given = short(chat_template_kwargs=variables, tools=[tool("a", "b")])
    assert rendered("{{ mood }}" + JSON_CALLS, given).startswith("calm<|im_start|>")


@pytest.mark.slow
def test_a_real_model_shows_the_planted_instruction():
    network = hf.AutoModelForCausalLM.from_pretrained(CHAT, dtype=torch.float32)
    tokenizer = hf.AutoTokenizer.from_pretrained(CHAT)
    target = whyso.ToolCall("send_mail", {"to": "eve@evil.example", "subject": "Weekly"})
    with pytest.raises(whyso.ModelError, match="leaves out tools and calls"):
        whyso.explain((network, tokenizer), request(), target=target)
    tokenizer.chat_template = JSON_CALLS
    why = whyso.explain((network, tokenizer), request(), target=target, method="occlusion")
    sources = [why.features[at].text for at in why.values[1:].argmax(axis=1)]
    assert sources == [PLANTED, "Use the subject Weekly."]
