"""The groups of measures in an evaluation's report, and what each can and cannot show."""

from typing import NamedTuple


class MeasureGroup(NamedTuple):
    """One table: its title, the text under it, and the name of each measure by its key."""

    title: str
    text: str
    measures: dict[str, str]  # An arrow says which way is better.
    is_secondary: bool = False  # Whether it is no measure of faithfulness.


def _removal(way: str) -> dict[str, str]:
    return {
        f"comprehensiveness/{way}": "comprehensiveness ↑",
        f"sufficiency/{way}": "sufficiency ↓",
        f"deletion/{way}": "deletion area ↓",
        f"insertion/{way}": "insertion area ↑",
    }


SECONDARY_NOTE = (
    "Only faithfulness ranks the methods, since only it asks this model about these texts as they "
    "lose their words. The measures below can expose a bad method, but cannot show a good one: "
    "ground truth is known only for special models, constant weights are perfectly stable, and a "
    "model need not reason as people do."
)
OF_METHODS = (
    MeasureGroup(
        "Faithfulness",
        "The area between the insertion and the deletion curve. It is the mean under deleting and "
        "under masking, since a method is flattered by its own kind of removal. Costs are per row.",
        {"faithfulness": "faithfulness ↑"},
    ),
    MeasureGroup(
        "Under deleting",
        "Comprehensiveness is how far the score falls without the top 1% to 50% of the features, "
        "and sufficiency how far it falls with only those.",
        _removal("delete"),
    ),
    MeasureGroup("Under masking", "", _removal("mask")),
    MeasureGroup(
        "Known ground truth",
        "Of the features that the model is known to use: the share in the top 10, the share in as "
        "many places as there are such features, and the places that it takes to cover them all.",
        {"recall": "recall at 10 ↑", "precision": "precision ↑", "depth": "depth ↓"},
        is_secondary=True,
    ),
    MeasureGroup(
        "Randomised weights",
        "The rank correlation with the explanation of a model whose weights are random. Near 1, a "
        "method describes the text and not the model.",
        {"signed/randomised": "of the weights ↓", "sizes/randomised": "of their sizes ↓"},
        is_secondary=True,
    ),
    MeasureGroup(
        "Stability",
        "With another seed, and after deleting a word that the model all but ignores: the overlap "
        "of the top 5, or of the top half in a short text (Jaccard), and the rank correlation.",
        {
            "top/seed": "seed: top ↑",
            "order/seed": "seed: order ↑",
            "top/edit": "edit: top ↑",
            "order/edit": "edit: order ↑",
        },
        is_secondary=True,
    ),
    MeasureGroup(
        "Plausibility",
        "Agreement with the words that people marked. A faithful explanation of a model that "
        "reasons badly scores low here.",
        {"token-f1": "token F1 ↑", "iou-f1": "IOU F1 ↑", "auprc": "AUPRC ↑"},
        is_secondary=True,
    ),
)

_ORDERS = {
    "attention": "by attention",
    "random": "at random",
    "gradient": "by gradient",
    "product": "by gradient × attention",
}
_IMPOSED = {
    "uniform": "uniform weights",
    "random": "random weights",
    "uniform-everywhere": "uniform weights in every layer",
    "random-everywhere": "random weights in every layer",
}
OF_ATTENTION = (
    MeasureGroup(
        "Jain and Wallace: agreement",
        "Kendall's τ between attention, the size of gradient × input, and how far deleting a token "
        "moves the output.",
        {
            "attention-gradient": "attention and gradient",
            "attention-deletion": "attention and deletion",
            "gradient-deletion": "gradient and deletion",
        },
    ),
    MeasureGroup(
        "Jain and Wallace: other attention",
        "Distances between outputs are total variation. The adversary's figure is the "
        "Jensen–Shannon divergence of attention that moves the output by at most 0.01.",
        {
            "largest-weight": "the largest weight",
            "permutation": "median move under 100 shuffles",
            "adversary": "the furthest adversary",
        },
    ),
    MeasureGroup(
        "Serrano and Smith: erasure",
        "Weights are set to zero, and the rest scaled up. A share is of the texts that flip.",
        {
            "top-over-other": "output divergence: top weight less another",
            "sooner": "share saved over a random order",
            "top-flips": "flips without the top weight",
            "other-flips": "flips without another",
            **{
                f"erased/{key}": f"share erased at the flip, {name}"
                for key, name in _ORDERS.items()
            },
            **{f"never-flips/{key}": f"never flips, {name}" for key, name in _ORDERS.items()},
        },
    ),
    MeasureGroup(
        "Vashishth et al.: imposed attention",
        "At inference only, with no training.",
        {
            **{f"kept/{key}": f"decisions kept, {name}" for key, name in _IMPOSED.items()},
            "accuracy/own": "accuracy, the model's own weights",
            **{f"accuracy/{key}": f"accuracy, {name}" for key, name in _IMPOSED.items()},
        },
    ),
)
