"""Weights from inside a model: what they mean, and what they cannot say."""

from whyso.core.bodies import InternalsBody
from whyso.formatting import number, number_ranges, one_line
from whyso.views.explanation.bodies.weights import WeightsView

_POOLED = {"first": "the first position", "last": "the last position", "all": "all positions"}
_MEASURES = {
    "attention": "the attention that a {noun} gets from {pooled}",
    "norm": "the length of what a {noun} passes to {pooled}",
    "share": "a {noun}'s share in the state of {pooled}",
}


class InternalsView(WeightsView):
    """The view of attention and of gradients."""

    body: InternalsBody

    def legend(self) -> tuple[str, str]:
        if self.body.inside.signed:
            return super().legend()
        if self.scale == "gradient":
            return "sensitive (unsigned: neither for nor against)", ""
        negative = "negative" if self.why.weights.min() < 0 else ""
        return "attended to (unsigned, and blind to the label)", negative

    def meaning(self) -> str:
        why, inside, noun = self.why, self.body.inside, self.noun
        score = f"the {self.scale} of {self.target}"
        if self.rival:
            score += f" against {self.rival}"
        if path := inside.path:
            change, gap = (number(each, abs(path.change), "+") for each in (path.change, path.gap))
            return (
                f"A weight is a {noun}'s part in the change of {score}, {change}, from a baseline "
                f"of {one_line(path.baseline, 30)} tokens to this text. The completeness gap is "
                f"{gap} after {path.steps:,} steps. Special tokens stay as they are."
            )
        if inside.signed:
            text = f"A weight is a first-order guess at what a {noun}'s embedding adds to {score}."
        elif inside.class_specific:
            text = (
                f"A weight is how sharply the score of {self.target} reacts to a {noun}'s "
                "embedding. It is unsigned: it does not tell for from against."
            )
        else:
            pooled = f"{_POOLED[inside.pooled or 'all']}, which the classifier pools"
            what = _MEASURES.get(why.scale, _MEASURES["attention"]).format(noun=noun, pooled=pooled)
            text = (
                f"A weight is {what}, in {number_ranges('layer', inside.layers)}. "
                "It is blind to the "
                "class, and unsigned: it does not tell for from against."
            )
        has_fixed = why.run.fixed or why.model.hypothesis_template
        others = "Special tokens and fixed text" if has_fixed else "Special tokens"
        return f"{text} {others} take {inside.elsewhere:.0%} of all weight."
