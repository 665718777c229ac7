"""Generated text, against each network's own loss."""

import json
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

import whyso
from benchmarks.generation import CHAT, case
from tests.support import SAMPLES, SENTIMENT, codes, damaged, texts_of, whyso_says
from tests.tiny import FAMILIES, GPT2, tokenizer_of
from whyso.models.language.generator import output_words

T5, FLAN = "google-t5/t5-small", "google/flan-t5-small"
SAMPLE = SAMPLES / "generation-v1.json"
LONG = " ".join(
    f"Fact {n} is about the {word}." for n, word in enumerate(["cat", "dog", "sea", "sky", "car"])
)
OUTPUT = whyso.Output(" It's an unhelpful 🦜, the the end.")


@cache
def real(name):
    kind = AutoModelForSeq2SeqLM if "t5" in name else AutoModelForCausalLM
    return kind.from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)


@cache
def random_model(family, **more):
    """Random weights, behind a small tokenizer."""
    like = "llama" if family == "mistral" else family
    settings, tokenizer = FAMILIES[like][1], tokenizer_of(like)
    more |= {"eos_token_id": tokenizer.eos_token_id, "bos_token_id": tokenizer.bos_token_id}
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer), **settings, **more)
    torch.manual_seed(0)
    kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    return kind.from_config(config).eval(), tokenizer


def log_probability(pair, prompt, output):
    """Minus the network's own summed loss."""
    network, tokenizer = pair
    if isinstance(prompt, list):
        prompt = tokenizer.apply_chat_template(prompt, add_generation_prompt=True, tokenize=False)
    head, tail = (
        tokenizer(prompt)["input_ids"],
        tokenizer(output, add_special_tokens=False)["input_ids"],
    )
    apart = network.config.is_encoder_decoder
    ids, labels = (head, tail) if apart else (head + tail, [-100] * len(head) + tail)
    with torch.no_grad():
        loss = network(input_ids=torch.tensor([ids]), labels=torch.tensor([labels])).loss
    return -float(loss) * len(tail)


@pytest.mark.parametrize(
    "pair",
    [("gpt2", {}), ("llama", {}), ("mistral", {"sliding_window": 8}), ("t5", {}), ("bart", {})],
    ids=lambda pair: pair[0],
)
def test_every_edit_gets_the_networks_own_log_probability(pair):
    pair, output = random_model(pair[0], **pair[1]), " so it is, at last"
    why = whyso.explain(pair, LONG, target=whyso.Output(output), method="occlusion")
    words = [f.spans[0] for f in why.features]
    edits = [" ".join((LONG[:a] + LONG[b:]).split()) for a, b in words]
    whole = log_probability(pair, LONG, output)
    assert why.prediction[why.target] == pytest.approx(whole, abs=2e-3)
    expected = [whole - log_probability(pair, each, output) for each in edits]
    loose = [at for at, (_, b) in enumerate(words) if LONG[b : b + 1] != "."]  # The rest leave " ."
    np.testing.assert_allclose(why.weights[loose], np.array(expected)[loose], atol=5e-3)
    assert log_probability(pair, LONG, output) == whole  # No hook is left on the head.


def test_a_shared_beginning_and_unread_logits_are_not_computed():
    (network, _), fed, rows = random_model("llama"), [], []
    hooks = [
        network.get_input_embeddings().register_forward_hook(
            lambda _, x, y: fed.append(x[0].numel())
        ),
        network.lm_head.register_forward_hook(lambda _, x, y: rows.append(y[..., 0].numel())),
    ]
    fields = {"instruction": LONG * 8, "a": "One thing.", "b": "Another.", "c": "A third."}
    why = whyso.explain(
        random_model("llama"),
        fields,
        target=whyso.Output(" yes"),
        unit="field",
        fixed="instruction",
    )
    for hook in hooks:
        hook.remove()
    assert texts_of(why) == ["One thing.", "Another.", "A third."]
    assert sum(fed) < 2 * max(fed)
    assert sum(rows) <= why.calls + 2


