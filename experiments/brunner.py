"""Figure 1 of Brunner et al. 2020: raw against effective attention in BERT."""

import numpy as np
from matplotlib import pyplot
from transformers import AutoTokenizer

import whyso
from benchmarks.common import BERT, rows
from experiments.common import EFFECTIVE, RAW, save_figure, truncate

LENGTHS = (32, 64, 96, 128, 192, 256, 384, 512)
TEXTS = 8
TYPES = {
    "[CLS]": lambda piece: piece == "[CLS]",
    "[SEP]": lambda piece: piece == "[SEP]",
    ". and ,": lambda piece: piece in (".", ","),
    "other": lambda piece: piece not in ("[CLS]", "[SEP]", ".", ","),
}


def correlations(attention):
    """Return Pearson's correlation between each head's raw and effective matrices."""
    pairs = zip(*(attention[k].weights.reshape(144, -1) for k in ("raw", "effective")), strict=True)
    return [np.corrcoef(raw, effective)[0, 1] for raw, effective in pairs]


def by_type(attention):
    """Return the mean share of a row that goes to each type: (kinds, types, layers, heads)."""
    members = np.array([[is_it(t.piece) for t in attention.tokens] for is_it in TYPES.values()])
    columns = [attention[kind].weights.mean(axis=2) for kind in ("raw", "effective")]
    return np.einsum("klhn,tn->ktlh", columns, members)


def draw(curve, shares):
    """Return the figure."""
    figure, axes = pyplot.subplots(1, 3, figsize=(11, 3.4))
    axes[0].fill_between(
        LENGTHS, *np.quantile(curve, [0.1, 0.9], axis=1), color=EFFECTIVE, alpha=0.2
    )
    axes[0].plot(LENGTHS, curve.mean(axis=1), "o-", color=EFFECTIVE)
    axes[0].set(
        title="(a) Raw against effective", xlabel="tokens", ylabel="Pearson's r", ylim=(0, 1.03)
    )
    for panel, title, kind in zip(axes[1:], ("(b) Raw", "(c) Effective"), shares, strict=True):
        colours = ("#8957e5", RAW, "#10a38c", "#8b949e")
        for name, heads, colour, marker in zip(TYPES, kind, colours, "^osd", strict=True):
            panel.scatter(np.arange(12).repeat(12), heads.ravel(), 5, colour, alpha=0.4)
            panel.plot(heads.mean(axis=1), color=colour, marker=marker, markersize=4, label=name)
        panel.set(title=title, xlabel="layer", ylabel="weight per row", ylim=(-0.1, 1.05))
        panel.set_xticks(range(0, 12, 2))
    figure.legend(*axes[2].get_legend_handles_labels(), fontsize=9, loc="outside right center")
    return figure


def main():
    """Run the experiment, print its figures, and save its plot."""
    tokenizer = AutoTokenizer.from_pretrained(BERT)
    texts = [row["text"] for row in rows("movie_rationales/dev") if len(row["text"].split()) > 512]
    curve, shares = [], []
    for length in LENGTHS:
        curve.append([])
        for text in texts[:TEXTS]:
            attention = whyso.read_attention(BERT, truncate(tokenizer, text, length), "effective")
            curve[-1] += correlations(attention)
            if length == 128:
                shares.append(by_type(attention))
        print(f"{length} tokens: r = {np.mean(curve[-1]):.2f}", flush=True)
    shares = np.mean(shares, axis=0)
    for name, raw, effective in zip(TYPES, *shares.mean(axis=3), strict=True):
        peak = raw.argmax()
        print(f"{name}, layer {peak}: raw {raw[peak]:.2f}, effective {effective[peak]:.2f}")
    save_figure("brunner", lambda: draw(np.array(curve), shares))


if __name__ == "__main__":
    main()
