"""What an explanation found. Like the records, these structs are the stored format."""

from typing import Annotated, TypeAlias

from msgspec import Meta

from whyso.core.records import Record
from whyso.core.surrogates import RuleList, Tree
from whyso.core.types import Scale


class Size(Record, frozen=True):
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
    tradeoff: tuple[Size, ...]


class TreeBody(Weights, frozen=True, tag="tree"):
    """A decision tree. A weight is what its value loses without that feature alone."""

    surrogate: Tree


class RulesBody(Weights, frozen=True, tag="rules"):
    """A falling rule list. A weight is what its value loses without that feature alone."""

    surrogate: RuleList


Body: TypeAlias = Weights | TreeBody | RulesBody
