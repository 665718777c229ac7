"""What an explanation found. Like the records, these structs are the stored format."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from whyso.core.records import Record, Share
from whyso.core.surrogates import RuleList, Tree
from whyso.core.types import Scale


class TradeoffPoint(Record, frozen=True):
    """How well the surrogate does when it may be this large."""

    size: Annotated[int, Meta(ge=0)]
    loss: float  # On the edits that it was fitted to, as a share of the best constant's.
    fit: float  # R² on held-out edits.
    chosen: bool


class Weights(Record, frozen=True, tag="weights", tag_field="kind"):
    """One number per target and feature. Positive supports the target."""

    scale: Scale
    values: tuple[tuple[float, ...], ...]
    stderr: tuple[tuple[Annotated[float, Meta(ge=0)], ...], ...] | None
    intercepts: tuple[float, ...] | None
    exact: bool
    tradeoff: tuple[TradeoffPoint, ...]
    blamed: tuple[int, int] | None  # Two features that act together, where the fit is poor.


class TreeBody(Weights, frozen=True, tag="tree"):
    """A decision tree. A weight is what its value loses without that feature alone."""

    surrogate: Tree


class RulesBody(Weights, frozen=True, tag="rules"):
    """A falling rule list. A weight is what its value loses without that feature alone."""

    surrogate: RuleList


class IntegrationPath(Record, frozen=True):
    """The way from a baseline to the input. `gap` is the weights' sum less `change`."""

    baseline: str
    steps: int
    change: float
    gap: float


class Internals(Record, frozen=True):
    """How to read weights that were taken from inside the model."""

    signed: bool  # Whether a positive weight supports the target.
    class_specific: bool
    elsewhere: Share  # Of all weight: what fell on special tokens, and on text that is no feature.
    layers: tuple[int, ...] = ()
    pooled: Literal["first", "last", "all"] | None = None
    path: IntegrationPath | None = None


class InternalsBody(Weights, frozen=True, tag="inside"):
    """Attention or gradients, summed over each feature's tokens."""

    inside: Internals


class Pair(Record, frozen=True):
    """What two features add together, beyond the sum of what each adds alone."""

    first: int
    second: int
    weight: float
    stderr: Annotated[float, Meta(ge=0)]


class PairsBody(Weights, frozen=True, tag="interactions"):
    """Weights, and the target's pairs that stand out from sampling error, strongest first."""

    pairs: tuple[Pair, ...]


class AccountStep(Record, frozen=True):
    """What a model found in the input, and what that adds for the target."""

    text: str
    amount: float
    features: tuple[int, ...]  # Empty where it is the lack of a word.


class Account(Record, frozen=True):
    """A model's own working. The start and the amounts add up to its answer."""

    start: float
    steps: tuple[AccountStep, ...]


class AccountBody(Weights, frozen=True, tag="account"):
    """A weight is a feature's share of the steps that it takes part in."""

    account: Account


class Selection(Record, frozen=True, tag_field="kind"):
    """Some features, by position. None where a search found no set that does what was asked."""

    chosen: tuple[int, ...] | None
    at_least: Annotated[int, Meta(ge=0)]  # Every set of fewer features was ruled out.


class AnchorBody(Selection, frozen=True, tag="anchor"):
    """With these held, and each other left out half of the time, the decision mostly stays."""

    precision: Share
    lower_bound: Share  # At 95% confidence.
    samples: Annotated[int, Meta(ge=1)]
    exact: bool  # Whether the samples are all the edits that there are.
    baseline: Share  # The precision with nothing held.


class CounterfactualBody(Selection, frozen=True, tag="counterfactual"):
    """Changing these flips the decision."""

    replacements: tuple[str, ...]  # What stands in place of each: "" where it is deleted.


class SufficientBody(Selection, frozen=True, tag="sufficient"):
    """These alone give the decision, with this share of the model's confidence or more."""

    confidence: Share


Body: TypeAlias = (
    Weights
    | TreeBody
    | RulesBody
    | InternalsBody
    | PairsBody
    | AccountBody
    | AnchorBody
    | CounterfactualBody
    | SufficientBody
)
