"""Each kind of transformers model and wrapper, against what its own library gives."""

import copy

import numpy as np
import peft
import pytest
import torch
import transformers as hf
from transformers import AutoModelForCausalLM as Causal
from transformers import AutoModelForSequenceClassification as Classifier

import whyso
from tests.support import codes
from tests.tiny import assert_own_scores, direct_logits, pipeline_scores, saved, small, softmax_of

TEXT = "the soup was very good ."
PROMPT, OUTPUT = "the soup was", whyso.Output(" very good")
CHAT = [{"role": "user", "content": "why ?"}, {"role": "assistant", "content": "good soup"}]
TEMPLATE = (
    "[CLS]{% for m in messages %}{{ 'cat' if m.role == 'user' else 'mat' }} {{ m.content }} [SEP] "
    "{% endfor %}{% if add_generation_prompt %}mat {% endif %}"
)
NLI = {"id2label": dict(enumerate(["contradiction", "neutral", "entailment"]))}
NLI["label2id"] = {name: at for at, name in NLI["id2label"].items()}


def piped(pair, kind=hf.TextClassificationPipeline, **parameters):
    return kind(model=pair[0], tokenizer=pair[1], device="cpu", **parameters)


def log_probability(network, prompt, output):
    """One plain pass for each token of the output."""
    total = 0.0
    for at, token in enumerate(output):
        ids = torch.tensor([[*prompt, *output[:at]]])
        with torch.no_grad():
            logits = network(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
        total += float(logits[0, -1].log_softmax(0)[token])
    return total


def assert_own_output(why, own):
    assert why.evidence
    for given, scores in [
        (why.input, why.scores),
        *((why.edited(e), e.scores) for e in why.evidence),
    ]:
        assert scores[-1] == pytest.approx(own(given), abs=1e-4)


class Biased(hf.BertForSequenceClassification):
    """Written for one text at a time."""

    def forward(self, input_ids, **rest):
        output = super().forward(input_ids, **rest)
        output.logits = output.logits + torch.tensor([0.3 * (input_ids == 8).sum(), 0])
        return output


def hooked(network):
    network.classifier.register_forward_hook(lambda _, __, logits: logits / 3)
    return network


def adapter(kind, task, **settings):
    return lambda network: peft.get_peft_model(network, kind(task_type=task, **settings)).eval()


@pytest.mark.parametrize(
    "wrap",
    [
        pytest.param(adapter(peft.LoraConfig, "SEQ_CLS", init_lora_weights=False), id="lora"),
        pytest.param(
            adapter(peft.PromptTuningConfig, "SEQ_CLS", num_virtual_tokens=3), id="prompt"
        ),
        pytest.param(lambda network: torch.compile(network, backend="eager"), id="compiled"),
        pytest.param(lambda network: Biased(network.config).eval(), id="subclass"),
        hooked,
    ],
)
def test_a_wrapped_classifier_is_run_as_it_is(wrap):
    network, tokenizer = small(Classifier)
    network = wrap(network)

    def own(text):
        with torch.no_grad():
            return network(**tokenizer(text, return_tensors="pt")).logits[0].softmax(0).tolist()

    # Compiling takes seconds, and would show nothing that the wrapper alone does not.
    with torch.compiler.set_stance("force_eager"):
        model, edits = (
            whyso.model((network, tokenizer)),
            [f"{x} {y}" for x in TEXT.split() for y in TEXT.split()],
        )
        np.testing.assert_allclose(model.score(edits).scores, [*map(own, edits)], atol=1e-5)
        assert_own_scores(whyso.explain(model, TEXT), own)


def test_a_checkpoint_of_a_foreign_class_is_not_scored_by_a_stock_one(tmp_path):
    network, tokenizer = small(Classifier)
    with pytest.raises(whyso.ModelError, match=r"class 'Biased'.*\(model, tokenizer\)"):
        whyso.model(saved(tmp_path, Biased(network.config), tokenizer))


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        ("bert", {"max_length": 5}),
        ("bert", {"max_length": 5, "truncation": False}),
        ("bert", {"truncation": True}),
        ("bert", {}),
        ("bert", {"add_special_tokens": False, "function_to_apply": "sigmoid"}),
        ("bert", {"padding": "max_length", "max_length": 12, "truncation": True}),
        ("fnet", {"padding": "max_length", "max_length": 12, "function_to_apply": "none"}),
    ],
    ids=str,
)
def test_a_pipeline_cuts_and_pads_as_it_was_built_to(family, parameters):
    network, tokenizer = small(Classifier, family)
    tokenizer.model_max_length = 6
    tokenizer.model_input_names = ["input_ids", "attention_mask"][: 1 + (family == "bert")]
    pipe = piped((network, tokenizer), **parameters)
    why = whyso.explain(pipe, TEXT, method="occlusion")
    assert_own_scores(why, pipeline_scores(pipe, why.labels))
    fed = []
    network.get_input_embeddings().register_forward_pre_hook(lambda _, ids: fed.append(ids[0]))
    pipe(TEXT)
    assert len(why.features) == (fed[0] > 4).sum()


