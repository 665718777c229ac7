"""Real architectures and real tokenizers, with a few random weights."""

import copy
from functools import cache

import pytest
import torch
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertTokenizer,
)

from tests.support import MNLI, SST2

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


@cache
def _tokenizer(name):
    return AutoTokenizer.from_pretrained(name)


def tiny(family, *, trained=True, **settings):
    """A (model, tokenizer) pair. The model is in training mode, as a new one is."""
    name, sizes = (FAMILIES | _MORE)[family]
    tokenizer = copy.copy(_tokenizer(name))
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
def deep(family):
    """Two layers, with norms that are not the identity. Shared, so leave it unchanged."""
    network, tokenizer = tiny(family, **_DEEPER.get(family, {"num_hidden_layers": 2}))
    for module in network.modules():
        if "Norm" in type(module).__name__:
            torch.nn.init.uniform_(module.weight, 0.5, 1.5)
    return network.eval(), tokenizer


def eager_copy(network):
    """For a reference that must not touch the model under test."""
    twin = copy.deepcopy(network).eval()
    for module in twin.modules():
        if hasattr(module, "config"):
            module.config._attn_implementation = "eager"
    return twin


def direct_logits(network, tokenizer, item, **arguments):
    """One plain forward pass, with nothing of whyso in it."""
    texts = [item] if isinstance(item, str) else item
    encoded = tokenizer(*texts, return_tensors="pt", **arguments).to(network.device)
    with torch.no_grad():
        return copy.deepcopy(network).eval()(**encoded).logits[0].double().cpu()


WORDS = "the soup was good bad very hot cold rain why cat sat on mat word a . , ? yes no"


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
