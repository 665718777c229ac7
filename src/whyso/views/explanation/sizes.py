"""How well the surrogate fits at each size."""

from dataclasses import dataclass

from whyso.core.explanation import Explanation
from whyso.core.surrogates import RuleList, Tree
from whyso.formatting import rounded_down


@dataclass(frozen=True)
class Step:
    size: int
    fit: str
    height: float
    chosen: bool


@dataclass(frozen=True)
class Sizes:
    noun: str
    edits: str  # Those on which the fit was measured.
    steps: list[Step]

    @property
    def title(self) -> str:
        return f"Fit by number of {self.noun}"

    @property
    def caption(self) -> str:
        (chosen,) = (step.size for step in self.steps if step.chosen)
        return (
            f"The share of the variation that it predicts on {self.edits}. "
            f"This explanation may have up to {chosen}."
        )


def sizes(why: Explanation) -> Sizes | None:
    """None where the surrogate's size was not limited."""
    if not why.tradeoff:
        return None
    noun = {Tree: "levels", RuleList: "rules"}.get(type(why.surrogate), "features")  # type: ignore[arg-type]
    edits = "all edits" if why.run.stopped == "complete" else "held-out edits"
    steps = []
    for each in why.tradeoff:
        height = min(max(each.fit, 0), 1)
        steps.append(Step(each.size, rounded_down(height), height, each.chosen))
    return Sizes(noun, edits, steps)
