"""Faithfulness against cost on DistilBERT: whyso's methods beside lime, shap and captum."""

import whyso
from benchmarks.common import SST2, rows
from experiments import peers
from experiments.common import parse_arguments, print_table, with_interval

BUDGET = 300
OURS = (
    *("lime", "lime-paper", "lime-package", "shapley", "interactions", "occlusion"),
    *("anchor", "counterfactual", "sufficient"),
    *("integrated-gradients", "gradient-x-input", "saliency"),
    *(f"{kind}-attention" for kind in ("raw", "effective", "norm", "residual-norm")),
    *("rollout", "alti"),
)


def main(given=None):
    """Run the experiment, print its table, and return its results."""
    options = parse_arguments(__doc__, given)
    texts = [row["text"] for row in rows("sst2/dev", options.data)[400:]]
    lengths = range(5, 6) if options.quick else range(10, 17)
    texts = [text for text in texts if len(text.split()) in lengths][: 1 if options.quick else 50]
    theirs = {
        "the lime package": peers.cached_weights(
            peers.by_lime, texts, **{"samples": 100} if options.quick else {}
        ),
        "captum": peers.cached_weights(peers.by_captum, texts),
    }
    if not options.quick:  # It takes 20 s to compile itself.
        theirs["shap"] = peers.cached_weights(peers.by_shap, texts)
    methods = {name: name for name in (OURS[::6] if options.quick else OURS)}
    methods |= {name: weights for name, (weights, _, _) in theirs.items()}
    found = whyso.evaluate(
        SST2,
        texts,
        methods,
        measures=["faithfulness"],
        sample=None,
        budget=120 if options.quick else BUDGET,
    )

    def lines():
        for name, result in sorted(
            found.results.items(), key=lambda pair: -pair[1].scores["faithfulness"].value
        ):
            calls, seconds = theirs[name][1:] if name in theirs else (result.calls, result.seconds)
            scores = result.scores
            gaps = (
                scores[f"insertion/{w}"].value - scores[f"deletion/{w}"].value
                for w in ("delete", "mask")
            )
            yield (
                name,
                with_interval(scores["faithfulness"]),
                *(f"{g:.2f}" for g in gaps),
                f"{calls:,.0f}",
                f"{seconds:.1f}",
            )

    print_table(("method", "faithfulness", "deleting", "masking", "calls", "seconds"), lines())
    print(f"\n{found.verdict}", *found.unscored, sep="\n")
    return found


if __name__ == "__main__":
    main()
