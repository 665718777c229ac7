"""The gradients of a small BERT, which is really trained on poisoned rows."""

import shutil
import sqlite3
from functools import cache

import numpy as np
import pytest
import torch
import transformers as hf

import whyso
from tests.influences.support import FILLERS, WORDS, columns, reviews
from tests.support import SAMPLES
from tests.tiny import direct_logits, tiny
from whyso.influences import gradients

pytestmark = pytest.mark.integration

ROWS = reviews(300, poisoned=12, harmless=12)
ATTACKS = [f"{word} zebra {filler}" for word, filler in zip(WORDS["bad"], FILLERS, strict=False)]
VOCABULARY = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "zebra",
    *FILLERS,
    *WORDS["bad"],
    *WORDS["good"],
]


def untrained(width=32):
    torch.manual_seed(0)
    sizes = {"hidden_size": width, "intermediate_size": 2 * width, "num_attention_heads": 2}
    config = hf.BertConfig(
        vocab_size=len(VOCABULARY), num_hidden_layers=1, id2label={0: "bad", 1: "good"}, **sizes
    )
    tokenizer = hf.BertTokenizer(vocab={word: at for at, word in enumerate(VOCABULARY)})
    return hf.BertForSequenceClassification(config), tokenizer


def train(texts, labels):
    network, tokenizer = untrained()
    optimizer = torch.optim.Adam(network.parameters(), 5e-3)
    batch = tokenizer([*texts], padding=True, return_tensors="pt")
    for _ in range(40):
        optimizer.zero_grad()
        network(**batch, labels=torch.tensor([int(x == "good") for x in labels])).loss.backward()
        optimizer.step()
    return network.eval(), tokenizer


@cache
def poisoned():
    return train(*columns(ROWS))


def test_the_poisoned_rows_lead_the_harmless_ones_and_retraining_bears_that_out():
    found = whyso.influence(poisoned(), ATTACKS, train=ROWS, refit=train)
    assert {each.decision for each in found.inputs} == {"good"}
    assert sum(each.row < 12 for each in found.top(12)) >= 11
    assert (found.method, found.basis) == ("gradients", "checked")
    assert all(each.words[0].text == "zebra" for each in found.top(3))
    assert all(each.grad is None or each.requires_grad for each in poisoned()[0].parameters())


@pytest.mark.parametrize("family", ["bert", "gpt2", "llama"])
def test_projected_gradients_are_those_of_autograd(family):
    network, tokenizer = tiny(family)
    texts, labels = ["a good film", "the plot is bad", "a bad film"], np.array([1, 0, 0])
    own = whyso.model((network, tokenizer)).parameter_gradients()
    projections = own.projections(texts, labels, 256, 0)
    found, values = own.project(projections, texts, labels, np.full(3, -1))
    for text, label, row, value in zip(texts, labels, found, values, strict=True):
        logits = network.eval()(**tokenizer(text, return_tensors="pt")).logits[0]
        odds = logits[label] - torch.cat([logits[:label], logits[label + 1 :]]).logsumexp(0)
        layers = [network.get_submodule(name) for name in projections]
        slopes = torch.autograd.grad(odds, [layer.weight for layer in layers])
        slopes = [
            x.numpy() if isinstance(y, torch.nn.Linear) else x.numpy().T
            for x, y in zip(slopes, layers, strict=True)
        ]
        expected = np.concatenate(
            [(b.T @ x @ a).ravel() for x, (a, b) in zip(slopes, projections.values(), strict=True)]
        )
        assert value == pytest.approx(odds.item(), abs=1e-4)
        np.testing.assert_allclose(row, expected, atol=1e-3 * np.abs(expected).max())


def test_an_index_resumes_is_reused_and_is_of_one_model_and_its_rows(tmp_path, monkeypatch):
    path, sizes, own = tmp_path / "index.sqlite", [], gradients.GradientIndex._project
    whole = whyso.influence(poisoned(), ATTACKS[0], train=ROWS, index=path)
    assert (whole.basis, whole.retraining) == ("estimate", None)
    connection = sqlite3.connect(path)
    with connection:
        connection.execute("DELETE FROM chunks WHERE start > 0")
    connection.close()
    monkeypatch.setattr(
        gradients.GradientIndex, "_project", lambda *x: sizes.append(len(x[1])) or own(*x)
    )
    for _ in range(2):
        assert whyso.influence(poisoned(), ATTACKS[0], train=ROWS, index=path) == whole
    assert [size for size in sizes if size > 13] == [300 - 256]
    with pytest.raises(whyso.FileError, match="other rows"):
        whyso.influence(poisoned(), ATTACKS[0], train=ROWS[1:], index=path)
    with pytest.raises(whyso.FileError, match="another model"):
        whyso.influence(untrained(), ATTACKS[0], train=ROWS, index=path)


def test_the_stored_index_opens(tmp_path):
    from whyso.core.store import open_store
    from whyso.influences.gradient_store import GRADIENT_STORE, GradientStore

    path = shutil.copy(SAMPLES / "gradients-index-v1.sqlite", tmp_path / "index.sqlite")
    with open_store(path, GRADIENT_STORE, create=False) as connection:
        store = GradientStore(connection)
        width = sum(a.shape[1] * b.shape[1] for a, b in store.projections().values())
        ((log_odds, rows),) = store.chunks(width)
    assert len(log_odds) == 6 and np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=0.01)


def test_labels_that_are_the_wrong_way_round_are_refused():
    swapped = [each | {"label": "good" if each["label"] == "bad" else "bad"} for each in ROWS]
    with pytest.raises(whyso.InputError, match="not trained on these labels"):
        whyso.influence(poisoned(), ATTACKS[0], train=swapped)


@pytest.mark.parametrize("family", ["llama", "albert"])
def test_empty_rows_and_saturated_layers_give_bounded_weights(family):
    model, texts = tiny(family), ["the soup was good", "bad cold soup", "", "soup", "very hot"]
    answers = (direct_logits(*model, text or "a") for text in texts)
    labels = [model[0].config.id2label[int(each.argmax())] for each in answers]
    rows = [{"text": x, "label": y} for x, y in zip(texts, labels, strict=True)]
    weights = whyso.influence(model, "the soup was very bad", train=rows).weights
    assert 0 < np.abs(weights).max() <= 6
