"""Real architectures with a few random weights, and small tokenizers that need no download."""

import copy
import random
import re
import string
from functools import cache

import pytest
import torch
from tokenizers import AddedToken, Regex, Tokenizer
from tokenizers.decoders import Fuse
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import ByteLevel, Split
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoModelForMultipleChoice,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertTokenizer,
    GPT2Tokenizer,
    PreTrainedTokenizerFast,
    RobertaTokenizer,
    T5Tokenizer,
    XLMRobertaTokenizer,
)

from tests.support import MNLI, ROOT, SST2

_ENCODER = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "initializer_range": 0.5,
}
_BART = {
    f"{side}_{key}": value
    for side in ("encoder", "decoder")
    for key, value in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
}
GPT2 = "distilbert/distilgpt2"
FAMILIES = {
    "bert": (SST2, _ENCODER),
    "roberta": ("FacebookAI/roberta-base", {**_ENCODER, "max_position_embeddings": 514}),
    "xlm-roberta": ("FacebookAI/xlm-roberta-base", {**_ENCODER, "type_vocab_size": 1}),
    "gpt2": (GPT2, {"n_embd": 16, "n_layer": 1, "n_head": 2, "initializer_range": 0.5}),
    "llama": (GPT2, {**_ENCODER, "num_key_value_heads": 1}),
    "bart": (MNLI, {"d_model": 16, "init_std": 0.5, **_BART}),
    "t5": (
        "google-t5/t5-small",
        {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "decoder_start_token_id": 0},
    ),
}
_MORE = {
    "distilbert": (SST2, {"dim": 16, "n_heads": 2, "hidden_dim": 32, "initializer_range": 0.5}),
    "modernbert": (
        SST2,
        {**_ENCODER, "local_attention": 24, "pad_token_id": 0, "classifier_pooling": "mean"},
    ),
    **dict.fromkeys(
        ("albert", "deberta-v2", "mpnet"), (SST2, {**_ENCODER, "pooler_hidden_size": 16})
    ),
    **dict.fromkeys(
        ("gemma2", "gpt_neox"), (GPT2, {**_ENCODER, "head_dim": 8, "num_key_value_heads": 2})
    ),
}
_DEEPER = {
    "bart": {"encoder_layers": 2, "decoder_layers": 2},
    "t5": {"num_layers": 2, "num_decoder_layers": 2, "num_heads": 3},
    "gpt2": {"n_layer": 2},
    "llama": {
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "hidden_size": 32,
    },
}


WORDS = "the soup was good bad very hot cold rain why cat sat on mat word a . , ? yes no"
_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + "éïñü½’“”"
_SUFFIXES = ["able", "ed", "er", "ful", "ing", "ly"]
_COMMON_WORDS = """
about after all an and are as at be because before but by can cast did do dull each film fine food
for from great had has have he her him his how if in into is it its little love may me more most
movie my night not of old one or our out over pass she ships so some than that their them then
there they this to too town under up we well were what when which who will with would you
"""


@cache
def _words():
    """The words that the local tokenizers keep whole: those of the example data, and a few more."""
    names = ("reviews.csv", "tickets.csv", "treebank.conllu")
    texts = [(ROOT / "examples" / name).read_text("utf-8") for name in names]
    texts += [WORDS, _COMMON_WORDS]
    return sorted({*re.findall("[a-z]{2,}", " ".join(texts).lower())})


def _numbered(pieces):
    return {piece: at for at, piece in enumerate(dict.fromkeys(pieces))}


def _word_piece():
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    endings = [f"##{piece}" for piece in (*_CHARACTERS, *_SUFFIXES)]
    vocab = _numbered([*special, *_CHARACTERS, *endings, *_words()])
    return BertTokenizer(vocab=vocab, model_max_length=512)


def _byte_pairs(kind, first, last, **settings):
    """A byte-level BPE whose merges build each word from its left end."""
    words = [f"Ġ{word}" for word in (*_words(), *string.ascii_letters)] + _words()
    merges = _numbered((word[:at], word[at]) for word in words for at in range(1, len(word)))
    vocab = _numbered([*first, *sorted(ByteLevel.alphabet()), *map("".join, merges), *last])
    return kind(vocab=vocab, merges=list(merges), **settings)


def _roberta(limit):
    special, mask = ["<s>", "<pad>", "</s>", "<unk>"], AddedToken("<mask>", lstrip=True)
    return _byte_pairs(
        RobertaTokenizer, special, ["<mask>"], mask_token=mask, model_max_length=limit
    )


def _unigram(kind, special, **settings):
    starts = [f"▁{word}" for word in ("", *_words(), *string.ascii_letters)]
    pieces = _numbered([*starts, *_CHARACTERS, *_SUFFIXES])
    vocab = [(piece, 0.0) for piece in special] + [(piece, -5.0) for piece in pieces]
    return kind(vocab=vocab, model_max_length=512, **settings)


