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
    """How far two explanations agree. A figure is None where it has no meaning for them.

    Attributes:
        first, second: The names of the two.
        overlap: The share of the shorter list of leading features that is in both lists.
        correlation: Spearman's correlation of their weights.
    """

    first: str
    second: str
    overlap: Share | None
    correlation: Annotated[float, Meta(ge=-1, le=1)] | None


class Comparison(TabularResult, Struct, frozen=True, kw_only=True):
    """Explanations of one input by several methods or models, and how far they agree.

    It is plain data. Iterate over it for the names, and index it by one for an explanation.

    Attributes:
        explanations: Each `Explanation`, by the name of its method, of its model, or of both.
        agreement: For each two explanations, their names `first` and `second`, the `overlap` of
            their leading features, and the rank `correlation` of their weights.
        calls: The model calls that were really made. An answer that is shared counts once.

    Examples:
        >>> def model(texts):
        ...     return [2 * ("great" in text) - ("dull" in text) for text in texts]
        >>> both = whyso.compare(model, "great but dull", methods=["lime", "occlusion"])
        >>> list(both)
        ['lime', 'occlusion']
        >>> both["occlusion"].top(1)[0].text
        'great'
    """

    _VIEWS: ClassVar[str] = "whyso.comparison.report:COMPARISONS"

    format: Literal["whyso.comparison"] = "whyso.comparison"
    version: Literal[1] = 1
    explanations: dict[str, Explanation]
    agreement: tuple[Agreement, ...]
    calls: Count

    def __getitem__(self, name: str) -> Explanation:
        if name not in self.explanations:
            raise unknown_choice("explanation", name, self.explanations)
        return self.explanations[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.explanations)

    def __repr__(self) -> str:
        return f"<Comparison of {quote_all(self.explanations)}>"


def validate_comparison(comparison: Comparison) -> Iterator[str]:
    """Yield each fault of a stored comparison that its types do not rule out."""
    named = comparison.explanations
    pairs = [(each.first, each.second) for each in comparison.agreement]
    if len(named) < 2 or pairs != [*combinations(named, 2)]:
        yield "its agreement does not match its explanations"
    for why in named.values():
        yield from validate_explanation(why)
