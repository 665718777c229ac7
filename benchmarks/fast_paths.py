"""What each fast path of the transformers models gains: processor time without it and with it."""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import compress
from time import process_time
from unittest.mock import patch

import numpy as np

import whyso
from benchmarks.common import distilbert, machine, rows
from whyso.core.document import Document
from whyso.models.hf import kernels, teacher_forcing
from whyso.models.hf.internals.last_attention import LastLayerAttention
from whyso.models.hf.windows import WindowCache
from whyso.units.segment import Segmenter

GPT2 = "distilbert/distilgpt2"


def words(count):
    return " ".join(row["text"] for row in rows("sst2/dev")[:40]).split()[:count]


def edits(length, count):
    """Random deletions from a text of so many words, as LIME makes them."""
    rng, text = np.random.default_rng(0), words(length)
    masks = rng.random((count, length)) < rng.uniform(0.3, 1, (count, 1))
    return [" ".join(compress(text, mask)) for mask in masks]


def without(switch, work):
    """The same work, with a fast path switched off by a patch."""

    def slower():
        with switch:
            work()

    return slower


def classifier_paths():
    model = whyso.model(distilbert()).new_session()
    half = model.low_precision_copy()
    model.score(edits(20, 16))
    paths = model._fast_forward._verified
    unpruned = replace(paths.pruning, weights={})

    def taking(other):
        return patch.object(model._fast_forward, "_verified", other)

    switches = {
        "last-layer pruning": taking(replace(paths, pruning=unpruned)),
        "packed batches": taking(replace(paths, pad_id=None)),
    }
    if kernels.onednn_is_faster():
        switches["oneDNN"] = patch.object(kernels, "onednn_is_faster", lambda: False)
        switches["oneDNN without copies"] = patch.object(
            kernels, "_dense_onednn_linear", lambda: None
        )
    for name, texts in (("20 words", edits(20, 96)), ("160 words", edits(160, 16))):
        work = partial(model.score, texts)
        for path, switch in switches.items():
            yield path, name, without(switch, work), work
        if half:
            yield "16-bit linear layers", name, work, partial(half.score, texts)


def window_paths():
    model = whyso.model(distilbert(), windows=True)
    document = Document.of(" ".join(words(600)))
    segments = Segmenter(document, coverage=model.coverage(document)).cut("word")
    texts = segments.build(~np.eye(len(segments.features), dtype=bool)[::150])

    def work():
        session = model.new_session()
        for text in texts:
            session.score([text])

    switch = patch.object(WindowCache, "get", lambda *_: None)
    yield "cached windows", f"{len(texts)} deletions from 600 words", without(switch, work), work


def pooling_paths():
    model, document = whyso.model(distilbert()), Document.of(" ".join(words(20)))
    fast = model.pooling(document)
    with patch.object(LastLayerAttention, "_find_last_block", lambda _: None):
        slow = model.pooling(document)
    maps = np.array([fast.weights] * 32)
    yield (
        "last block alone",
        "32 attention maps",
        partial(slow.decode, maps),
        partial(fast.decode, maps),
    )


def generation_paths():
    model, text = whyso.model(GPT2, device="cpu"), words(160)
    fields = {"instruction": " ".join(text[:150]), "question": " ".join(text[150:])}
    explain = partial(whyso.explain, model, target=whyso.Output(" It is good."))
    work = partial(explain, fields, fixed="instruction", method="occlusion", budget=11)
    plain = patch.object(teacher_forcing.TeacherForcing, "_sharing", (None, False))
    yield "cached prefix", "150 fixed words of 160", without(plain, work), work
    # With no head to hook, the logits are computed at every position.
    no_head = patch.object(model.source, "get_output_embeddings", lambda: None)
    yield "logits for the output only", "the same", without(no_head, work), work
    if kernels.onednn_is_faster():
        # Only this operator takes GPT-2's transposed weights.
        copying = patch.object(kernels, "_dense_onednn_linear", lambda: None)
        yield "oneDNN without copies", "the same", without(copying, work), work

    work = partial(explain, " ".join(text[:7]), target=whyso.Output(" good"))
    yield "packed edits", "all subsets of 7 words", without(plain, work), work
    sentences = " ".join(row["text"] for row in rows("sst2/dev")[:10])
    work = partial(explain, sentences, unit="sentence", method="occlusion")
    switch = patch.object(teacher_forcing, "_MAX_KEPT", 0)
    yield "kept edits", "leave-one-out of 10 sentences", without(switch, work), work
    switch = patch.object(teacher_forcing, "BlockAttention", lambda *_: nullcontext())
    yield "attention by blocks", "the same", without(switch, work), work


def seconds(work):
    started = process_time()
    work()
    return process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    repeats = parser.parse_args().repeats
    print(f"{machine()}\n\n| path | input | without | with | gain |\n|---|---|---|---|---|")
    for paths in (classifier_paths, window_paths, pooling_paths, generation_paths):
        for name, given, slow, fast in paths():
            fast()  # It verifies the paths, and fills the libraries' caches.
            # In turns, so that other work on the machine weighs on both alike.
            times = np.array([(seconds(slow), seconds(fast)) for _ in range(repeats)])
            off, on = np.median(times, axis=0)
            gain = np.median(times[:, 0] / times[:, 1])
            print(f"| {name} | {given} | {off:.2f} s | {on:.2f} s | {gain:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