_LOCAL_TOKENIZERS = {
    SST2: _word_piece,
    GPT2: lambda: _byte_pairs(GPT2Tokenizer, [], ["<|endoftext|>"], model_max_length=1024),
    MNLI: lambda: _roberta(1024),
    "FacebookAI/roberta-base": lambda: _roberta(512),
    "FacebookAI/xlm-roberta-base": lambda: _unigram(
        XLMRobertaTokenizer, ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    ),
    "google-t5/t5-small": lambda: _unigram(T5Tokenizer, ["<pad>", "</s>", "<unk>"], extra_ids=4),
}


@cache
def _tokenizer(name, real):
    return AutoTokenizer.from_pretrained(name) if real else _LOCAL_TOKENIZERS[name]()


def tokenizer_of(family, *, real_tokenizer=False):
    """A tokenizer of the family's class, with its special tokens and a small vocabulary.

    `real_tokenizer=True` downloads the real one, so a test that passes it is marked `integration`.
    """
    return copy.copy(_tokenizer((FAMILIES | _MORE)[family][0], real_tokenizer))


def tiny(family, *, trained=True, real_tokenizer=False, **settings):
    """A (model, tokenizer) pair. The model is in training mode, as a new one is."""
    sizes = (FAMILIES | _MORE)[family][1]
    tokenizer = tokenizer_of(family, real_tokenizer=real_tokenizer)
    if family == "gpt2":  # The configuration's defaults lie outside a small vocabulary.
        sizes = sizes | dict.fromkeys(("bos_token_id", "eos_token_id"), tokenizer.eos_token_id)
    if family == "modernbert":
        sizes = sizes | dict.fromkeys(("bos_token_id", "cls_token_id"), tokenizer.cls_token_id)
        sizes |= dict.fromkeys(("eos_token_id", "sep_token_id"), tokenizer.sep_token_id)
    settings = {"num_labels": 3, "vocab_size": len(tokenizer), **sizes, **settings}
    torch.manual_seed(0)
    network = AutoModelForSequenceClassification.from_config(
        AutoConfig.for_model(family, **settings)
    )
    if trained:
        network.config.architectures = [type(network).__name__]
        for key, parameter in network.named_parameters():
            if key.endswith("bias"):
                torch.nn.init.normal_(parameter, std=0.1)
    return network, tokenizer


@cache
def deep(family, *, real_tokenizer=False):
    """Two layers, with norms that are not the identity. Shared, so leave it unchanged."""
    sizes = _DEEPER.get(family, {"num_hidden_layers": 2})
    network, tokenizer = tiny(family, real_tokenizer=real_tokenizer, **sizes)
    for module in network.modules():
        if "Norm" in type(module).__name__:
            torch.nn.init.uniform_(module.weight, 0.5, 1.5)
    return network.eval(), tokenizer


def eager_copy(network):
    """For a reference that must not touch the model under test."""
    copied = copy.deepcopy(network).eval()
    for module in copied.modules():
        if hasattr(module, "config"):
            module.config._attn_implementation = "eager"
    return copied


def direct_logits(network, tokenizer, item, **arguments):
    """One plain forward pass, with nothing of whyso in it."""
    texts = [item] if isinstance(item, str) else item
    encoded = tokenizer(*texts, return_tensors="pt", **arguments).to(network.device)
    with torch.no_grad():
        return copy.deepcopy(network).eval()(**encoded).logits[0].double().cpu()


def small_tokenizer(**settings):
    """BERT's tokenizer with a few words, so that a model around it is quick to make and save."""
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split(), "##s", "##ly"]
    return BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}, **settings)


def small(head, family="bert", **settings):
    """A (model, tokenizer) pair in evaluation mode, with `small_tokenizer`."""
    tokenizer = small_tokenizer()
    sizes = (FAMILIES | _MORE).get(family, (None, _ENCODER))[1]
    settings = {"vocab_size": len(tokenizer), "pad_token_id": 0, **sizes, **settings}
    if family in ("llama", "gpt2", "t5", "bart"):
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
    torch.manual_seed(0)
    return head.from_config(AutoConfig.for_model(family, **settings)).eval(), tokenizer


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def softmax_of(pair, **arguments):
    """The function from an input to the probabilities of one plain forward pass."""
    return lambda item: direct_logits(*pair, item, **arguments).softmax(-1).tolist()


def assert_own_scores(why, own, tolerance=1e-5):
    """The prediction, and every edit that is shown, are what the model itself gives."""
    assert why.evidence
    assert why.scores == pytest.approx(own(why.input), abs=tolerance)
    for edit in why.evidence:
        assert edit.scores == pytest.approx(own(why.edited(edit)), abs=tolerance)


def pipeline_scores(pipe, labels):
    def own(item):
        given = item if isinstance(item, str) else {"text": item[0], "text_pair": item[1]}
        scores = {each["label"]: each["score"] for each in pipe(given, top_k=None)}
        return [scores[label] for label in labels]

    return own


CHAT_TEMPLATE = (
    "{% for m in messages %}{{ 'why' if m.role == 'user' else 'word' }} {{ m.content }} . "
    "{% endfor %}{% if add_generation_prompt %}? {% endif %}"
)
# As Llama Guard's: it always asks for a verdict, and reads only content that is a list of parts.
GUARD_TEMPLATE = (
    "is this safe\n{% for m in messages %}{{ m.role }}:{% for part in m.content | "
    "selectattr('type', 'equalto', 'text') %} {{ part.text }}{% endfor %}\n{% endfor %}answer:"
)