@pytest.mark.parametrize(
    "options",
    [
        {"budget": 60},
        {"budget": 200},
        {"method": "shapley", "budget": 150},
        {"method": "occlusion"},
        {"method": "interactions", "budget": 150},
    ],
)
def test_the_words_add_up_to_the_whole(options):
    why = whyso.explain(
        random_model("gpt2"),
        "one two three four five six seven eight nine",
        target=OUTPUT,
        **options,
    )
    assert why.targets == ("It's", "an", "unhelpful", "🦜", ",", "the", "the (2)", "end", ".")
    assert why.values.shape == (9, 9)
    np.testing.assert_allclose(why.values.sum(axis=0), why.weights, atol=1e-8)


@pytest.mark.parametrize(
    "method",
    [
        "lime-paper",
        "lime-package",
        "interactions",
        whyso.Lime(surrogate="tree"),
        whyso.Lime(unit="phrase"),
    ],
    ids=str,
)
def test_other_methods_weigh_an_output_and_every_view_shows_it(method, tmp_path):
    why = whyso.explain(random_model("gpt2"), "a b c d", target=OUTPUT, method=method, budget=40)
    for ending in ("json", "html", "csv", "txt", "svg"):
        why.save(tmp_path / f"why.{ending}")
    why.save(tmp_path / "notice.html", audience="subject")
    assert whyso.load(tmp_path / "why.json") == why
    assert "unhelpful" in str(why)
    assert "unhelpful" in why.describe()


@given(st.text("ab .'\n中", min_size=1).filter(str.strip), st.data())
def test_an_outputs_words_share_out_its_tokens(text, data):
    cuts = data.draw(st.lists(st.integers(1, len(text))))
    ends = [*sorted(cuts), len(text)]
    spans, firsts = output_words(text, ends)
    assert "".join("".join(text[a:b].split()) for a, b in spans) == "".join(text.split())
    assert firsts[0] == 0
    for (_, end), (start, _), first in zip(spans, spans[1:], firsts[1:], strict=False):
        assert end <= ends[first - 1] <= start


@pytest.mark.integration
def test_why_this_word_rather_than_that():
    prompt, pair = "The capital of Italy is", real("openai-community/gpt2")
    one, other = (
        whyso.explain(pair, prompt, target=whyso.Output(a), versus=b)
        for a, b in ((" Rome", "Paris"), (" Paris", whyso.Output(" Rome")))
    )
    gap = log_probability(pair, prompt, " Rome") - log_probability(pair, prompt, " Paris")
    assert one.prediction[one.target] == pytest.approx(gap, abs=1e-3)
    np.testing.assert_allclose(one.weights, -other.weights, atol=1e-4)
    assert (one.top(1)[0].text, one.versus, codes(one)) == ("Italy", " Paris", [])
    assert len(whyso.explain(pair, prompt, versus="Paris").targets) == 1


@pytest.mark.parametrize(
    ("prompt", "typed", "scored"),
    [
        ("The capital of Italy is", "Rome", " Rome"),
        ("The capital of Italy is ", "Rome\n", " Rome"),
        ("The capital of Italy is ", " Rome", " Rome"),
        ("Capital:\n", "Rome", "Rome"),
        ('It is "', "Rome", "Rome"),
        ("It is Rome", ", of course", ", of course"),
        ("It was unbeliev", "able", "able"),
        ("首都是", "罗马", "罗马"),
    ],
)
@pytest.mark.integration
def test_a_typed_output_gets_the_space_that_parts_two_words(prompt, typed, scored):
    why = whyso.explain(
        real(GPT2), prompt, target=whyso.Output(typed), method="occlusion", budget=9
    )
    own = log_probability(real(GPT2), prompt.rstrip(" "), scored)
    assert (why.output.text, codes(why)) == (scored, [])
    assert why.prediction[why.target] == pytest.approx(own, abs=1e-3)


