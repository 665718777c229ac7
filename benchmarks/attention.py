"""Attention on BERT-base at 512 tokens, its viewer, and integrated gradients beside captum's."""

import argparse
import multiprocessing
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

import whyso
from benchmarks.common import BERT, distilbert, machine, peak_megabytes, rows, timed
from whyso.attention.result import KINDS


def review():
    return max((row["text"] for row in rows("movie_rationales/dev")), key=len)


def read(kind):
    """Return a plain pass's seconds, a first and a later reading in such passes, and the peak."""
    model, text = (AutoModel.from_pretrained(BERT), AutoTokenizer.from_pretrained(BERT)), review()
    encoded = model[1](text, truncation=True, return_tensors="pt")
    with torch.no_grad():
        model[0](**encoded)
        forward = np.median([timed(model[0], **encoded)[1] for _ in range(3)])
    count, loaded = 4 if kind == "effective" else 2, whyso.model(model)
    first, *later = (timed(whyso.read_attention, loaded, text, kind)[1] for _ in range(count))
    return forward, first / forward, np.median(later) / forward, peak_megabytes()


def kinds():
    print("| kind | forward passes | on first use | peak memory |\n|---|---|---|---|")
    for kind in KINDS:
        # In a process of its own, so that the peak is this kind's.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            forward, first, later, peak = pool.apply(read, [kind])
        print(
            f"| {kind} | {later:.1f} of {forward:.2f} s | {first:.1f} | {peak:,.0f} MB |",
            flush=True,
        )


def viewer():
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder) / "viewer.html"
        whyso.read_attention(BERT, review(), "all").save(path)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def use():
            page.goto(path.as_uri())
            page.locator(".keys span").nth(5).click()
            page.wait_for_selector(".keys span:nth-child(6)[aria-selected=true]")

        usable = timed(use)[1]
        drawn = usable + timed(page.wait_for_selector, "#grid[aria-busy=false]")[1]
        print(f"\nViewer, all kinds: {path.stat().st_size / 1e6:.1f} MB.")
        print(
            f"A token was clicked after {usable:.1f} s, and all heads drawn after {drawn:.1f} s.\n"
            f"It says: {page.inner_text('#summarised')}"
        )
        print(f"Peak while reading and saving: {peak_megabytes():,.0f} MB")


def gradients():
    from captum.attr import LayerIntegratedGradients

    network, tokenizer = model = distilbert()
    peer = LayerIntegratedGradients(
        lambda ids: network(ids).logits @ torch.tensor([-1.0, 1.0]), network.get_input_embeddings()
    )
    print(
        "\n| tokens | steps | captum | whyso | with its checks | largest difference |\n"
        + "|---" * 6
        + "|"
    )
    sentences = [row["text"] for row in rows("sst2/dev")[:12]]
    for texts, steps in ((sentences[:1], 2), (sentences, 50), ([review()], 20)):
        found = []
        for text in texts:
            made = tokenizer(text, truncation=True, return_offsets_mapping=True)
            ids, spans = torch.tensor([made["input_ids"]]), made["offset_mapping"][1:-1]
            baseline = ids.clone()
            baseline[0, 1:-1] = tokenizer.mask_token_id
            # As whyso does, it works in batches and measures the completeness gap.
            alike = {"internal_batch_size": max(1, 512 // ids.shape[1]), "n_steps": steps}
            alike["return_convergence_delta"] = True
            (theirs, _), seconds = timed(peer.attribute, ids, baseline, **alike)
            options = {
                "method": whyso.IntegratedGradients(steps=steps),
                "target": "POSITIVE",
                "unit": spans,
            }
            why, bare = timed(whyso.explain, model, text, budget=steps + 2, **options)
            checked = timed(whyso.explain, model, text, **options)[1]
            gap = np.abs(why.weights - theirs.sum(dim=2)[0, 1:-1].detach().numpy()).max()
            found.append((ids.shape[1], seconds, bare, checked, gap))
        tokens, seconds, bare, checked, _ = np.mean(found, axis=0)
        if steps > 2:  # The first round only warms both up.
            times = " | ".join(f"{each:.2f} s" for each in (seconds, bare, checked))
            print(
                f"| {tokens:.0f} | {steps} | {times} | {np.max(found, axis=0)[4]:.0e} |", flush=True
            )


def main():
    parts = {each.__name__: each for each in (kinds, viewer, gradients)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    print(f"{machine()}\n")
    for name in [only] if only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
