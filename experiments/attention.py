"""Four papers on attention as explanation: on a BiLSTM, and on two transformers at inference."""

import torch

import whyso
from benchmarks.common import SST2, rows
from examples.bilstm import AttentiveLstm
from experiments import lstm
from experiments.common import parse_arguments, print_table, with_interval

NLI = "cross-encoder/nli-MiniLM2-L6-H768"
LAST_WORDS = 300
LAMBDAS = (0.001, 0.01, 0.1)
MEASURES = (
    *("attention-gradient", "attention-deletion", "gradient-deletion", "permutation", "adversary"),
    *(f"erased/{order}" for order in ("random", "attention", "gradient", "product")),
    *("never-flips/attention", "never-flips/random", "sooner", "top-flips", "other-flips"),
    *(f"accuracy/{kind}" for kind in ("own", "uniform", "random", "uniform-everywhere")),
)


def kl_divergence(one, other):
    """Return the Kullback–Leibler divergence of each pair of rows."""
    return (one * ((one + 1e-12).log() - (other + 1e-12).log())).sum(dim=1)


def mean_distances(one, other):
    """Return the mean distance of two models' outputs, and the divergence of their attention."""
    distance = (torch.cat(one[0]) - torch.cat(other[0])).abs().sum(dim=1) / 2
    pairs = [(a, b, (a + b) / 2) for a, b in zip(one[1], other[1], strict=True)]
    divergence = torch.cat([kl_divergence(a, m) + kl_divergence(b, m) for a, b, m in pairs]) / 2
    return f"{distance.mean():.3f}", f"{divergence.mean():.3f}"


def wiegreffe_pinter(name, train, test, epochs, lambdas):
    """Print their four tests, and return the base model."""
    words = lstm.word_vectors([row["text"] for row in train + test])
    train_batches, test_batches = (
        lstm.Batches(AttentiveLstm(*words), [r["text"] for r in part], [r["label"] for r in part])
        for part in (train, test)
    )
    base = lstm.train(AttentiveLstm, words, train_batches, epochs)
    probabilities, attention = lstm.outputs(base, train_batches)
    on_test = lstm.outputs(base, test_batches)

    def table_row(title, model):
        guides = [lstm.outputs(model, part)[1] for part in (train_batches, test_batches)]
        guided = lstm.train(lstm.TokenMlp, words, train_batches, epochs, guides=guides[0])
        scores = lstm.accuracy(model, test_batches), lstm.accuracy(guided, test_batches, guides[1])
        return (
            title,
            f"{scores[0]:.3f}",
            *mean_distances(lstm.outputs(model, test_batches), on_test),
            f"{scores[1]:.3f}",
        )

    def lines():
        yield table_row("base", base)
        yield table_row(
            "uniform attention", lstm.train(lstm.UniformLstm, words, train_batches, epochs)
        )
        for seed in (1, 2)[: len(lambdas)]:
            yield table_row(
                f"seed {seed}", lstm.train(AttentiveLstm, words, train_batches, epochs, seed)
            )
        for weight in lambdas:

            def loss(at, logits, own, weight=weight):
                moved = (logits.softmax(dim=1) - probabilities[at]).abs().sum(dim=1) / 2
                return moved - weight * kl_divergence(own, attention[at])

            yield table_row(
                f"adversary, λ = {weight}",
                lstm.train(AttentiveLstm, words, train_batches, epochs, 3, loss=loss),
            )
        learnt = lstm.train(lstm.TokenMlp, words, train_batches, epochs)
        yield "the MLP's own attention", "", "", "", f"{lstm.accuracy(learnt, test_batches):.3f}"

    print_table(
        (name, "accuracy", "output TVD", "attention JSD", "accuracy of the MLP it guides"), lines()
    )
    return base


def main(given=None):
    """Run the experiment, print its table, and return its results."""
    options = parse_arguments(__doc__, given)
    quick, results = options.quick, {}
    corpora = [("SST", "sst2", 6), ("movie reviews", "movie_rationales", 10)]
    for name, corpus, epochs in corpora[: 1 if quick else None]:
        train, test = (
            [
                {"text": " ".join(row["text"].split()[-LAST_WORDS:]), "label": row["label"]}
                for row in rows(f"{corpus}/{part}", options.data)[: 64 if quick else None]
            ]
            for part in ("train", "dev")
        )
        base = wiegreffe_pinter(
            name, train, test, 1 if quick else epochs, LAMBDAS[:1] if quick else LAMBDAS
        )
        results[f"BiLSTM, {name}"] = whyso.evaluate_attention(base, test, sample=2 if quick else 80)
    transformers = [("DistilBERT, SST", SST2, "sst2"), ("MiniLM, e-SNLI", NLI, "esnli")]
    for name, model, corpus in transformers[: 1 if quick else None]:
        path = options.data / corpus / "dev.jsonl.gz"
        results[name] = whyso.evaluate_attention(model, path, sample=1 if quick else 50)

    scores = [result.results["attention"].scores for result in results.values()]
    lines = [
        (key, *(with_interval(each[key]) if key in each else "" for each in scores))
        for key in MEASURES
    ]
    print_table(
        ("measure", *results), [*lines, ("verdict", *(r.verdict for r in results.values()))]
    )
    return results


if __name__ == "__main__":
    main()