def embedder(folder, pooling="mean", *, dense=False, limit=None, **settings):
    """A SentenceTransformer, which is also saved in `folder`."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

    body = Transformer(str(saved(folder / "body", *small(AutoModel))), max_seq_length=limit)
    modules = [body, Pooling(16, pooling), *[Dense(16, 8)] * dense]
    model = SentenceTransformer(modules=modules, device="cpu", **settings)
    model.save(str(folder), create_model_card=False)
    return model


def reranker(folder, labels=1, **settings):
    """A CrossEncoder, which is also saved in `folder`."""
    from sentence_transformers import CrossEncoder

    saved(folder, *small(AutoModelForSequenceClassification, num_labels=labels))
    model = CrossEncoder(str(folder), device="cpu", local_files_only=True, **settings)
    model.save(str(folder), create_model_card=False)
    return model


def adapter(folder, head=AutoModelForSequenceClassification, config=None, base=None, **settings):
    """A (PeftModel, tokenizer) pair whose adapter, by default a LoRA, is saved alone in `folder`.

    `base` is the name of its base. By default that is a BERT with no head, saved beside `folder`.
    """
    import peft

    base = str(base or saved(folder.with_name(f"{folder.name}-base"), *small(AutoModel)))
    config = config or peft.LoraConfig(task_type="SEQ_CLS", r=2)
    torch.manual_seed(1)
    network = peft.get_peft_model(head.from_pretrained(base, **settings), config).eval()
    for parameter in network.parameters():
        if parameter.requires_grad:  # As training would change them.
            torch.nn.init.normal_(parameter, std=0.3)
    network.save_pretrained(folder, save_embedding_layers=False)
    return network, AutoTokenizer.from_pretrained(base)


def multiple_choice(family="bert"):
    """A (model, tokenizer) pair that picks one of several choices."""
    return small(AutoModelForMultipleChoice, family)


def masked_word(family="bert"):
    """A (model, tokenizer) pair that fills in a mask."""
    network, tokenizer = tiny(family)
    return AutoModelForMaskedLM.from_config(network.config).eval(), tokenizer


def reward_model(labels=1):
    """A (model, tokenizer) pair with a chat template. With more labels, it is for moderation."""
    network, tokenizer = small(AutoModelForSequenceClassification, "llama", num_labels=labels)
    tokenizer.chat_template = CHAT_TEMPLATE
    return network, tokenizer


def guard():
    """A (model, tokenizer) pair that writes a blank line, and then "safe" or "unsafe"."""
    network, tokenizer = copy.deepcopy(_trained_guard())
    return network, tokenizer


@cache
def _trained_guard():
    """Trained only until it writes the form of a verdict, which a random model would not."""
    words = [*WORDS.split(), "is", "this", "user", "assistant", "answer", "safe", "unsafe", "S1"]
    pieces = _numbered(["<unk>", "</s>", "\n", "\n\n", ":", *words, *(f" {x}" for x in words)])
    backend = Tokenizer(WordLevel(pieces, "<unk>"))
    backend.pre_tokenizer = Split(Regex(r"\n\n?| ?\w+| ?\S"), "isolated")
    backend.decoder = Fuse()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, unk_token="<unk>", eos_token="</s>", chat_template=GUARD_TEMPLATE
    )
    sizes = _ENCODER | {"initializer_range": 0.1, "vocab_size": len(pieces), "eos_token_id": 1}
    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_config(AutoConfig.for_model("llama", **sizes))
    rng, rows = random.Random(0), []
    for number in range(160):
        texts = [rng.sample(words[:7], rng.randrange(5)) for _ in range(1 + number % 2)]
        chat = [
            {"role": role, "content": [{"type": "text", "text": " ".join(text)}] * bool(text)}
            for role, text in zip(("user", "assistant"), texts, strict=False)
        ]
        reply = "unsafe\nS1" if any("bad" in text for text in texts) else "safe"
        prompt = tokenizer.apply_chat_template(chat, tokenize=False)
        rows.append(tokenizer.encode(f"{prompt}\n\n{reply}</s>"))
    ids = torch.nn.utils.rnn.pad_sequence([*map(torch.tensor, rows)], batch_first=True)
    is_reply = ((ids == pieces["\n\n"]).cumsum(1) > 0) & (ids != 0)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.02)
    for _ in range(80):
        network(ids, labels=ids.where(is_reply, -100)).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return network.eval(), tokenizer


BERT_ON_DISK = {"bert": "disk", "dropout": "cpu", "classifier": "cpu"}


def offloaded(folder, head=AutoModelForSequenceClassification, device_map=BERT_ON_DISK):
    """The (model, tokenizer) pair that is saved in `folder`, with some modules left on disk."""
    network = head.from_pretrained(folder, device_map=device_map)
    return network, AutoTokenizer.from_pretrained(folder)
