"""The options that are settings of a method. Each has the name of the method's own field."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from whyso.cli import options
from whyso.cli.inputs import named_values
from whyso.cli.options import option
from whyso.methods.registry import by_names

if TYPE_CHECKING:
    from whyso.methods.base import AnyMethod

_SELECTIONS = ("forward-selection", "k-lasso", "highest-weights")
_LOSSES = ("squared-error", "absolute-error", "log-loss", "blended-loss")


@dataclass(frozen=True)
class MethodOptions:
    HEADING: ClassVar[str] = "Settings of a method"

    scale: options.Scale = "auto"
    surrogate: Annotated[
        str | None, option("NAME", "LIME's readable model.", "linear", "tree", "rules")
    ] = None
    complexity: Annotated[
        str | None, option("N", 'Its most features, levels or rules; or "penalty".')
    ] = None
    penalty: Annotated[float | None, option("N", "The cost of each of those.")] = None
    selection: Annotated[str | None, option("NAME", "Of its features.", *_SELECTIONS)] = None
    proximity: Annotated[
        list[str] | None,
        option("NAME", "Repeat it to multiply several.", "cosine", "embedding", "metadata"),
    ] = None
    width: Annotated[float | None, option("N", "Of the proximity's kernel; by default 25.")] = None
    fidelity: Annotated[str | None, option("NAME", "LIME's loss.", *_LOSSES)] = None
    layers: options.Layers = None
    heads: options.Heads = None
    steps: Annotated[int | None, option("N", "Of integrated gradients; by default enough.")] = None
    baseline: Annotated[str | None, option("TOKEN", "Where they start; by default mask.")] = None
    tolerance: Annotated[float | None, option("N", "Of their sum; by default 0.01.")] = None
    pairs: Annotated[int | None, option("N", "The most interactions; by default 10.")] = None
    precision: Annotated[float | None, option("N", "Of an anchor; by default 0.95.")] = None
    candidates: Annotated[
        int | None, option("N", "Words per place, for a counterfactual with --removal fill.")
    ] = None
    confidence: Annotated[
        float | None, option("N", "The share that a sufficient set keeps; by default 0.9.")
    ] = None

    def applied_to(self, names: list[str]) -> "list[AnyMethod] | list[str]":
        """With no settings the names stay, so that "auto" is left for the model to decide."""
        settings = options.given(
            asdict(self)
            | {
                "scale": None if self.scale == "auto" else self.scale,
                "complexity": self.complexity and named_values([f"n={self.complexity}"])["n"],
                "proximity": tuple(self.proximity) if self.proximity else None,
            }
        )
        return by_names(names, **settings) if settings else names
