"""Threads that share a model get what one thread gets, and leave it as it was."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
import transformers
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyso
from tests.glassbox.boxes import box
from tests.support import SENTIMENT
from tests.tiny import tiny
from whyso.models.hf.states import HiddenStates

pytestmark = pytest.mark.integration

TEXTS = ("a great film", "a dull and unwatchable film , great")
WORDS = sorted({*" ".join(TEXTS).split()})


class Door:
    """Called within a model: it lets other threads run, and notes any that comes in meanwhile."""

    def __init__(self):
        self.crowded, self._inside = False, threading.Lock()

    def __call__(self, *_):
        if not self._inside.acquire(blocking=False):
            self.crowded = True
            return
        time.sleep(0.002)
        self._inside.release()


def network(door, head="SequenceClassification", family="bert"):
    """In training mode, so dropout would show a thread that ended another's rest."""
    model, tokenizer = tiny(family)
    model = getattr(transformers, f"AutoModelFor{head}").from_config(model.config)
    model.get_input_embeddings().register_forward_pre_hook(door)
    return model, tokenizer


def function(door):
    return lambda texts: door() or SENTIMENT(texts)


def scikit_learn(door):
    class Watched(LogisticRegression):
        def predict_proba(self, rows):
            return door() or super().predict_proba(rows)

    return make_pipeline(TfidfVectorizer(), Watched()).fit(TEXTS, [0, 1])


def own_pipeline(door):
    class Own(transformers.TextClassificationPipeline):
        pass

    model, tokenizer = network(door)
    return Own(model=model.eval(), tokenizer=tokenizer, device="cpu")


def module(door):
    class Dropping(torch.nn.Dropout):
        def forward(self, texts):
            return door() or super().forward(torch.tensor(SENTIMENT(texts)))

    return Dropping()


def explain(method="lime", **options):
    return partial(whyso.explain, method=method, budget=60, **options)


def fill(model, text):
    return explain("occlusion", removal="fill:filler")(model, text)


def attention(model, text):
    return whyso.read_attention(model, text, "alti").weights.tolist()


def states(model, text):
    ((_, (rows,)),) = HiddenStates.of(model, None).pooled([(text, [(0, 1)])], [1], per_word=True)
    return rows.tolist()


@pytest.fixture(scope="module")
def filler(tmp_path_factory):
    """A folder that holds a masked language model, named "filler"."""
    folder = tmp_path_factory.mktemp("threads") / "filler"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "!", *WORDS]
    config = tiny("bert", vocab_size=len(pieces))[0].config
    transformers.BertForMaskedLM(config).save_pretrained(folder)
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder.parent


LIME, GRADIENTS = explain(), explain(whyso.IntegratedGradients(steps=3))
WRITING, TAGGING = explain(target=whyso.Output(" it is")), explain(target=whyso.Span(0, 1))
CASES = {
    "function": (function, LIME, explain("shapley")),
    "scikit-learn": (scikit_learn, LIME, explain("counterfactual")),
    "glass box": (lambda door: box("tree"), explain("exact"), LIME),
    "torch module": (module, LIME, explain("occlusion")),
    "classifier": (network, LIME, LIME),
    "gradients": (network, GRADIENTS, LIME),
    "attention": (network, explain("alti"), LIME),
    "attention and gradients": (network, attention, GRADIENTS),
    "hidden states": (network, states, LIME),
    "fill": (network, fill, fill),
    "own pipeline": (own_pipeline, explain("occlusion"), explain("occlusion")),
    "writer": (partial(network, head="CausalLM", family="gpt2"), WRITING, WRITING),
    "tagger": (partial(network, head="TokenClassification"), TAGGING, TAGGING),
}


@pytest.mark.parametrize("case", CASES)
def test_threads_get_what_one_thread_gets(case, filler, monkeypatch):
    monkeypatch.chdir(filler)
    (make, *jobs), door = CASES[case], Door()
    source, verbosity = make(door), transformers.logging.get_verbosity()
    together = threading.Barrier(len(jobs))

    def run(model, job, text):
        together.wait(10)
        return job(model, text)

    # The threads go first, so that they also race for whatever is set up only once.
    with ThreadPoolExecutor(len(jobs)) as pool:
        raw = [*pool.map(partial(run, source), jobs, TEXTS)]
        shared = [*pool.map(partial(run, whyso.model(source)), jobs, TEXTS)]
    alone = [job(source, text) for job, text in zip(jobs, TEXTS, strict=True)]
    assert not door.crowded
    assert raw == shared == alone
    assert transformers.logging.get_verbosity() == verbosity


def test_what_one_thread_found_out_about_padding_is_not_anothers():
    model, text = whyso.model(tiny("bert")), "a dull and unwatchable film , great as it may seem"

    def explained(meanwhile):
        def closeness(original, edits):
            meanwhile()
            return [1] * len(edits)

        return explain(whyso.Lime(proximity=closeness))(model, text)

    with ThreadPoolExecutor(1) as pool:
        # These edits are all of one length, so they show nothing about padding.
        other = partial(explain("occlusion"), model, " ".join("abcdefghijklmnopq"))
        assert explained(lambda: pool.submit(other).result()) == explained(lambda: None)


def test_threads_with_a_model_each_leave_the_library_as_it_was():
    models = [network(Door()) for _ in TEXTS]
    backend, verbosity = models[0][1].backend_tokenizer, transformers.logging.get_verbosity()
    assert backend is models[1][1].backend_tokenizer
    truncation = backend.truncation
    with ThreadPoolExecutor(2) as pool:
        together = [*pool.map(attention, models * 3, TEXTS * 3)]
    assert together == [*map(attention, models, TEXTS)] * 3
    assert (backend.truncation, transformers.logging.get_verbosity()) == (truncation, verbosity)
