"""Every path that runs a network, with a network that runs out of memory above some size."""

import gc
import weakref
from contextlib import ExitStack, contextmanager
from itertools import cycle

import numpy as np
import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

import whyso
from tests.kinds import with_head
from tests.tiny import deep, embedder, masked_word, multiple_choice, reranker, saved, small, tiny
from whyso.core.document import Document
from whyso.core.internals import GradientTarget
from whyso.core.memory import BatchLimit, OutOfMemory, is_out_of_memory
from whyso.models.hf import auxiliary, filler
from whyso.models.hf.states import HiddenStates
from whyso.plugins import Cost, Estimate

TEXT = "the soup was very good but the rain was cold"
PAIR = (TEXT, "a hot soup")
FAILURES = [
    (torch.OutOfMemoryError, "CUDA error. Tried to allocate 2.00 GiB"),
    (RuntimeError, "DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes."),
    (RuntimeError, "MPS backend out of memory (MPS allocated: 8.00 GB, max allowed: 9.07 GB)."),
    (MemoryError, ""),
]
WAY_OUT = r'ran out of memory on a single input.*dtype="bfloat16"'


@contextmanager
def short_of_memory(network, most):
    """Fail each pass of more than `most` tokens or images, in each way in turn. Yield its sizes."""
    failed, failures = [], cycle(FAILURES)

    def check(_, args):
        size = len(args[0]) if args[0].is_floating_point() else args[0].numel()
        if size > most:
            failed.append(size)
            kind, message = next(failures)
            raise kind(message)

    with ExitStack() as stack:
        for module in network.modules():
            if isinstance(module, torch.nn.Embedding | torch.nn.Conv2d):
                stack.enter_context(module.register_forward_pre_hook(check))
        yield failed


def assert_shrinks(network, most, run, tolerance=1e-4):
    """`run` gives the same in less memory, without trying again a size that has failed."""
    expected = run()
    with short_of_memory(network, most) as failed:
        found = run()
    assert np.allclose(found, expected, atol=tolerance)
    assert failed
    assert len(failed) <= 3 + np.log2(max(failed) / most), failed
    with short_of_memory(network, 0), pytest.raises(whyso.ModelError, match=WAY_OUT):
        run()


class Rounds:
    """A method that scores the same random edits in each run, a round at a time."""

    name, scale = "rounds", "auto"

    def settings(self):
        return {}

    def cost(self, features):
        return Cost(100, 100, 100)

    def estimate(self, game, run):
        rounds = run.rng.random((6, 12, game.size)) < 0.8
        self.scores = np.vstack([game(masks) for masks in rounds])
        return Estimate(game.scale, (game.target,), np.ones((1, game.size)), None, "complete")


def scores_of(model, item, **arguments):
    whyso.explain(model, item, method=(method := Rounds()), **arguments)
    return method.scores


class OwnSteps(hf.TextClassificationPipeline):
    def postprocess(self, outputs, **_):
        return super().postprocess(outputs, top_k=None, _legacy=False)


def own_steps(network, tokenizer):
    return OwnSteps(model=network, tokenizer=tokenizer, batch_size=64, device="cpu")


def causal(family="gpt2", **settings):
    return with_head(hf.AutoModelForCausalLM, family, **settings)


def windowed():
    network, tokenizer = small(hf.AutoModelForSequenceClassification)
    tokenizer.model_max_length = 16
    return whyso.model((network, tokenizer), windows=True)


def images():
    sizes = {"embedding_size": 4, "hidden_sizes": [4], "depths": [1]}
    network = hf.ResNetForImageClassification(hf.ResNetConfig(**sizes)).eval()
    return network, hf.ConvNextImageProcessorPil(size={"shortest_edge": 16})


NLI = {"id2label": dict(enumerate(["contradiction", "neutral", "entailment"]))}
OUTPUT = {"target": whyso.Output(" so good")}
PIXELS = np.random.default_rng(0).integers(0, 255, (32, 32, 3), dtype=np.uint8)
# For each path: its model, its input, the most that fits, and further arguments of `explain`.
PATHS = {
    "plain batches": (lambda _: tiny("bart"), TEXT, 30, {}),
    "packed batches": (lambda _: deep("bert"), TEXT, 50, {}),
    "windows": (lambda _: windowed(), "the soup was good . " * 4, 16, {}),
    "zero-shot": (
        lambda _: whyso.model(tiny("bert", **NLI), labels=[*"abc"], hypothesis_template="It {}"),
        TEXT,
        16,
        {},
    ),
    "pipeline": (lambda _: own_steps(*deep("bert")), TEXT, 30, {}),
    "span": (lambda _: small(hf.AutoModelForQuestionAnswering), PAIR, 40, {}),
    "mean pooling": (lambda _: whyso.model(small(hf.AutoModel), task="similarity"), PAIR, 12, {}),
    "embedder": (embedder, PAIR, 12, {}),
    "cross-encoder": (lambda x: reranker(x, activation_fn=torch.nn.Tanh()), PAIR, 40, {}),
    "choices": (lambda _: multiple_choice(), (TEXT, "hot", "rain"), 60, {}),
    "masked word": (lambda _: masked_word(), f"{TEXT} [MASK]", 30, {}),
    "prefix tree": (lambda _: causal(), TEXT, 30, OUTPUT),
    "one rival": (lambda _: causal(), TEXT, 30, OUTPUT | {"versus": whyso.Output(" so bad")}),
    "teacher forcing": (lambda _: with_head(hf.AutoModelForSeq2SeqLM, "bart"), TEXT, 30, OUTPUT),
    "generation": (lambda _: whyso.model(causal(), max_tokens=2), TEXT, 30, {}),
    "prompted": (
        lambda _: whyso.model(causal(), template="{text} It is", labels=["bad", "good"]),
        TEXT,
        30,
        {},
    ),
    "images": (lambda _: images(), PIXELS, 2, {"unit": "superpixel:6"}),
}


