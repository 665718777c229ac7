"""Other ways to weigh a transformer's training rows, each towards the label 1: (texts, rows)."""

import numpy as np
import torch

from benchmarks.fine_tuning import tokenizer


def tracin(checkpoints, data, texts):
    """The products of a text's gradient with each row's, over all weights and all checkpoints."""
    scores = np.zeros((len(texts), len(data)))
    # No other word's embedding has a gradient for these texts.
    words = sorted({each for ids in tokenizer()(texts).input_ids for each in ids})
    for network, rate in checkpoints:
        table = network.get_input_embeddings().weight

        def gradient(text, value_of, network=network, table=table):
            logits = network(**tokenizer()(text, return_tensors="pt")).logits[0]
            parameters = [*network.parameters()]
            pairs = zip(parameters, torch.autograd.grad(value_of(logits), parameters), strict=True)
            return torch.cat([(x[words] if own is table else x).ravel() for own, x in pairs])

        asked = torch.stack([gradient(text, lambda x: x[1] - x[0]) for text in texts])
        for start in range(0, len(data), 50):
            own = [
                gradient(row["text"], lambda x, row=row: x.log_softmax(0)[row["label"]])
                for row in data[start : start + 50]
            ]
            scores[:, start : start + 50] += rate * (asked @ torch.stack(own).T).numpy()
    return scores


def nearest(checkpoints, data, texts):
    """The cosine of the mean last states, signed by each row's label."""

    def embed(own):
        batch = tokenizer()(own, padding=True, return_tensors="pt")
        with torch.no_grad():
            states = checkpoints[-1][0].base_model(**batch).last_hidden_state
        return torch.nn.functional.normalize((states * batch.attention_mask[..., None]).sum(dim=1))

    signs = np.array([2 * row["label"] - 1 for row in data])
    return (embed(texts) @ embed([row["text"] for row in data]).T).numpy() * signs