@pytest.mark.integration
def test_the_figures_cover_the_text_that_is_shown():
    prompt, model = "The capital of Italy is", whyso.model(real(GPT2), max_tokens=16)
    why = whyso.explain(model, prompt, method="occlusion", budget=6)
    assert why.output.text == " the capital of the Italian state of Tuscany."
    own = log_probability(real(GPT2), prompt, why.output.text)
    assert why.prediction[why.target] == pytest.approx(own, abs=1e-3)
    why = whyso.explain(random_model("gpt2"), "a b", target=whyso.Output("\n\nOne\ntwo"))
    assert (str(why).count("↵"), why._repr_html_().count("↵")) == (3, 3)


@pytest.fixture(scope="module")
def translated():
    return whyso.explain(T5, "translate English to German: The old house is small.", fixed=(0, 28))


@pytest.mark.integration
def test_a_translation_is_generated_and_each_word_finds_its_source(translated):
    assert (translated.output.text, translated.output.generated) == (
        "Das alte Haus ist klein.",
        True,
    )
    # Against other punctuation, the full stop rests as much on the last word as on its source.
    assert translated.values[:5].argmax(axis=1).tolist() == [*range(5)]
    plain = whyso.explain(real(T5), translated.input, fixed=(0, 28), method="lime")
    assert plain.values.argmax(axis=1).tolist() == [*range(6)]
    assert translated.to_frame()["output: Haus"].tolist() == translated.values[2].tolist()


def test_choosing_words_of_the_output_lights_up_their_sources(translated, browser, tmp_path):
    translated.save(tmp_path / "why.html")
    page = browser.new_page()
    page.goto((tmp_path / "why.html").as_uri())
    words, parts = page.locator("[data-word]"), page.locator("[data-feature]")

    def shown():
        return [float(each.get_attribute("title")) for each in parts.all()]

    before = parts.nth(1).get_attribute("title")
    words.nth(2).click()
    assert shown() == pytest.approx(translated.values[2], rel=0.01)
    page.keyboard.press("Shift+ArrowLeft")
    assert shown() == pytest.approx(translated.values[1:3].sum(axis=0), rel=0.01, abs=0.01)
    words.nth(3).drag_to(words.nth(5))
    assert shown() == pytest.approx(translated.values[3:].sum(axis=0), rel=0.01, abs=0.01)
    page.keyboard.press("Escape")
    assert parts.nth(1).get_attribute("title") == before


@pytest.mark.integration
def test_a_chat_keeps_its_template():
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Ada lives in Oslo. Cats purr. Where does Ada live?"},
    ]
    model = whyso.model(real(CHAT), max_tokens=6)
    why = whyso.explain(model, messages, unit="sentence", fixed="system")
    assert (why.input, why.top(1)[0].text) == (messages, "Ada lives in Oslo.")
    assert "Oslo" in why.output.text
    for edit in why.evidence:
        own = log_probability(real(CHAT), why.edited(edit), why.output.text)
        assert edit.scores[-1] == pytest.approx(own, abs=2e-3)


@pytest.mark.integration
def test_the_sentence_that_holds_the_answer_comes_first():
    model, (fields, answer, at) = whyso.model(real(FLAN), template="{context}\n{question}"), case(1)
    why = whyso.explain(model, fields, fixed="question", budget=40)
    assert (why.output.text, why.run.unit, why.weights.argmax()) == (answer, "sentence", at)


@pytest.mark.integration
def test_a_language_model_as_a_classifier():
    template, labels = "Review: {text}\nIs it positive or negative?", ["negative", "positive"]
    model = whyso.model(real(FLAN), template=template, labels=labels)
    why = whyso.explain(model, "a truly wonderful film")
    own = [log_probability(real(FLAN), template.format(text=why.input), each) for each in labels]
    np.testing.assert_allclose(why.scores, torch.tensor(own).softmax(0), atol=1e-4)
    assert (why.target, why.top(1)[0].text, why.model.template) == (
        "positive",
        "wonderful",
        template,
    )


