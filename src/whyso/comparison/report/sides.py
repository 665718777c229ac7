"""What every view of a comparison says."""

from dataclasses import dataclass

from whyso.comparison.result import Comparison
from whyso.formatting import number, one_line
from whyso.views.explanation.summary import Summary, summarise

_LEADING = 5
_CAPTION = (
    "In common: the share of the leading parts that both name, of the shorter list. Order: the "
    "rank correlation of the weights, from −1 to 1. Signs count where both have them for the same "
    "label. Two explanations can agree and both be wrong, so read each verdict."
)


@dataclass(frozen=True)
class Side:
    name: str
    summary: Summary

    @property
    def doubt(self) -> str:
        """The verdict in full, unless it is simply that the explanation is reliable."""
        return "" if self.summary.level == "reliable" else self.summary.verdict

    @property
    def finding(self) -> str:
        summary = self.summary
        bars = [*summary.bars[:_LEADING], *(summary.links.bars[:2] if summary.links else ())]
        return summary.statement or " · ".join(f"{bar.name} {bar.weight}" for bar in bars)


@dataclass(frozen=True)
class Match:
    names: str
    overlap: str
    correlation: str


@dataclass(frozen=True)
class Sides:
    sides: list[Side]
    matches: list[Match]
    caption: str
    footer: str


def sides(comparison: Comparison) -> Sides:
    """All text here is inert."""
    named = comparison.explanations
    matches = [
        Match(
            f"{one_line(each.first, 80)}  and  {one_line(each.second, 80)}",
            "–" if each.overlap is None else f"{each.overlap:.0%}",
            "–" if each.correlation is None else number(each.correlation, 1),
        )
        for each in comparison.agreement
    ]
    apart = sum(why.calls for why in named.values())
    saved = f", where apart they would take {apart:,}" * (apart > comparison.calls)
    shown = [Side(one_line(name, 100), summarise(why)) for name, why in named.items()]
    return Sides(shown, matches, _CAPTION, f"{comparison.calls:,} calls{saved}")