@pytest.mark.parametrize("path", PATHS)
def test_an_explanation_is_the_same_in_less_memory(path, tmp_path):
    make, item, most, arguments = PATHS[path]
    torch.manual_seed(0)
    model = whyso.model(make(tmp_path))
    assert_shrinks(model.source, most, lambda: scores_of(model, item, **arguments))


def test_gradients_are_the_same_in_less_memory():
    model = whyso.model(deep("bert"))

    def run():
        gradients = model.embedding_gradients(
            Document.of(TEXT), GradientTarget(0, None, "log-odds")
        )
        gradients.set_baseline("pad", np.ones(len(gradients.tokens), dtype=bool))
        return [gradients.along_path(np.linspace(x / 9, 1, 16))[1] for x in range(5)]

    assert_shrinks(model.source, 30, run)


def test_head_ablation_is_the_same_in_less_memory():
    pair = deep("bert")
    assert_shrinks(
        pair[0], 12, lambda: whyso.read_attention(pair, TEXT, ablate=True).ablation.drops
    )


def test_attention_that_does_not_fit_is_not_blamed_on_the_model():
    pair = deep("bert")
    with short_of_memory(pair[0], 8), pytest.raises(whyso.ModelError, match=WAY_OUT):
        whyso.read_attention(pair, TEXT)


def test_imposed_attention_is_the_same_in_less_memory(monkeypatch):
    monkeypatch.setattr("whyso.models.torch.pooling._STEPS", 3)
    model = whyso.model(deep("bert"))

    def run():
        pooling = model.pooling(Document.of(TEXT))
        decoded = pooling.decode(np.repeat(pooling.weights[None], 9, axis=0))
        adversaries = pooling.adversaries(1.0, np.random.default_rng(0))
        return np.concatenate([x.ravel() for x in (decoded, adversaries, pooling.leave_one_out())])

    assert_shrinks(model.source, 14, run)


def test_a_long_text_is_explained_where_its_gradients_do_not_fit():
    network, _ = pair = tiny("bert")
    refused = []

    def refuse_gradients(*_):
        if torch.is_grad_enabled():
            refused.append(True)
            raise torch.OutOfMemoryError

    with network.bert.embeddings.register_forward_pre_hook(refuse_gradients):
        why = whyso.explain(pair, f"{TEXT} . " * 5)
    assert len(refused) > 1  # One is the search for work to skip.
    assert why.weights.any()


def test_hidden_states_are_the_same_in_less_memory():
    pair, texts = deep("bert"), [(f"{x} soup", [(0, 1), (2, 6)]) for x in "abcdefghijklmnop"]

    def run():
        pooled = dict(HiddenStates.of(pair, None).pooled(texts, [2], per_word=True))
        return [pooled[at] for at in range(len(texts))]

    assert_shrinks(pair[0], 16, run)


def test_fills_and_embeddings_are_the_same_in_less_memory(tmp_path):
    name, pair = str(saved(tmp_path, *masked_word())), deep("bert")

    network = filler._load_model(name).network
    assert_shrinks(network, 30, lambda: scores_of(pair, TEXT, removal=f"fill:{name}"))
    encoder = auxiliary._load_encoder(name, hf.AutoModel, "a text encoder")
    assert_shrinks(encoder.network, 30, lambda: auxiliary.embed(name, [TEXT] * 9))


def test_a_plain_module_is_the_same_in_less_memory_and_a_failed_batch_is_freed():
    held = []

    class Bag(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.table = torch.nn.Embedding(100, 1)

        def forward(self, texts):
            assert not any(each() is not None for each in held)
            lengths = torch.tensor([len(text) for text in texts])
            held.append(weakref.ref(lengths))
            return self.table(lengths) * 10

    module = Bag()
    gc.disable()
    try:
        assert_shrinks(module, 3, lambda: scores_of(module, TEXT))
    finally:
        gc.enable()


def test_the_processors_own_failure_is_recognised_and_no_other():
    with pytest.raises(RuntimeError) as real:
        torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(RuntimeError) as other:
        torch.ones(2) @ torch.ones(3)
    assert is_out_of_memory(real.value)
    assert not is_out_of_memory(other.value)


@given(st.lists(st.integers(1, 9), max_size=40), st.integers(1, 60))
def test_a_limit_runs_each_item_once_in_order_unless_one_alone_is_too_large(sizes, most):
    def call(part):
        if sum(part) > most:
            raise MemoryError
        return sum(part)

    parts = BatchLimit().run(sizes, call, int)
    if max(sizes, default=0) > most:
        with pytest.raises(OutOfMemory):
            list(parts)
    else:
        assert [size for part, _ in parts for size in part] == sizes
