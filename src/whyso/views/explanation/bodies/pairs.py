"""Pairs that act together: as bars, and as links over one line of the text."""

from collections.abc import Iterator
from typing import Any

from whyso.core.bodies import PairsBody
from whyso.core.main_reasons import Z95
from whyso.core.records import Feature
from whyso.formatting import one_line
from whyso.views.blocks import BarChart, Block, Paragraph, Subheading, WordLinks
from whyso.views.chart import Bar, BarSpec, place_bars
from whyso.views.explanation.bodies.base import feature_row
from whyso.views.explanation.bodies.weights import WeightsView
from whyso.views.explanation.names import location_notes
from whyso.views.explanation.runs import marked_passages
from whyso.views.passage import TextRun

_PAIRS_IN_BRIEF = 2


class PairsView(WeightsView):
    """The view of interactions."""

    body: PairsBody

    def named_features(self) -> list[int]:
        return [*super().named_features(), *self._paired_features()]

    def wide_blocks(self) -> Iterator[Block]:
        yield Subheading("Pairs that act together")
        if not self.body.pairs:
            none = "acts together" if self.body.exact else "stands out from the sampling error"
            yield Paragraph(f"No pair {none}.", "muted")
            return
        passages = marked_passages(self.why, self.strengths(), {})
        runs = [run for passage in passages for run in (TextRun(" / "), *passage.runs)][1:]
        if {*self._paired_features()} <= {run.feature for run in runs}:
            yield WordLinks(runs, [(p.first, p.second, p.weight) for p in self.body.pairs])
        yield self._pair_chart()
        yield Paragraph(
            f"A pair's weight is what the two {self.noun}s add to {self.target} together, beyond "
            "the sum of what each adds without the other. Under zero, one undoes the other, or "
            "they make the same point twice.",
            "muted",
        )

    def brief_bars(self) -> list[Bar]:
        return [*super().brief_bars(), *self._pair_chart().bars[:_PAIRS_IN_BRIEF]]

    def rows(self) -> list[dict[str, Any]]:
        rows = [row | _partner_columns(None) for row in super().rows()]
        for rank, pair in enumerate(self.why.pairs or (), 1):
            row = feature_row(pair.first, weight=pair.weight, stderr=pair.stderr, rank=rank)
            rows.append(row | _partner_columns(pair.second))
        return rows

    def _paired_features(self) -> list[int]:
        return [index for pair in self.body.pairs for index in (pair.first, pair.second)]

    def _pair_chart(self) -> BarChart:
        why, notes, specs = self.why, location_notes(self.why), []
        for pair in self.body.pairs:
            ends = (pair.first, pair.second)
            texts = (
                f"region {i}" if why.image else one_line(why.features[i].text, 22) for i in ends
            )
            note = "; ".join(dict.fromkeys(notes[i] for i in ends if notes[i]))
            half_width = None if self.body.exact else Z95 * pair.stderr
            specs.append(BarSpec(" + ".join(texts), pair.weight, half_width, note))
        return BarChart(*place_bars(specs))


def _partner_columns(feature: Feature | None) -> dict[str, Any]:
    return {f"partner_{name}": getattr(feature, name, None) for name in ("text", "field", "spans")}
