"""How often the method "interactions" finds a planted pair, and how often it makes one up."""

import numpy as np

import whyso
from benchmarks.common import SST2

GAMES = 40
SENTENCES = (
    "this film is not bad",
    "The food was not bad and the staff were friendly.",
    "It is not bad for a first novel, though the ending drags.",
    "The acting is not bad, but the plot is dull and the music never stops.",
    "I went in with low hopes after the reviews, and I have to say that it was not bad.",
)


def planted(size, strength, seed):
    """Word effects of spread 1, terms of three and four words as noise, and one pair."""
    rng = np.random.default_rng(seed)
    singles, triples = rng.normal(size=size), rng.normal(0, 0.5, size)
    trios = np.array([rng.choice(size, 3, replace=False) for _ in range(size)])
    quartets = np.array([rng.choice(size, 4, replace=False) for _ in range(size)])
    pair = np.sort(rng.choice(size, 2, replace=False))

    def model(texts):
        kept = np.zeros((len(texts), size), dtype=bool)
        for row, text in zip(kept, texts, strict=True):
            row[[int(word[1:]) for word in text.split()]] = True
        signs = np.where(kept, 1, -1)
        noise = (signs[:, trios].prod(axis=2) + signs[:, quartets].prod(axis=2)) @ triples
        return kept @ singles + noise / np.sqrt(size) + strength * kept[:, pair].all(axis=1)

    return model, " ".join(f"w{j}" for j in range(size)), tuple(pair.tolist())


def main():
    print("| words | pair's weight | calls | found first | runs with a false pair |")
    print("|---|---|---|---|---|")
    for size, strength, budget in (
        (30, 1, 2_000),
        (30, 0.5, 2_000),
        (30, 1, 500),
        (200, 1, 2_000),
        (30, 0, 2_000),
    ):
        first = false = 0
        for seed in range(GAMES):
            model, text, pair = planted(size, strength, seed)
            why = whyso.explain(model, text, method="interactions", budget=budget, seed=seed)
            found = [(each.first.index, each.second.index) for each in why.pairs]
            first += bool(strength) and found[:1] == [pair]
            false += bool(set(found) - ({pair} if strength else set()))
        print(f"| {size} | {strength} | {budget:,} | {first} of {GAMES} | {false} |", flush=True)

    print("\n| sentence | strongest pair | rank of not + bad |\n|---|---|---|")
    model = whyso.model(SST2)
    for text in SENTENCES:
        pairs = whyso.explain(model, text, method="interactions", budget=2_000).pairs
        names = [f"{pair.first.text} + {pair.second.text}" for pair in pairs]
        rank = names.index("not + bad") + 1 if "not + bad" in names else "not found"
        print(f"| {text} | {names[0]} ({pairs[0].weight:+.1f}) | {rank} |", flush=True)


if __name__ == "__main__":
    main()
