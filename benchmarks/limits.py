"""Each stated limit at its edge and just past it, and the usual work at ten times its size.

Every case has a process of its own, under a cap on memory and time. It must work, or be refused.
"""

import argparse
import multiprocessing
import resource
import tempfile
from pathlib import Path

import numpy as np

import whyso
from benchmarks.common import machine, peak_megabytes, rows, timed

BYTES, SECONDS = 4_000_000_000, 180


def counter(texts):
    return [text.count("w1") - len(text) / 1e4 for text in texts]


def judge(texts):
    chance = 1 / (1 + np.exp(-np.array([4.0 * ("w1 " in text) - 2 for text in texts])))
    return np.column_stack([1 - chance, chance])


def words(count):
    return " ".join(f"w{at}" for at in range(count))


def shown(result, *suffixes):
    with tempfile.TemporaryDirectory() as folder:
        for suffix in suffixes or ("html", "txt", "json"):
            result.save(Path(folder, f"result.{suffix}"))


def explain(text, model=counter, **options):
    shown(whyso.explain(model, text, **options))


def prose(characters):
    text = "\n\n".join(row["text"] for row in rows("reviews/dvd"))
    return text[:characters]


def attention(tokens, *suffixes, layers=1):
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    sizes = {"hidden_size": 16, "num_attention_heads": 1, "intermediate_size": 16}
    config = AutoConfig.for_model(
        "llama", vocab_size=50_257, num_hidden_layers=layers, max_position_embeddings=8_192, **sizes
    )
    pair = (
        AutoModel.from_config(config),
        AutoTokenizer.from_pretrained("openai-community/gpt2", model_max_length=8_192),
    )
    shown(whyso.read_attention(pair, "a" + " a" * (tokens - 1)), *suffixes)


def photo(side, unit="auto"):
    from PIL import Image

    pixels = np.random.default_rng(0).integers(0, 255, (side // 8 + 1, side // 8 + 1, 3), np.uint8)
    image = Image.fromarray(pixels).resize((side, side))
    explain(image, lambda all_: [each.getpixel((9, 9))[0] for each in all_], unit=unit)


def regions(count):
    unit = (np.arange(100 * 100) % count).reshape(100, 100)
    pixels = np.full((100, 100), 200, np.uint8)
    explain(pixels, lambda images: images[:, 0, 0], unit=unit, method="occlusion")


def glassbox(kind, size, repeats=1):
    data = [
        {"text": f"{row['text']} {at}", "label": row["label"]}
        for at in range(repeats)
        for row in rows("sst2/train")
    ]
    shown(whyso.fit_glassbox(data, kind, size=size))


def many_labels(texts):
    logits = np.array([len(text) * np.sin(np.arange(10_000)) / 20 for text in texts])
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def by(method):
    return lambda count: explain(words(count), judge, method=method, unit="word")


def lime(**parts):
    explain(words(30), judge, method=whyso.Lime(**parts))


# What is counted, its limit, and the work for some count.
LIMITS = {
    "characters of prose": (1_000_000, lambda n: explain(prose(n))),
    "characters in one word": (1_000_000, lambda n: explain("w" * n)),
    "features, for lime": (5_000, by("lime")),
    "features, for shapley": (5_000, by("shapley")),
    "features, for interactions": (5_000, by("interactions")),
    "words in a phrase": (8, lambda n: explain(words(200), unit=f"phrase:{n}")),
    "levels of a tree": (10, lambda n: lime(surrogate="tree", complexity=n)),
    "rules of a surrogate": (30, lambda n: lime(surrogate="rules", complexity=n)),
    "superpixels": (2_000, lambda n: photo(256, f"superpixel:{n}")),
    "regions of your own": (5_000, regions),
    "tokens of attention": (4_096, lambda n: attention(n, "html", "npz")),
    "layers of it at 4,096 tokens": (29, lambda n: attention(4_096, "txt", layers=n)),
    "tokens of it in JSON": (2_236, lambda n: attention(n, "json")),
    "words of a linear glass box": (100_000, lambda n: glassbox("linear", n)),
    "tests of a tree": (300, lambda n: glassbox("tree", n)),
    "rules of a list": (300, lambda n: glassbox("rules", n)),
    "arcs of an automaton": (2_000, lambda n: glassbox("automaton", n)),
}
TENFOLD = {
    **{
        f"{method} on 2,000 words": (2_000, by(method))
        for method in ("occlusion", "anchor", "counterfactual", "sufficient")
    },
    "10,000 labels": (20, lambda n: explain(words(n), many_labels)),
    "a photo 10,000 pixels wide": (10_000, lambda n: photo(n, "superpixel:8")),
    "evaluating 500 rows": (
        500,
        lambda n: shown(whyso.evaluate(judge, [f"{words(8)} {at}" for at in range(n)], sample=n)),
    ),
    "an automaton on 69,200 rows": (10, lambda n: glassbox("automaton", 100, n)),
}


def attempt(name, count, pipe):
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
    try:
        seconds = timed((LIMITS | TENFOLD)[name][1], count)[1]
        pipe.send(f"{seconds:.0f} s, {peak_megabytes():,.0f} MB")
    except whyso.Error as error:
        pipe.send(f"refused: {error}")


def capped(name, count):
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=attempt, args=(name, count, theirs))
    process.start()
    process.join(SECONDS)
    late = process.is_alive()
    process.kill()
    return ours.recv() if ours.poll() else "OUT OF TIME" if late else "CRASHED"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the cases whose names hold this")
    only = parser.parse_args().only
    print(f"{machine()}; at most {BYTES / 1e9:.0f} GB and {SECONDS} s each\n")
    print("| limit | at its edge | one more |\n|---|---|---|")
    for name, (count, _) in LIMITS.items():
        if only in name:
            print(
                f"| {count:,} {name} | {capped(name, count)} | {capped(name, count + 1)} |",
                flush=True,
            )
    print("\n| ten times the usual | |\n|---|---|")
    for name, (count, _) in TENFOLD.items():
        if only in name:
            print(f"| {name} | {capped(name, count)} |", flush=True)


if __name__ == "__main__":
    main()