def test_labels_of_several_tokens_after_a_long_template():
    template, labels = LONG + " {text} {not a place} It is", ["quite unhelpful", "fine", "good"]
    why = whyso.explain(
        whyso.model(random_model("llama"), template=template, labels=labels), "so so"
    )
    own = [
        log_probability(random_model("llama"), template.replace("{text}", "so so"), f" {x}")
        for x in labels
    ]
    np.testing.assert_allclose(np.log(why.scores), torch.tensor(own).log_softmax(0), atol=1e-3)


def test_two_models_are_compared_on_one_output():
    models = [whyso.model(random_model(family), max_tokens=3) for family in ("gpt2", "llama")]
    one, other = whyso.compare(models, "a b c").explanations.values()
    assert (one.output.text, codes(one)[0]) == (other.output.text, "output-cut")


def test_what_cannot_be_explained_says_why():
    pair = random_model("gpt2")
    chat = [{"role": "user", "content": "hi"}]
    end = torch.tensor([pair[1].eos_token_id])
    mute = AutoModelForCausalLM.from_config(pair[0].config).eval()
    mute.lm_head.register_forward_hook(lambda _, x, y: y.index_fill(-1, end, 99))
    for call, message in [
        (lambda: whyso.Output(" "), "words in it"),
        (lambda: whyso.explain((mute, pair[1]), "a b"), "wrote nothing"),
        (lambda: whyso.explain(pair, "word " * 1_100, target=OUTPUT), "at most 1,024"),
        (lambda: whyso.explain(pair, "word " * 1_100), "at most 1,024"),
        (lambda: whyso.explain(pair, chat), "no chat template"),
        (lambda: whyso.explain(pair, [{"role": "user"}]), '"content"'),
        (lambda: whyso.explain(pair, "a b", target=OUTPUT, versus=OUTPUT), "both the output"),
        (
            lambda: whyso.explain(pair, "a b", target=OUTPUT, method="anchor"),
            "this model writes text",
        ),
        (lambda: whyso.explain(pair, "a b", target=OUTPUT, method="attention"), "(?i)lime"),
        (lambda: whyso.explain(pair, "a b", target=whyso.Span(0, 1)), "Output"),
        (lambda: whyso.explain(SENTIMENT, "a b", target=OUTPUT), "scores labels"),
        (lambda: whyso.model(pair, labels=["a", "b"]), "add a template"),
        (lambda: whyso.model(pair, template="no place"), "a place such as"),
        (lambda: whyso.explain(whyso.model(pair, template="{a}"), "b"), "no place for 'text'"),
        (lambda: whyso.explain(whyso.model(pair, template="{a}{b}"), {"a": "x"}), "lacks 'b'"),
        (lambda: whyso.audit(pair, ["a b"]), "no labels to score"),
    ]:
        with pytest.raises(whyso.Error, match=message):
            call()


@pytest.mark.integration
def test_the_command():
    said = whyso_says(
        f"explain 'The capital of Italy is' '--output= Rome' --format=json --model={GPT2}"
    )
    assert json.loads(said)["output"] == {
        "text": " Rome",
        "spans": [[1, 5]],
        "generated": False,
    }


def test_version_1_still_opens_whole():
    why = whyso.load(SAMPLE)
    assert (why.input[0]["role"], why.targets, why.values.shape) == ("user", ("Yes", "."), (2, 3))


@given(st.data())
def test_a_damaged_file_is_refused_or_can_be_shown(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged-generation.json"
    path.write_text(damaged(SAMPLE, data))
    try:
        why = whyso.load(path)
    except whyso.FileError:
        return
    assert "\x1b" not in str(why) + why._repr_html_()
