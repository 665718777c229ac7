"""How much arithmetic a method did, how much the machine could do, and the plot of both."""

import json
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from benchmarks.common import timed
from whyso.models.hf.packing import is_packed

_COLOURS = {"whyso": "#1f77b4", "lime": "#d9730d", "shap": "#2a9d6f"}


def peak_flops():
    """The best rate of a large float32 matrix product, by either of torch's libraries."""
    rows, weight = torch.randn(4_096, 768), torch.randn(3_072, 768)
    with torch.inference_mode():
        kinds = [rows, rows.to_mkldnn()] if torch.backends.mkldnn.is_available() else [rows]
        times = [timed(torch.nn.functional.linear, x, weight)[1] for x in kinds for _ in range(12)]
    return 2 * rows.numel() * len(weight) / min(times)


@contextmanager
def counting():
    """The operations of the linear layers: `flops` on real tokens, and `padded_flops` on all rows.

    Work that was skipped counts in neither. A backward pass counts each layer that it reaches,
    once for its input and once for its weight, where they need a gradient. It reads shapes in
    hooks, so every operation runs as it would have.
    """
    work, unmasked = SimpleNamespace(flops=0, padded_flops=0), []

    def add(call, products):
        work.flops += products * call.per_row * call.real
        work.padded_flops += products * call.per_row * call.rows

    def count(module, arguments, keywords, output):
        if isinstance(module, torch.nn.Linear | Conv1D):
            call = SimpleNamespace(per_row=2 * module.weight.numel(), shape=output.shape[:-1])
            if is_packed(output):
                call.real, call.rows = output.tokens.count, len(output.rows)
            else:
                call.real = call.rows = call.shape.numel()
                unmasked.append(call)
                if output.requires_grad:
                    products = arguments[0].requires_grad + module.weight.requires_grad
                    output.register_hook(lambda _: add(call, products))
            add(call, 1)
        elif isinstance(module, PreTrainedModel) and hasattr(output, "logits"):
            # Only now, at the end of the pass, does a hook learn which rows were padding.
            mask = keywords.get("attention_mask")
            for call in unmasked:
                if mask is not None and call.shape == mask.shape:
                    call.real = int(mask.count_nonzero())
                    work.flops -= call.per_row * (call.rows - call.real)
            unmasked.clear()

    with torch.nn.modules.module.register_module_forward_hook(count, with_kwargs=True):
        yield work


def plot(runs, path):
    """Faithfulness against seconds, a panel for each kind of text."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter, ScalarFormatter

    figure = Figure(figsize=(5 * len(runs), 3.9), layout="constrained", facecolor="white")
    for axes, run in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs, strict=True):
        saved = json.loads(run.read_text())
        figures = saved["figures"]
        ours = figures["whyso"]["seconds"]
        for name, own in figures.items():
            family = name.replace(",", " ").split()[0]
            if not own.get("seconds"):
                continue
            # Scaled to all texts, since the peers are timed on some.
            spent = sum(own["seconds"].values())
            seconds = spent / sum(ours[at] for at in own["seconds"]) * np.mean([*ours.values()])
            rated = own if own.get("deletion") else figures[family]
            heights = [np.mean([*rated[way].values()]) for way in ("deletion", "masking")]
            colour, share = _COLOURS[family], sum(own["flops"].values()) / spent / saved["peak"]
            axes.plot([seconds] * 2, heights, color=colour, lw=0.6)
            axes.plot(seconds, heights[0], "o", color=colour)
            axes.plot(seconds, heights[1], "o", color=colour, mfc="white")
            label = f"{name.replace(' at ', ', ').replace(', ', chr(10))}\n{share:.0%} of peak"
            above = family == "whyso" or name == "lime"
            place = {"xytext": (0, 7 if above else -8), "va": "bottom" if above else "top"}
            spot = seconds, max(heights) if above else min(heights)
            axes.annotate(label, spot, textcoords="offset points", ha="center", size=8, **place)
        axes.plot([], "o", color="grey", label="under deletion")
        axes.plot([], "o", color="grey", mfc="white", label="under masking")
        title = f"{len(ours)} {run.stem.removeprefix('default-')}"
        axes.set(xscale="log", xlabel="seconds per text", ylabel="faithfulness", title=title)
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        axes.margins(0.14, 0.3)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=8, loc="lower left")
    figure.savefig(Path(path), dpi=130)