class Calibrated(hf.TextClassificationPipeline):
    def postprocess(self, model_outputs, **rest):
        good = float(model_outputs["logits"][0, 1].mul(0.1).sigmoid())
        return [{"label": "good", "score": good}, {"label": "bad", "score": 1 - good}]


class Reversed(hf.TextClassificationPipeline):
    def preprocess(self, inputs, **rest):
        return super().preprocess(" ".join(inputs.split()[::-1]), **rest)


class Reparsing(hf.TextClassificationPipeline):
    def _sanitize_parameters(self, **given):
        return super()._sanitize_parameters(**given, add_special_tokens=False)


def patched(**parts):
    pipe = hf.TextClassificationPipeline(**parts)
    own = pipe.preprocess
    pipe.preprocess = lambda text, **rest: own(text.replace("very", "cold"), **rest)
    return pipe


@pytest.mark.parametrize("kind", [Calibrated, Reversed, Reparsing, patched])
def test_a_pipeline_with_steps_of_its_own_is_called_itself(kind):
    pipe = piped(small(Classifier), kind)
    pipe.model.train()
    why = whyso.explain(pipe, TEXT, method="occlusion")
    assert (pipe.model.training, pipe.call_count) == (True, 0)
    pipe.model.eval()
    assert_own_scores(why, pipeline_scores(pipe, why.labels))
    assert why.model.output == "probability"


class Doubting(hf.ZeroShotClassificationPipeline):
    def preprocess(self, inputs, **rest):
        return super().preprocess(f"{inputs} ?", **rest)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Doubting, NLI),
        (hf.ZeroShotClassificationPipeline, NLI | {"label2id": {"entailment": 0}}),
    ],
)
def test_an_unusual_zero_shot_pipeline_gives_its_own_scores(kind, settings):
    labels = ["soup", "rain"]
    pipe = piped(
        small(Classifier, **settings), kind, candidate_labels=labels, hypothesis_template="a {}"
    )

    def own(text):
        answer = pipe(text)
        return [answer["scores"][answer["labels"].index(label)] for label in labels]

    assert_own_scores(whyso.explain(pipe, TEXT, method="occlusion"), own)


def test_asking_a_pipeline_changes_neither_its_tokenizer_nor_the_seed():
    network, tokenizer = pair = small(Classifier, "llama", **NLI)
    tokenizer.pad_token, tokenizer.eos_token = None, "[SEP]"
    pipe = piped(pair, hf.ZeroShotClassificationPipeline, candidate_labels=["soup", "rain"])
    before = tokenizer.backend_tokenizer.to_str(), network.config.to_dict(), torch.get_rng_state()
    whyso.explain(pipe, TEXT, method="saliency")
    assert (tokenizer.backend_tokenizer.to_str(), network.config.to_dict()) == before[:2]
    assert tokenizer.pad_token is None
    assert torch.equal(torch.get_rng_state(), before[2])


