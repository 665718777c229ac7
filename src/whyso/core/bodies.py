"""The body of an explanation: what its method found. These structs are a stored format."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from whyso.core.records import Record, Share
from whyso.core.surrogates import LinearSurrogate, RuleList, Tree
from whyso.core.types import Scale


class TradeoffPoint(Record, frozen=True):
    """The loss and the fit of the surrogate at one size."""

    size: Annotated[int, Meta(ge=0)]
    loss: float  # On the edits that it was fitted to, as a share of the best constant's.
    fit: float  # R² on held-out edits.
    chosen: bool


class Weights(Record, frozen=True, tag="weights", tag_field="kind"):
    """A weight for each target and feature. Positive supports the target."""

    scale: Scale
    values: tuple[tuple[float, ...], ...]
    stderr: tuple[tuple[Annotated[float, Meta(ge=0)], ...], ...] | None
    intercepts: tuple[float, ...] | None
    exact: bool
    tradeoff: tuple[TradeoffPoint, ...]
    blamed: tuple[int, int] | None  # Two features that act together, where the fit is poor.


class TreeBody(Weights, frozen=True, tag="tree"):
    """Weights with a decision tree. Each is what the tree's value loses without its feature."""

    surrogate: Tree


class RulesBody(Weights, frozen=True, tag="rules"):
    """Weights with a rule list. Each is what the list's value loses without its feature."""

    surrogate: RuleList


class IntegrationPath(Record, frozen=True):
    """The path of integrated gradients. `gap` is the weights' sum less the score's `change`."""

    baseline: str
    steps: int
    change: float
    gap: float


class Internals(Record, frozen=True):
    """What to know of weights that come from attention or gradients."""

    signed: bool  # Whether a positive weight supports the target.
    class_specific: bool
    elsewhere: Share  # Of all weight: what fell on special tokens, and on text that is no feature.
    layers: tuple[int, ...] = ()
    pooled: Literal["first", "last", "all"] | None = None
    path: IntegrationPath | None = None


class InternalsBody(Weights, frozen=True, tag="inside"):
    """Weights from attention or gradients, summed over each feature's tokens."""

    inside: Internals


class Pair(Record, frozen=True):
    """The interaction of two features: what they add together, beyond what each adds alone."""

    first: int
    second: int
    weight: float
    stderr: Annotated[float, Meta(ge=0)]


class PairsBody(Weights, frozen=True, omit_defaults=True, tag="interactions"):
    """Weights with the target's interactions, strongest first.

    Where the pairs belong to a surrogate, `single_terms` is the rest of it.
    """

    pairs: tuple[Pair, ...]
    single_terms: LinearSurrogate | None = None


class AccountStep(Record, frozen=True):
    """One term of a glass box's score: what it matched, and what that adds for the target."""

    text: str
    amount: float
    features: tuple[int, ...]  # Empty where it is the lack of a word.


class Account(Record, frozen=True):
    """A glass box's score as a sum: a start, and the amount of each step."""

    start: float
    steps: tuple[AccountStep, ...]


class AccountBody(Weights, frozen=True, tag="account"):
    """Weights from an `Account`. Each is its feature's share of the steps that it is in."""

    account: Account


class Selection(Record, frozen=True, tag_field="kind"):
    """A set of features that a search chose, by position. `chosen` is None where it found none."""

    chosen: tuple[int, ...] | None
    at_least: Annotated[int, Meta(ge=0)]  # Every set of fewer features was ruled out.


class AnchorBody(Selection, frozen=True, tag="anchor"):
    """An anchor: features that keep the decision when each other is left out half of the time."""

    precision: Share
    lower_bound: Share  # At 95% confidence.
    samples: Annotated[int, Meta(ge=1)]
    exact: bool  # Whether the samples are all the edits that there are.
    baseline: Share  # The precision with nothing held.


class CounterfactualBody(Selection, frozen=True, tag="counterfactual"):
    """A counterfactual: features whose removal or replacement flips the decision."""

    replacements: tuple[str, ...]  # What stands in place of each: "" where it is deleted.


class SufficientBody(Selection, frozen=True, tag="sufficient"):
    """A sufficient set: features that alone give the decision, with enough `confidence`."""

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
