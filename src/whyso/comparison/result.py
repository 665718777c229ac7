"""Several explanations of one input, and how far they agree."""

from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from whyso.core.errors import quote_all, unknown_choice
from whyso.core.explanation import Explanation
from whyso.core.records import Count, Record, Share
from whyso.core.result import TabularResult
from whyso.core.validation import validate_explanation


class Agreement(Record, frozen=True):
    """Of two explanations, by name. A figure is None where it has no meaning for them."""

    first: str
    second: str
    overlap: Share | None  # Of the shorter list of leading features: the share in both.
    correlation: Annotated[float, Meta(ge=-1, le=1)] | None  # Spearman's, of the weights.


class Comparison(TabularResult, Struct, frozen=True, kw_only=True):
    """Explanations of one input by several methods or models. Like them, it is plain data."""

    _VIEWS: ClassVar[str] = "whyso.comparison.report:COMPARISONS"

    format: Literal["whyso.comparison"] = "whyso.comparison"
    version: Literal[1] = 1
    explanations: dict[str, Explanation]
    agreement: tuple[Agreement, ...]
    calls: Count  # Those that were really made: an answer is asked for once.

    def __getitem__(self, name: str) -> Explanation:
        if name not in self.explanations:
            raise unknown_choice("explanation", name, self.explanations)
        return self.explanations[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.explanations)

    def __repr__(self) -> str:
        return f"<Comparison of {quote_all(self.explanations)}>"


def validate_comparison(comparison: Comparison) -> Iterator[str]:
    """What the types cannot tell of a stored comparison."""
    named = comparison.explanations
    if len(named) < 2 or [(a.first, a.second) for a in comparison.agreement] != [
        *combinations(named, 2)
    ]:
        yield "its agreement does not match its explanations"
    for why in named.values():
        yield from validate_explanation(why)