def test_only_classes_are_known_by_their_index():
    assert whyso.model(small(Classifier, **NLI)).info.label_ids == (0, 1, 2)
    assert whyso.model(small(Classifier, num_labels=1)).info.label_ids is None
    assert whyso.model(small(Classifier), task="regression").info.label_ids is None


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("deberta-v2", {"relative_attention": True, "position_biased_input": False}),
        ("llama", {}),
    ],
)
def test_positions_without_a_table_are_no_limit(family, settings):
    pair, text = small(Classifier, family, max_position_embeddings=16, **settings), "hot " * 14
    why = whyso.explain(pair, text + "cold " * 9, method="occlusion")
    assert (len(why.features), codes(why)) == (23, [])
    assert_own_scores(why, pipeline_scores(piped(pair), why.labels))
    assert codes(whyso.explain(whyso.model(pair, windows=True), text * 2, budget=70)) == ["windows"]
    with pytest.raises(whyso.InputError, match="at most 4,096"):
        whyso.explain(pair, "hot " * 4_100)


def test_a_reward_model_reads_a_chat_through_its_template():
    network, tokenizer = pair = small(Classifier, "llama", num_labels=1)
    with pytest.raises(whyso.InputError, match="no chat template"):
        whyso.explain(pair, CHAT)
    tokenizer.chat_template = TEMPLATE

    def own(chat):
        with torch.no_grad():
            return (
                network(**tokenizer.apply_chat_template(chat, return_tensors="pt"))
                .logits[0]
                .tolist()
            )

    model = whyso.model(pair, task="regression")
    for chat in (CHAT, [*CHAT, *CHAT]):
        assert_own_scores(whyso.explain(model, chat, method="occlusion"), own)
    with pytest.raises(whyso.InputError, match="not for a chat"):
        whyso.explain(model, CHAT, method="saliency")
    tokenizer.model_max_length = 6
    with pytest.raises(whyso.InputError, match="at most 6"):
        whyso.explain(pair, CHAT)


class Copying(hf.LlamaForCausalLM):
    """Favours, as the next token, each one that it has read."""

    def forward(self, input_ids, **rest):
        output = super().forward(input_ids, **rest)
        seen = torch.nn.functional.one_hot(input_ids, self.config.vocab_size).cumsum(1)
        output.logits = output.logits + seen
        return output


@pytest.mark.parametrize(
    "wrap",
    [
        pytest.param(adapter(peft.LoraConfig, "CAUSAL_LM", init_lora_weights=False), id="lora"),
        *(
            pytest.param(adapter(kind, "CAUSAL_LM", num_virtual_tokens=3), id=kind.__name__)
            for kind in (peft.PromptTuningConfig, peft.PrefixTuningConfig)
        ),
        pytest.param(lambda network: Copying(network.config).eval(), id="subclass"),
    ],
)
def test_a_wrapped_writer_is_run_as_it_is(wrap):
    network, tokenizer = small(Causal, "llama")
    network, output = wrap(network), tokenizer.encode(OUTPUT.text, add_special_tokens=False)
    network.get_output_embeddings().weight.data[tokenizer.all_special_ids] = 0
    prompt = f"{'the cat sat on a mat . ' * 5}{PROMPT}"
    why = whyso.explain((network, tokenizer), prompt, target=OUTPUT, method="occlusion")
    assert_own_output(why, lambda text: log_probability(network, tokenizer.encode(text), output))
    edits = [" ".join(np.delete(prompt.split(), at)) for at in range(len(why.features))]
    own = [log_probability(network, tokenizer.encode(text), output) for text in edits]
    np.testing.assert_allclose(why.scores[-1] - why.weights, own, atol=1e-4)
    written = whyso.explain(whyso.model((network, tokenizer), max_tokens=1), PROMPT)
    first = [log_probability(network, tokenizer.encode(PROMPT), [n]) for n in range(len(tokenizer))]
    assert written.scores[-1] == pytest.approx(max(first), abs=1e-4)


@pytest.mark.parametrize("kind", [peft.PromptTuningConfig, peft.PrefixTuningConfig])
def test_an_encoder_decoder_with_virtual_tokens_scores_as_its_own_loss(kind):
    network, tokenizer = small(hf.AutoModelForSeq2SeqLM, "t5", num_heads=2)
    tokenizer.backend_tokenizer.post_processor = None  # As in T5, no token comes before a text.
    network, labels = adapter(kind, "SEQ_2_SEQ_LM", num_virtual_tokens=3)(network), [[10, 8]]

    def own(text):
        with torch.no_grad():
            made = network(**tokenizer(text, return_tensors="pt"), labels=torch.tensor(labels))
        return -2 * float(made.loss)

    why = whyso.explain((network, tokenizer), PROMPT, target=OUTPUT, method="occlusion")
    assert_own_output(why, own)


