"""What weights from inside a model mean, and what they cannot say."""

from whyso.core.bodies import Internals
from whyso.core.explanation import Explanation
from whyso.formatting import number, one_line, span_of
from whyso.views.explanation.names import noun

_POOLED = {"first": "the first position", "last": "the last position", "all": "all positions"}
_MEASURES = {
    "attention": "the attention that a {one} gets from {pooled}",
    "norm": "the length of what a {one} passes to {pooled}",
    "share": "a {one}'s share in the state of {pooled}",
}


def legend(why: Explanation) -> tuple[str, str]:
    """For unsigned weights: what the colours of a positive and a negative one mean."""
    if why.scale == "gradient":
        return "sensitive (unsigned: neither for nor against)", ""
    return "attended to (unsigned, and blind to the label)", "negative" * bool(
        why.weights.min() < 0
    )


def meaning(why: Explanation, inside: Internals, target: str, rival: str | None) -> str:
    """With the share of the weight that no feature got."""
    one, score = noun(why), f"the {why.scale} of {target}" + f" against {rival}" * bool(rival)
    if path := inside.path:
        change, gap = (number(each, abs(path.change), "+") for each in (path.change, path.gap))
        return (
            f"A weight is a {one}'s part in the change of {score}, {change}, from a baseline of "
            f"{one_line(path.baseline, 30)} tokens to this text. The completeness gap is {gap} "
            f"after {path.steps:,} steps. Special tokens stay as they are."
        )
    if inside.signed:
        text = f"A weight is a first-order guess at what a {one}'s embedding adds to {score}."
    elif inside.class_specific:
        text = (
            f"A weight is how sharply the score of {target} reacts to a {one}'s embedding. It is "
            "unsigned: it does not tell for from against."
        )
    else:
        pooled = f"{_POOLED[inside.pooled or 'all']}, which the classifier pools"
        what = _MEASURES.get(why.scale, _MEASURES["attention"]).format(one=one, pooled=pooled)
        text = (
            f"A weight is {what}, in {span_of('layer', inside.layers)}. It is blind to the class, "
            "and unsigned: it does not tell for from against."
        )
    others = "Special tokens" + " and fixed text" * bool(
        why.run.fixed or why.model.hypothesis_template
    )
    return f"{text} {others} take {inside.elsewhere:.0%} of all weight."
