"""A weight for each feature, as a chart."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from whyso.core.bodies import Weights
from whyso.core.explanation import Explanation
from whyso.core.main_reasons import Z95, is_ranking, word_strengths
from whyso.core.surrogates import LinearSurrogate
from whyso.formatting import feature_name, number, sentences
from whyso.views.blocks import BarChart, Block, Paragraph, Subheading
from whyso.views.chart import TOP_FEATURES, Bar, BarSpec, place_bars
from whyso.views.explanation import names
from whyso.views.explanation.bodies.base import BodyView, feature_row
from whyso.views.explanation.decisions import flips
from whyso.views.explanation.output import source_blocks
from whyso.views.explanation.prose import weights as prose
from whyso.views.explanation.prose.sureness import weights_sureness

_BARS_IN_BRIEF = 5


class WeightsView(BodyView):
    """The view of plain weights, and the base of the views of every body that has weights."""

    body: Weights

    def __init__(self, why: Explanation) -> None:
        super().__init__(why)
        self.scale = why.scale
        self._is_regression = why.model.task == "regression"

    def question(self) -> str:
        why, labels = self.why, self.target
        if self.rival:
            labels += f" {'minus' if self._is_regression else 'rather than'} {self.rival}"
        if not why.span:
            return f"What drives {labels}?" if self._is_regression else f"Why {labels}?"
        span = f"“{feature_name(why.span.text)}”"
        return f"Why the answer {span}?" if self._is_regression else f"Why is {span} {labels}?"

    def strengths(self) -> list[float]:
        return list(word_strengths(self.why).tolist())

    def legend(self) -> tuple[str, str]:
        if self._is_regression:
            positive, negative = f"raises {self.target}", "lowers it"
        else:
            positive = f"supports {self.target}"
            negative = f"supports {self.rival}" if self.rival else "opposes it"
        if self.why.output:
            return "makes the output likelier", negative if self.rival else "less likely"
        return positive, negative

    def named_features(self) -> list[int]:
        return self._top_features

    def main_blocks(self) -> Iterator[Block]:
        chart = self._chart()
        yield Subheading(f"Top {self.noun}s")
        yield chart
        empty = "" if chart.bars else "Every weight is zero."
        yield Paragraph(sentences(empty, self.meaning()), "muted")

    def in_brief(self) -> str:
        return " · ".join(f"{bar.name} {bar.weight}" for bar in self.brief_bars())

    def brief_bars(self) -> list[Bar]:
        """Return the bars that `in_brief` lists."""
        return [*self._chart().bars[:_BARS_IN_BRIEF]]

    def output_blocks(self) -> Iterable[Block]:
        return source_blocks(self.why, self.body.stderr)

    def tooltips(self) -> dict[int, str]:
        largest = max((abs(spec.weight) for spec in self._specs), default=0)
        return {at: sentences(*spec.figures(largest)) for at, spec in enumerate(self._specs)}

    def meaning(self) -> str:
        """Return what a weight is."""
        return sentences(
            f"{self._effect()}, {self._averaging()}",
            "There is no sampling error." if self.body.exact else "",
            self.phrase_note(),
        )

    def phrase_note(self) -> str:
        """Return how phrases are coloured, where some features are phrases."""
        if not any(feature.parts for feature in self.why.features):
            return ""
        return "In the text, a phrase's weight is shared among its words."

    def rows(self) -> list[dict[str, Any]]:
        why = self.why
        ranked = sorted(enumerate(why.top(len(why.features)), 1), key=lambda pair: pair[1].index)
        rows = [feature_row(f, weight=f.weight, stderr=f.stderr, rank=rank) for rank, f in ranked]
        if why.output and why.target not in why.targets:
            columns = [f"output: {word}" for word in why.targets]
            for row, weights in zip(rows, why.values.T.tolist(), strict=True):
                row.update(zip(columns, weights, strict=True))
        return rows

    def meaning_of_rows(self) -> str:
        sign = f"A positive weight {self.legend()[0]}." if names.is_signed(self.why) else ""
        return sentences(sign, self.meaning())

    def named_reasons(self) -> list[int]:
        why = self.why
        return prose.strongest_first(why, (*prose.leading(why, 1), *prose.leading(why, -1)))

    def changed_features(self) -> list[int]:
        edit = prose.edit_to_tell(self.why)
        if edit is None or not flips(self.why, edit.scores):
            return []
        return prose.strongest_first(self.why, edit.removed)

    def plain_reasons(self) -> str:
        return prose.describe_reasons(self.why, self.body.blamed)

    def plain_change(self) -> str:
        return prose.describe_change(self.why)

    def plain_sureness(self) -> str:
        return weights_sureness(self.why)

    def plain_legend(self) -> tuple[str, str]:
        if not names.is_signed(self.why):
            return super().plain_legend()
        if self._is_regression:
            return "raised the result", "lowered the result"
        target = "the output" if self.why.output else f"“{self.target}”"
        return f"counted for {target}", f"counted against {target}"

    @cached_property
    def _top_features(self) -> list[int]:
        return [feature.index for feature in self.why.top(TOP_FEATURES) if feature.weight]

    @cached_property
    def _specs(self) -> list[BarSpec]:
        """A bar for every feature, in reading order."""
        why, signed = self.why, names.is_signed(self.why)
        stderr = None if self.body.exact else why.stderr
        half_widths = [None] * len(why.features) if stderr is None else (Z95 * stderr).tolist()
        texts, notes = names.distinct_texts(why, 48), names.location_notes(why)
        columns = zip(texts, why.weights.tolist(), half_widths, notes, strict=True)
        return [BarSpec(*fields, signed) for fields in columns]

    def _chart(self) -> BarChart:
        return BarChart(*place_bars([self._specs[index] for index in self._top_features]))

    def _effect(self) -> str:
        why, target, rival, noun = self.why, self.target, self.rival, self.noun
        if self.scale == "log-odds":
            odds = f"{target} against {rival}" if rival else target
            return f"Weights are in log-odds: a {noun} at +1 multiplies the odds of {odds} by 2.7"
        if why.output:
            return f"A weight is what a {noun} adds to the {names.score_name(why)}"
        if names.gives_only_decisions(why):
            score = f"the decision for {target} (1 for yes, 0 for no)"
        else:
            score = target if self._is_regression else f"the {self.scale} of {target}"
        if rival:
            score += f", less that of {rival}"
        return f"A weight is what a {noun} adds to {score}"

    def _averaging(self) -> str:
        why = self.why
        if why.stderr is None:
            return f"in this very {names.input_noun(why)}."
        text = f"on average over edits of the {names.input_noun(why)}."
        if why.run.method == "shapley" and isinstance(linear := why.surrogate, LinearSurrogate):
            ends = linear.intercept, linear.intercept + sum(linear.weights)
            start, end = (number(each, max(map(abs, ends))) for each in ends)
            text = (
                "on average over all orders of adding them. They add up to the change from "
                f"{start}, with every {self.noun} left out, to {end}."
            )
        if not self.body.exact:
            text += " Error bars are 95% intervals."
        if is_ranking(why):
            text += f" The strongest {self.noun}s are coloured even where theirs hold zero."
        return text
