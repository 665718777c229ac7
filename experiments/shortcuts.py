"""Planted shortcuts (Bastings et al. 2022): do the methods find what a BiLSTM must be using?"""

import numpy as np

import whyso
from benchmarks.common import rows
from examples.bilstm import AttentiveLstm
from experiments import lstm
from experiments.common import parse_arguments, print_table


def attention(case):
    """Return the BiLSTM's attention on each word, as a method for `whyso.evaluate`."""
    (weights,) = case.model.encode(case.model.embed(case.input)[None])[1].tolist()
    return list(zip(case.input.split(), weights, strict=True))


def main(given=None):
    """Run the experiment, print its table, and return its results."""
    options = parse_arguments(__doc__, given)
    quick, results = options.quick, {}
    train, test = (
        rows(f"sst2/{part}", options.data)[: 2_500 if quick else None] for part in ("train", "dev")
    )
    words = lstm.word_vectors(row["text"] for row in whyso.plant(train + test, "context"))

    def fit(data):
        batches = lstm.Batches(
            AttentiveLstm(*words), *zip(*((r["text"], r["label"]) for r in data), strict=True)
        )
        return lstm.train(AttentiveLstm, words, batches, 3 if quick else 10)

    def lines():
        clean = None if quick else fit(train)
        for kind in ("single", "context", "order")[: 1 if quick else 3]:
            model = fit(whyso.plant(train, kind, label="label"))
            planted = whyso.plant(test, kind, share=1, label="label", seed=1)
            texts, labels = [r["text"] for r in planted], np.array([r["label"] for r in planted])
            accuracies = [
                each and f"{np.mean(each(texts).argmax(dim=1).numpy() == labels):.1%}"
                for each in (model, clean)
            ]
            methods = {
                "lime": "lime",
                "squared error": whyso.Lime(fidelity="squared-error"),
                "shapley": "shapley",
                "occlusion": "occlusion",
                "attention": attention,
            }
            found = results[kind] = whyso.evaluate(
                model, planted, methods, measures=["truth"], sample=5 if quick else 60, budget=500
            )
            scores = (result.scores for result in found.results.values())
            yield (
                kind,
                *accuracies,
                *(f"{s['precision'].value:.2f} / {s['depth'].value:.1f}" for s in scores),
            )

    print("Precision at k, and the depth that covers all planted words.")
    print_table(
        (
            "shortcut",
            "accuracy",
            "a clean model's",
            "lime",
            "with squared error",
            "shapley",
            "occlusion",
            "attention",
            "random",
        ),
        lines(),
    )
    return results


if __name__ == "__main__":
    main()