def test_virtual_tokens_are_not_passed_off_as_the_texts():
    network, tokenizer = small(Causal, "llama")
    pair = adapter(peft.PromptTuningConfig, "CAUSAL_LM", num_virtual_tokens=3)(network), tokenizer
    with pytest.raises(whyso.ModelError, match="virtual tokens"):
        whyso.read_attention(pair, PROMPT)


def test_a_model_that_sees_the_output_does_not_score_it():
    with pytest.raises(whyso.ModelError, match="tokens after it"):
        whyso.model(small(Causal, "bert"))
    assert whyso.explain(
        small(Causal, "bert", is_decoder=True), PROMPT, target=OUTPUT
    ).weights.any()


@pytest.mark.parametrize(
    ("given", "parameters"),
    [
        (PROMPT, {"prefix": "very bad "}),
        (PROMPT, {"add_special_tokens": False}),
        (CHAT[:1], {"tokenizer_encode_kwargs": {"first": "cold"}}),
        (CHAT, {}),
        (CHAT, {"continue_final_message": False}),
    ],
    ids=str,
)
def test_a_generation_pipeline_makes_the_prompt_itself(given, parameters, monkeypatch):
    network, tokenizer = pair = small(Causal, "llama")
    tokenizer.chat_template = "{{ first }}" + TEMPLATE
    pipe, output = piped(pair, hf.TextGenerationPipeline, **parameters), [10, 8]
    why = whyso.explain(pipe, given, target=OUTPUT, method="occlusion")
    fed = []
    monkeypatch.setattr(
        network, "generate", lambda input_ids, **_: fed.append(input_ids) or input_ids
    )

    def own(prompt):
        pipe(prompt)
        return log_probability(network, fed[-1][0].tolist(), output)

    assert_own_output(why, own)


def test_a_prompt_that_its_pipeline_cuts_is_refused():
    pipe = piped(small(Causal, "llama"), hf.TextGenerationPipeline, truncation=True)
    pipe.tokenizer.model_max_length = 6
    with pytest.raises(whyso.InputError, match="cuts it to 6"):
        whyso.explain(pipe, TEXT, target=OUTPUT)


def translator(family, **languages):
    letters = "soupe"
    vocab = ["<s>", "<pad>", "</s>", "<unk>", "▁", *letters]
    if family == "m2m_100":
        tokenizer = hf.NllbTokenizer(
            vocab={piece: at for at, piece in enumerate(vocab)}, merges=[], **languages
        )
    else:
        tokenizer = hf.MBartTokenizer(vocab=[(piece, -1.0) for piece in vocab], **languages)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sizes = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()}
    size = max(tokenizer.get_vocab().values()) + 1
    config = hf.AutoConfig.for_model(family, vocab_size=size, d_model=16, init_std=0.4, **sizes)
    torch.manual_seed(0)
    return hf.AutoModelForSeq2SeqLM.from_config(config).eval(), tokenizer


@pytest.mark.parametrize(
    ("family", "source", "target"),
    [("m2m_100", "eng_Latn", "fra_Latn"), ("mbart", "en_XX", "fr_XX")],
)
def test_a_translation_follows_the_token_of_its_language(family, source, target):
    network, tokenizer = pair = translator(family, src_lang=source, tgt_lang=target)

    def own(text):
        made = tokenizer(text, text_target="soupe", return_tensors="pt")
        with torch.no_grad():
            table = network(**made).logits[0].log_softmax(-1)
        tokens = enumerate(made["labels"][0].tolist())
        return sum(float(table[at, n]) for at, n in tokens if n not in tokenizer.all_special_ids)

    why = whyso.explain(pair, "soup pose", target=whyso.Output("soupe"), method="occlusion")
    assert_own_output(why, own)
    if family == "m2m_100":
        language = tokenizer.convert_tokens_to_ids(target)
        tokenizer.tgt_lang, network.generation_config.forced_bos_token_id = None, language
        forced = whyso.explain(pair, why.input, target=whyso.Output("soupe"), method="occlusion")
        assert forced.scores == pytest.approx(why.scores)
        assert tokenizer.tgt_lang is None


