"""Training the BiLSTM, and the variants of it that Wiegreffe and Pinter's tests need."""

from collections import defaultdict
from functools import cache

import numpy as np
import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer

from examples.bilstm import AttentiveLstm

VECTORS = "distilbert/distilbert-base-uncased"


@cache
def _piece_embeddings(width=96):
    table = AutoModel.from_pretrained(VECTORS).get_input_embeddings().weight.detach()
    table = table - table.mean(dim=0)
    reduced = table @ torch.linalg.eigh(table.T @ table)[1][:, -width:]
    return AutoTokenizer.from_pretrained(VECTORS), reduced / reduced.std(dim=0) / 2


def word_vectors(texts):
    """Return the words of some texts, and for each the mean of its pieces' DistilBERT vectors."""
    vocabulary = sorted({word for text in texts for word in text.split()})
    tokenizer, table = _piece_embeddings()
    pieces = tokenizer([*vocabulary, "[UNK]"], add_special_tokens=False)["input_ids"]
    return vocabulary, torch.stack([table[ids or [0]].mean(dim=0) for ids in pieces])


class UniformLstm(AttentiveLstm):
    """The BiLSTM with its attention frozen to uniform weights."""

    def encode(self, embedded):
        states, attention = super().encode(embedded)
        return states, torch.full_like(attention, 1 / attention.shape[1])


class TokenMlp(AttentiveLstm):
    """An MLP that reads each token alone, so that only the attention can bring in context."""

    def __init__(self, vocabulary, vectors, size=48):
        super().__init__(vocabulary, vectors, size)
        self.layer = nn.Linear(vectors.shape[1], 2 * size)

    def encode(self, embedded):
        states = self.layer(self.dropout(embedded)).tanh()
        return states, self.scorer(states)[..., 0].softmax(dim=1)


class Batches:
    """Texts in groups of one length, embedded once."""

    def __init__(self, model, texts, labels, size=32):
        embedded, by_length = [*map(model.embed, texts)], defaultdict(list)
        for row, each in enumerate(embedded):
            by_length[len(each)].append(row)
        groups = [
            rows[at : at + size] for rows in by_length.values() for at in range(0, len(rows), size)
        ]
        self.inputs = [torch.stack([embedded[row] for row in rows]) for rows in groups]
        self.labels = [torch.tensor([labels[row] for row in rows]) for rows in groups]


def run(model, embedded, guide=None):
    """Return the logits and the attention for a batch. `guide` replaces the model's attention."""
    states, attention = model.encode(embedded)
    attention = attention if guide is None else guide
    return model.decode(states, attention), attention


def train(kind, words, batches, epochs, seed=0, guides=None, loss=None):
    """Train a model of the class `kind`, and return it.

    `guides` imposes attention per batch. `loss` takes a batch's number, logits and attention.
    """
    torch.manual_seed(seed)
    model, rng = kind(*words), np.random.default_rng(seed)
    optimiser = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], lr=3e-3)
    steps = epochs * len(batches.inputs)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, steps)
    for _ in range(epochs):
        for at in rng.permutation(len(batches.inputs)):
            logits, attention = run(model, batches.inputs[at], guides and guides[at])
            if loss:
                each = loss(at, logits, attention)
            else:
                each = nn.functional.cross_entropy(logits, batches.labels[at], reduction="none")
            optimiser.zero_grad()
            (each.sum() / 32).backward()
            optimiser.step()
            schedule.step()
    return model.eval()


@torch.no_grad()
def outputs(model, batches, guides=None):
    """Return each batch's probabilities, and each batch's attention."""
    found = [run(model, each, guides and guides[at]) for at, each in enumerate(batches.inputs)]
    return [logits.softmax(dim=1) for logits, _ in found], [attention for _, attention in found]


def accuracy(model, batches, guides=None):
    """Return the share of the texts that the model labels correctly."""
    probabilities = torch.cat(outputs(model, batches, guides)[0])
    return float((probabilities.argmax(dim=1) == torch.cat(batches.labels)).float().mean())
