"""Word alignment from t5-small (Kobayashi et al. 2020): attention, norms and perturbation."""

from itertools import accumulate

import numpy as np

import whyso
from benchmarks.common import rows
from experiments.common import parse_arguments, print_table

MODEL, PREFIX = "google-t5/t5-small", "translate English to German: "
CHOSEN_ON, SCORED_ON = 30, 120


def spans_of(words, start=0):
    """Return the spans of words that are joined by spaces, from the offset `start`."""
    ends = accumulate((len(word) + 1 for word in words), initial=start)
    return [(at, at + len(word)) for at, word in zip(ends, words, strict=False)]


def overlap(spans, pieces):
    """Return whether each span shares a character with each token: (spans, tokens)."""
    return np.array(
        [[any(a < d and c < b for c, d in own) for own in pieces] for a, b in spans], float
    )


def strongest_links(matrix):
    """Link each target word to its strongest source word. A last column is the end of the text."""
    return {(target, int(source)) for target, source in enumerate(matrix.argmax(axis=1))}


def error_rate(found, pairs):
    """Return the pooled alignment error rate. The data's links have the German word first."""
    hits = total = 0
    for own, pair in zip(found, pairs, strict=True):
        own = {(t, s) for t, s in own if s < len(pair["target"])}
        sure, possible = ({*map(tuple, pair[kind])} for kind in ("sure", "possible"))
        hits, total = hits + len(own & sure) + len(own & possible), total + len(own) + len(sure)
    return 1 - hits / total


def matrices(pair):
    """Return a (German words, English words) matrix per method, attention step and layer."""
    english, german = pair["target"], pair["source"]
    prompt, output = PREFIX + " ".join(english), " ".join(german)
    sources, targets = spans_of(english, len(PREFIX)), spans_of(german)
    read = whyso.read_attention(
        MODEL, prompt, ["raw", "norm"], merge_heads=True, part="cross", output=output
    )
    keys = overlap(sources, [token.spans for token in read.tokens])
    keys = np.vstack([keys, [token.special for token in read.tokens]])
    queries = overlap(targets, [token.spans for token in read.queries])
    found = {}
    for kind in read.kinds:
        for step, own in (("input", np.roll(queries, 1, axis=1)), ("output", queries)):
            for layer, weights in enumerate(read[kind].weights[:, 0]):
                found[f"{kind}, at the step whose {step} is the word", layer] = (
                    own @ weights @ keys.T
                )
    settings = {"method": "occlusion", "unit": sources, "budget": len(sources) + 1}
    why = whyso.explain(MODEL, prompt, target=whyso.Output(output), **settings)
    found["leave-one-out", None] = (
        overlap(targets, [[span] for span in why.output.spans]) @ why.values
    )
    places = [(np.arange(len(each)) + 0.5) / len(each) for each in (german, english)]
    return found | {("diagonal", None): -np.abs(places[0][:, None] - places[1])}


def main(given=None):
    """Run the experiment, print its table, and return its results."""
    options = parse_arguments(__doc__, given)
    first, count = (1, 2) if options.quick else (CHOSEN_ON, SCORED_ON)
    pairs = rows("alignment/deen", options.data)
    pairs = [pairs[at] for at in np.random.default_rng(0).permutation(len(pairs))[: first + count]]
    found = [
        {key: strongest_links(matrix) for key, matrix in matrices(pair).items()} for pair in pairs
    ]

    def rate(key, part):
        return error_rate([each[key] for each in found[part]], pairs[part])

    results = {}
    for name in dict.fromkeys(name for name, _ in found[0]):
        best = min(
            (key for key in found[0] if key[0] == name), key=lambda key: rate(key, slice(first))
        )
        results[name] = best[1], rate(best, slice(first, None))
    print(f"Alignment error on {count} pairs. The layer was chosen on {first} others.")
    lines = (
        (name, "" if layer is None else layer, f"{100 * x:.1f}")
        for name, (layer, x) in results.items()
    )
    print_table(("matrix", "layer", "error, %"), lines)
    return results


if __name__ == "__main__":
    main()