def test_a_control_token_that_a_decoder_writes_first_comes_before_the_output():
    network, tokenizer = pair = small(
        hf.AutoModelForSeq2SeqLM, "bart", decoder_start_token_id=3, forced_eos_token_id=None
    )
    network.final_logits_bias[0, tokenizer.cls_token_id] = 30

    def own(text):
        made = tokenizer(text, text_target=OUTPUT.text, return_tensors="pt")
        with torch.no_grad():
            table = network(**made).logits[0].log_softmax(-1)
        return float(table[[1, 2], made["labels"][0, 1:3]].sum())

    assert_own_output(whyso.explain(pair, PROMPT, target=OUTPUT, method="occlusion"), own)


@pytest.mark.parametrize("strategy", ["first", "average", "max", "simple"])
def test_a_tagger_pools_a_words_tokens_as_its_pipeline_does(strategy):
    network, tokenizer = small(hf.AutoModelForTokenClassification, id2label={0: "O", 1: "DISH"})
    with torch.no_grad():
        network.classifier.weight *= 0.2
        network.classifier.bias[1] = 3
    pipe = piped(
        (network, tokenizer), hf.TokenClassificationPipeline, aggregation_strategy=strategy
    )
    why = whyso.explain(pipe, "hotly soups rain", target=whyso.Span(0, 11), method="occlusion")
    (edit, *_), (entity,) = why.evidence, pipe("hotly soups")
    assert (why.edited(edit), entity["word"]) == ("hotly soups", "hotly soups")
    assert edit.scores[1] == pytest.approx(entity["score"], abs=1e-5)


@pytest.mark.parametrize("words", [3, 40])
@pytest.mark.parametrize(
    "work",
    [
        whyso.read_attention,
        lambda *given: whyso.explain(*given, budget=100),
        lambda *given: whyso.explain(*given, method="saliency"),
    ],
)
def test_a_model_that_rebuilds_itself_for_short_texts_is_put_back(work, words):
    network, tokenizer = pair = small(Classifier, "big_bird", block_size=4, num_random_blocks=1)
    untouched = copy.deepcopy(network), tokenizer
    before, text = [*network.modules()], " ".join((TEXT.split() * 9)[:words])
    result = work(pair, text)
    assert [*network.modules()] == before
    assert network.bert.attention_type == "block_sparse"
    assert softmax_of(pair)(TEXT * 8) == softmax_of(untouched)(TEXT * 8)
    if isinstance(result, whyso.Explanation):
        assert_own_scores(result, softmax_of(untouched))


def test_block_sparse_attention_is_what_mixes_the_values():
    network, _ = pair = small(Classifier, "big_bird", block_size=4, num_random_blocks=1)
    text, layer, heard = "soup hot cold rain " * 10, network.bert.encoder.layer[0].attention, []
    (weights,) = whyso.read_attention(pair, text).weights
    layer.self.value.register_forward_hook(lambda _, __, values: heard.append(values[0]))
    layer.output.register_forward_pre_hook(lambda _, given: heard.append(given[0][0]))
    direct_logits(*pair, text)
    values, mixed = (each[:42].view(42, 2, -1).transpose(0, 1).numpy() for each in heard)
    np.testing.assert_allclose(weights @ values, mixed, atol=1e-4)


def test_attention_is_read_from_a_subclass_that_has_no_source_file():
    network, tokenizer = pair = small(Classifier)
    typed = type("Typed", (type(network),), {"__module__": "a_notebook"})
    subclassed = copy.deepcopy(network)
    subclassed.__class__, before = typed, {**vars(subclassed.config)}
    found, expected = (
        whyso.read_attention(x, TEXT, "norm") for x in ((subclassed, tokenizer), pair)
    )
    np.testing.assert_allclose(found.weights, expected.weights)
    assert vars(subclassed.config) == before
