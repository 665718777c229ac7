"""A plain PyTorch model that whyso can explain, and whose attention it can test.

`whyso.explain` and `whyso.evaluate` need only `forward`, from a list of texts to probabilities.
`whyso.evaluate_attention` also needs the three stages `embed`, `encode` and `decode`.
"""

from collections import defaultdict

import torch
from torch import nn


class AttentiveLstm(nn.Module):
    """`vectors` has a row for each word of `vocabulary`, and a last one for all other words."""

    def __init__(self, vocabulary, vectors, size=48):
        super().__init__()
        self.index = {word: at for at, word in enumerate(vocabulary)}
        self.table = nn.Embedding.from_pretrained(vectors)
        self.dropout = nn.Dropout(0.2)
        self.lstm = nn.LSTM(vectors.shape[1], size, batch_first=True, bidirectional=True)
        self.scorer = nn.Sequential(nn.Linear(2 * size, size), nn.Tanh(), nn.Linear(size, 1))
        self.head = nn.Linear(2 * size, 2)

    def embed(self, text):
        """(tokens, width)"""
        other = len(self.index)
        return self.table(torch.tensor([self.index.get(w, other) for w in text.split()] or [other]))

    def encode(self, embedded):
        """From (batch, tokens, width) to the states, and the attention: (batch, tokens)."""
        states, _ = self.lstm(self.dropout(embedded))
        return states, self.scorer(states)[..., 0].softmax(dim=1)

    def decode(self, states, attention):
        """Logits: (batch, labels)."""
        return self.head(torch.einsum("bt,btw->bw", attention, states))

    def forward(self, texts):
        embedded, alike = [*map(self.embed, texts)], defaultdict(list)
        for row, each in enumerate(embedded):
            alike[len(each)].append(row)
        logits = torch.empty(len(texts), 2)
        for rows in alike.values():
            logits[rows] = self.decode(*self.encode(torch.stack([embedded[row] for row in rows])))
        return logits.double().softmax(dim=1)
