"""A plain module with a tokenizer, against its own forward pass on one text at a time."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from transformers import AutoModelForSequenceClassification

import whyso
from tests.libraries import LONG, TEXT, MeanOfWords, torch_pair
from tests.models.libraries.support import assert_scored_as, unread
from tests.support import codes
from tests.tiny import WORDS, small, small_tokenizer

TOKENIZER = small_tokenizer()
VOCABULARY = TOKENIZER.get_vocab()


def ids_of(text):
    return [VOCABULARY.get(word, 1) for word in text.split()]


def logits_of(module, ids, mask=None):
    ids = torch.tensor([ids])
    mask = torch.ones_like(ids) if mask is None else torch.tensor([mask])
    with torch.no_grad():
        return MeanOfWords.forward(copy.deepcopy(module).eval(), ids, mask)[0]


def softmax_of(module, encode=TOKENIZER.encode):
    return lambda text: logits_of(module, encode(text)).softmax(0).tolist()


def ending_in(last, labels=3):
    class Module(MeanOfWords):
        def forward(self, input_ids, attention_mask):
            return last(super().forward(input_ids, attention_mask))

    return Module(labels)


@pytest.mark.parametrize(
    "last",
    [
        lambda x: x,
        lambda x: (x, x * 2),
        lambda x: (None, x),
        lambda x: {"hidden": x * 2, "logits": x},
        lambda x: {"out": x},
        lambda x: SimpleNamespace(loss=None, logits=x),
        lambda x: x.squeeze(),
        lambda x: x.softmax(-1),
        lambda x: x.log_softmax(-1),
    ],
)
def test_logits_are_found_in_any_form_and_get_one_softmax(last):
    module = ending_in(last)
    why = assert_scored_as((module, TOKENIZER), softmax_of(module))
    assert (why.labels, why.model.task) == ((0, 1, 2), "single-label")


@pytest.mark.parametrize("labels", [1, 3])
@pytest.mark.parametrize("last", [lambda x: x, torch.sigmoid, nn.Sigmoid()])
def test_a_multi_label_module_gets_one_sigmoid(last, labels):
    module = ending_in(lambda x: last(x * 0.1 + 0.5), labels)  # These logits look like chances.
    assert_scored_as(
        (module, TOKENIZER),
        lambda text: (logits_of(module, TOKENIZER.encode(text)) * 0.1 + 0.5).sigmoid().tolist(),
        task="multi-label",
    )


def test_probabilities_in_16_bits_get_no_second_softmax():
    module = ending_in(lambda x: x.softmax(-1)).to(torch.bfloat16)
    assert_scored_as((module, TOKENIZER), softmax_of(MeanOfWords()), tolerance=0.01)


def test_a_regression_gives_its_output_and_labels_name_the_scores():
    module = ending_in(lambda x: x.squeeze(-1), 1)
    why = assert_scored_as(
        (TOKENIZER, module),
        lambda text: logits_of(module, TOKENIZER.encode(text)).tolist(),
        task="regression",
        labels=["stars"],
    )
    assert (why.labels, why.scale) == (("stars",), "score")


@pytest.mark.parametrize(
    ("tokenizer", "encode"),
    [
        (TOKENIZER.backend_tokenizer, TOKENIZER.encode),
        (TOKENIZER.backend_tokenizer.encode, TOKENIZER.encode),
        (TOKENIZER.encode, TOKENIZER.encode),
        (lambda x: TOKENIZER(x, padding=True, return_tensors="pt"), TOKENIZER.encode),
        (ids_of, ids_of),
        (lambda text: torch.tensor(ids_of(text)), ids_of),
        (lambda texts: torch.tensor([ids_of(text) for text in texts]), ids_of),
        (lambda text: (ids_of(text), [1] * len(text.split())), ids_of),
    ],
)
def test_each_form_of_tokenizer_gives_the_same_scores(tokenizer, encode):
    module = MeanOfWords()
    assert_scored_as((module, tokenizer), softmax_of(module, encode))


class NoMask(MeanOfWords):
    def forward(self, x, labels=None):
        return super().forward(x, torch.ones_like(x))


class OtherNames(MeanOfWords):
    def forward(self, ids, mask, segment_ids):
        return super().forward(ids + segment_ids, mask)


class InvertedMask(MeanOfWords):
    def forward(self, tokens, mask=None):
        return super().forward(tokens, torch.ones_like(tokens) if mask is None else 1 - mask)


class AnyKeywords(MeanOfWords):
    def forward(self, **inputs):
        return super().forward(inputs["input_ids"], inputs["attention_mask"])


class Lengths(MeanOfWords):
    def forward(self, text, lengths):
        return self.head(self.embedding(text).sum(1) / lengths[:, None])


class Bag(MeanOfWords):
    def forward(self, text, offsets):
        return self.head(nn.functional.embedding_bag(text, self.embedding.weight, offsets))


class MixesRows(MeanOfWords):
    def forward(self, input_ids, attention_mask):
        return super().forward(input_ids, attention_mask).cumsum(0)


class OneAtATime(MeanOfWords):
    def forward(self, input_ids, attention_mask):
        return super().forward(input_ids, attention_mask).view(1, 3)


KINDS = [NoMask, OtherNames, InvertedMask, AnyKeywords, Lengths, Bag, MixesRows, OneAtATime]
MODELS = [whyso.model((kind(), TOKENIZER)) for kind in KINDS]
REFERENCE = softmax_of(MeanOfWords())


@given(st.lists(st.lists(st.sampled_from(WORDS.split()), max_size=3).map(" ".join), min_size=1))
def test_whatever_forward_takes_a_text_gets_the_scores_that_it_has_alone(texts):
    expected = np.array([*map(REFERENCE, texts)])
    for model in MODELS:
        assert model.score(texts).scores == pytest.approx(expected, abs=1e-6), model.info.name


def test_edits_run_in_batches_once_those_are_seen_to_agree():
    module, sizes = MeanOfWords(), []
    module.register_forward_hook(lambda _, __, output: sizes.append(len(output)))
    why = whyso.explain((module, TOKENIZER), LONG, budget=300)
    assert len(sizes) < why.calls / 2


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_wrapped_or_scripted_module_is_called_as_the_one_inside():
    module = MeanOfWords()
    for wrapped in (nn.DataParallel(NoMask()), torch.jit.script(module)):
        assert_scored_as((wrapped, TOKENIZER), softmax_of(module))
    settings = {"id2label": {0: "a", 1: "b"}, "problem_type": "multi_label_classification"}
    network, _ = small(AutoModelForSequenceClassification, **settings)
    why = assert_scored_as(
        (nn.DataParallel(network), TOKENIZER),
        lambda pair: network(**TOKENIZER(*pair, return_tensors="pt")).logits[0].sigmoid().tolist(),
        (TEXT, "a cat"),
    )
    assert why.labels == ("a", "b")


def cutting(**settings):
    tokenizer = small_tokenizer().backend_tokenizer
    tokenizer.enable_truncation(6, **settings)
    tokenizer.enable_padding(length=6)
    return tokenizer


@pytest.mark.parametrize(
    ("tokenizer", "read"),
    [
        (small_tokenizer(model_max_length=6), "the soup was hot"),
        (small_tokenizer(model_max_length=6, truncation_side="left"), "rain very cold ?"),
        (cutting(), "the soup was hot"),
        (cutting(direction="left"), "rain very cold ?"),
        (lambda text: [2, *ids_of(text)[:4], 3], "the soup was hot"),
        (lambda text: [2, *ids_of(text)[-4:], 3], "rain very cold ?"),
    ],
)
def test_text_past_the_limit_is_reported_as_unread(tokenizer, read):
    module = MeanOfWords()
    why = whyso.explain((module, tokenizer), LONG, method="occlusion")
    assert why.scores == pytest.approx(softmax_of(module)(read), abs=1e-6)
    assert (unread(why), codes(why)) == ([LONG.replace(read, "").strip()], ["truncated"])
    assert not unread(whyso.explain((module, tokenizer), "good soup", method="occlusion"))


def test_a_function_that_pads_or_counts_words_cuts_nothing():
    def padded(text):
        return [*ids_of(text), *[0] * 30][:30]

    def present(text):
        return [float(word in text.split()) for word in WORDS.split()]

    for pair in ((NoMask(), padded), (nn.Linear(len(WORDS.split()), 2), present)):
        assert not unread(whyso.explain(pair, "good soup zebra", method="occlusion"))
    with pytest.raises(whyso.ModelError, match="needs the argument 'attention_mask'"):
        whyso.model((MeanOfWords(), padded))


def test_the_module_and_the_tokenizer_are_left_as_found():
    module, tokenizer = torch_pair()
    tokenizer.model_max_length = 6
    module.head.eval()
    state = torch.get_rng_state()
    whyso.explain((module, tokenizer), LONG, method="occlusion")
    assert (module.training, module.dropout.training, module.head.training) == (True, True, False)
    assert tokenizer.backend_tokenizer.truncation is None
    assert all(each.grad is None and each.requires_grad for each in module.parameters())
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("module", "tokenizer", "message"),
    [
        (MeanOfWords(), str.split, "not numbers"),
        (nn.Bilinear(2, 2, 2), TOKENIZER, "needs the argument 'input2'"),
        (nn.Embedding(99, 2), TOKENIZER, "not one row of logits each"),
        (ending_in(lambda x: {"a": x, "b": x}), TOKENIZER, "Cannot find the logits"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_its_cause(module, tokenizer, message):
    with pytest.raises(whyso.ModelError, match=message):
        whyso.explain((module, tokenizer), TEXT)
