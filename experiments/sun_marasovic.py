"""Sun and Marasović 2021: what raw and effective attention favour in a fine-tuned model."""

import gzip

import numpy as np
from matplotlib import pyplot
from transformers import AutoModel, AutoTokenizer

import whyso
from benchmarks.common import DATA, SST2, rows
from experiments.common import EFFECTIVE, RAW, save_figure, truncate

PRETRAINED = "distilbert/distilbert-base-uncased"
KINDS = ("raw", "effective")
CLASSES = ("NOUN", "PRON", "VERB", "PUNCT", "[SEP]", "[CLS]")
LENGTH, TEXTS = 128, 60


def documents():
    """Yield each document of the treebank as a text, with the part of speech at each offset."""
    with gzip.open(DATA / "ud_ewt" / "dev.conllu.gz", "rt", encoding="utf-8") as file:
        whole = file.read()
    for document in whole.split("# newdoc")[1:]:
        text, tags = "", {}
        for columns in (line.split("\t") for line in document.splitlines()):
            if len(columns) == 10 and columns[0].isdigit():
                tags[len(text)] = columns[3]
                text += f"{columns[1]} "
        yield text, tags


def measure(tuned, pretrained, text, tags):
    """Return the three panels' figures for one text, for raw and effective attention."""
    after, before = (
        whyso.read_attention(model, text, "effective") for model in (tuned, pretrained)
    )
    labels = np.array([t.piece if t.special else tags.get(t.spans[0][0], "") for t in after.tokens])
    largest, special, cosines = [], [], []
    for kind in KINDS:
        weights, earlier = after[kind].weights, before[kind].weights
        row = weights[-1, :, 0]
        largest.append(
            [row[:, labels == c].max(axis=1).mean() if c in labels else np.nan for c in CLASSES]
        )
        special.append(weights[..., [-1, 0]].mean(axis=(1, 2)).T)
        lengths = np.linalg.norm(weights, axis=(2, 3)) * np.linalg.norm(earlier, axis=(2, 3))
        cosines.append(((weights * earlier).sum(axis=(2, 3)) / lengths).mean(axis=1))
    return largest, special, cosines


def draw(largest, special, cosines):
    """Return the figure."""
    figure, axes = pyplot.subplots(1, 3, figsize=(11, 3.8))
    for at, (kind, colour, marker) in enumerate(zip(KINDS, (RAW, EFFECTIVE), "os", strict=True)):
        axes[0].bar(np.arange(6) + 0.4 * at - 0.2, largest[at], 0.4, color=colour, label=kind)
        for name, style, means in zip(CLASSES[4:], ("-", ":"), special[at], strict=True):
            axes[1].plot(means, style, marker=marker, color=colour, label=f"{kind}, {name}")
        axes[2].plot(cosines[at], marker=marker, color=colour, label=kind)
    axes[0].set_xticks(range(6), CLASSES, fontsize=8)
    axes[0].set(title="(1) From [CLS], last layer", ylabel="largest weight")
    axes[1].set(title="(2) On special tokens", xlabel="layer", ylabel="mean weight")
    axes[2].set(title="(3) Before and after tuning", xlabel="layer", ylabel="cosine")
    for panel in axes:
        panel.legend(fontsize=8, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.18))
    return figure


def main():
    """Run the experiment, print its figures, and save its plot."""
    tokenizer = AutoTokenizer.from_pretrained(SST2)
    tuned, pretrained = (
        (AutoModel.from_pretrained(name), tokenizer) for name in (SST2, PRETRAINED)
    )
    short = [
        whyso.read_attention(tuned, row["text"], "effective") for row in rows("sst2/dev")[:100]
    ]
    same = sum(not each.ineffective.any() for each in short)
    print(f"SST-2 sentences on which the two are equal: {same} of {len(short)}")
    long = [(text, tags) for text, tags in documents() if len(tags) >= LENGTH][:TEXTS]
    found = [
        measure(tuned, pretrained, truncate(tokenizer, text, LENGTH), tags) for text, tags in long
    ]
    largest, special, cosines = (np.nanmean(each, axis=0) for each in zip(*found, strict=True))
    print(f"{len(long)} documents of {LENGTH} tokens")
    for at, kind in enumerate(KINDS):
        print(kind, *(f"{c} {w:.3f}" for c, w in zip(CLASSES, largest[at], strict=True)), sep=", ")
        print("  on [SEP] by layer:", special[at, 0].round(3), " cosine:", cosines[at].round(2))
    save_figure("sun-marasovic", lambda: draw(largest, special, cosines))


if __name__ == "__main__":
    main()
