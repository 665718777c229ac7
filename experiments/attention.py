"""Four papers on attention as explanation: on a BiLSTM, and on two transformers at inference."""

import torch

import whyso
from benchmarks.common import SST2, rows
from examples.bilstm import AttentiveLstm
from experiments import lstm
from experiments.common import arguments, shown, table

NLI = "cross-encoder/nli-MiniLM2-L6-H768"
LAST_WORDS = 300
PULLS = (0.001, 0.01, 0.1)
MEASURES = (
    *("attention-gradient", "attention-deletion", "gradient-deletion", "permutation", "adversary"),
    *(f"erased/{order}" for order in ("random", "attention", "gradient", "product")),
    *("never-flips/attention", "never-flips/random", "sooner", "top-flips", "other-flips"),
    *(f"accuracy/{kind}" for kind in ("own", "uniform", "random", "uniform-everywhere")),
)


def kl(one, other):
    return (one * ((one + 1e-12).log() - (other + 1e-12).log())).sum(dim=1)


def gaps(one, other):
    """The mean distance between two models' outputs, and the mean divergence of their attention."""
    distance = (torch.cat(one[0]) - torch.cat(other[0])).abs().sum(dim=1) / 2
    pairs = zip(one[1], other[1], strict=True)
    divergence = torch.cat([kl(a, (a + b) / 2) + kl(b, (a + b) / 2) for a, b in pairs]) / 2
    return f"{distance.mean():.3f}", f"{divergence.mean():.3f}"


def wiegreffe_pinter(name, train, test, epochs, pulls):
    """Print their four tests, and return the base model."""
    words = lstm.word_vectors([row["text"] for row in train + test])
    taught, held = (
        lstm.Batches(AttentiveLstm(*words), [r["text"] for r in part], [r["label"] for r in part])
        for part in (train, test)
    )
    base = lstm.train(AttentiveLstm, words, taught, epochs)
    (chances, attention), on_test = lstm.outputs(base, taught), lstm.outputs(base, held)

    def line(title, model):
        guides = [lstm.outputs(model, part)[1] for part in (taught, held)]
        guided = lstm.train(lstm.TokenMlp, words, taught, epochs, guides=guides[0])
        scores = lstm.accuracy(model, held), lstm.accuracy(guided, held, guides[1])
        return (
            title,
            f"{scores[0]:.3f}",
            *gaps(lstm.outputs(model, held), on_test),
            f"{scores[1]:.3f}",
        )

    def lines():
        yield line("base", base)
        yield line("uniform attention", lstm.train(lstm.UniformLstm, words, taught, epochs))
        for seed in (1, 2)[: len(pulls)]:
            yield line(f"seed {seed}", lstm.train(AttentiveLstm, words, taught, epochs, seed))
        for pull in pulls:

            def loss(at, logits, own, pull=pull):
                moved = (logits.softmax(dim=1) - chances[at]).abs().sum(dim=1) / 2
                return moved - pull * kl(own, attention[at])

            yield line(
                f"adversary, λ = {pull}",
                lstm.train(AttentiveLstm, words, taught, epochs, 3, loss=loss),
            )
        learnt = lstm.train(lstm.TokenMlp, words, taught, epochs)
        yield "the MLP's own attention", "", "", "", f"{lstm.accuracy(learnt, held):.3f}"

    table(
        (name, "accuracy", "output TVD", "attention JSD", "accuracy of the MLP it guides"), lines()
    )
    return base


def main(given=None):
    options = arguments(__doc__, given)
    quick, results = options.quick, {}
    for name, corpus, epochs in (("SST", "sst2", 6), ("movie reviews", "movie_rationales", 10))[
        : 2 - quick
    ]:
        train, test = (
            [
                {"text": " ".join(row["text"].split()[-LAST_WORDS:]), "label": row["label"]}
                for row in rows(f"{corpus}/{part}", options.data)[: 64 if quick else None]
            ]
            for part in ("train", "dev")
        )
        base = wiegreffe_pinter(
            name, train, test, 1 if quick else epochs, PULLS[:1] if quick else PULLS
        )
        results[f"BiLSTM, {name}"] = whyso.evaluate_attention(base, test, sample=2 if quick else 80)
    for name, model, corpus in (
        ("DistilBERT, SST", SST2, "sst2"),
        ("MiniLM, e-SNLI", NLI, "esnli"),
    )[: 2 - quick]:
        path = options.data / corpus / "dev.jsonl.gz"
        results[name] = whyso.evaluate_attention(model, path, sample=1 if quick else 50)

    scores = [result.results["attention"].scores for result in results.values()]
    lines = [
        (key, *(shown(each[key]) if key in each else "" for each in scores)) for key in MEASURES
    ]
    table(("measure", *results), [*lines, ("verdict", *(r.verdict for r in results.values()))])
    return results


if __name__ == "__main__":
    main()
