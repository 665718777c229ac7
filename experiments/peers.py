"""Weights from lime, shap and captum on DistilBERT, each at its defaults. They are kept on disk."""

import hashlib
import json
import time
from importlib.metadata import version

import numpy as np

from benchmarks.common import ROOT, batched_predict, distilbert
from benchmarks.peers import Predict, hurried, lime_weights, shap_weights

_VERSIONS = "-".join(map(version, ("lime", "shap", "captum")))
CACHE = ROOT / ".cache" / f"peers-{_VERSIONS}"


def by_lime(text, label, samples=5_000):
    """Return the lime package's weights for a text, and its number of model calls."""
    predict = Predict()
    with hurried():
        return lime_weights(text, label, predict, samples), len(predict.known)


def by_shap(text, label):
    """Return shap's weights for a text, and its number of model calls."""
    predict = Predict()
    with hurried():
        return shap_weights(text, label, predict), len(predict.known)


def by_captum(text, label, steps=50):
    """Return captum's integrated gradients as (start, end, weight), and its number of steps."""
    import torch
    from captum.attr import LayerIntegratedGradients

    network, tokenizer = distilbert()
    encoded = tokenizer(text, return_offsets_mapping=True)
    ids = torch.tensor([encoded["input_ids"]])
    baseline = ids.clone()
    baseline[0, 1:-1] = tokenizer.pad_token_id
    method = LayerIntegratedGradients(lambda x: network(x).logits, network.get_input_embeddings())
    weights = method.attribute(ids, baseline, target=label, n_steps=steps).sum(dim=-1)[0].tolist()
    return [[*span, w] for span, w in zip(encoded["offset_mapping"], weights, strict=True)][
        1:-1
    ], steps


def cached_weights(peer, texts, **options):
    """Return one tool's weights for each text, and its mean calls and seconds. All are cached."""
    CACHE.mkdir(parents=True, exist_ok=True)
    found = []
    for text in texts:
        path = (
            CACHE
            / f"{hashlib.sha256(f'{peer.__name__}{options}{text}'.encode()).hexdigest()[:20]}.json"
        )
        if not path.exists():
            label = int(batched_predict([text]).argmax())
            started = time.perf_counter()
            path.write_text(
                json.dumps([*peer(text, label, **options), time.perf_counter() - started])
            )
        found.append(json.loads(path.read_text()))
    weights, calls, seconds = zip(*found, strict=True)
    return list(weights), np.mean(calls), np.mean(seconds)
