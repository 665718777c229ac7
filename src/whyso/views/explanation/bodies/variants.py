"""The views of bodies that hold more than weights: an outline, pairs, or a model's internals."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from whyso.core.bodies import AccountBody, InternalsBody, Pair, PairsBody, RulesBody, TreeBody
from whyso.core.explanation import FeaturePair
from whyso.core.main_reasons import Z95
from whyso.core.records import Feature
from whyso.core.surrogates import Node, Rule
from whyso.formatting import number, number_ranges, one_line, percent, sentences
from whyso.views.blocks import (
    BarChart,
    Block,
    Outline,
    OutlineRow,
    Paragraph,
    Subheading,
    WordLinks,
)
from whyso.views.chart import Bar, BarSpec, place_bars
from whyso.views.explanation.bodies.base import feature_row
from whyso.views.explanation.bodies.weights import WeightsView
from whyso.views.explanation.names import (
    has_groups,
    input_noun,
    location_notes,
    score_text,
    short_texts,
)
from whyso.views.passage import TextRun

_MAX_STEPS = 12
_SHARES = "A share is of the edits that end there, weighted by closeness."
_PAIRS_IN_BRIEF = 2
_PAIRS_OF_SURROGATE = 4
_POOLED = {"first": "the first position", "last": "the last position", "all": "all positions"}
_MEASURES = {
    "attention": "the attention that a {noun} gets from {pooled}",
    "norm": "the length of what a {noun} passes to {pooled}",
    "share": "a {noun}'s share in the state of {pooled}",
}


class OutlineView(WeightsView):
    """The base of the views that show an outline above the weights."""

    title: str

    @abstractmethod
    def outline(self) -> Outline:
        """Return the rows."""

    @abstractmethod
    def caption(self) -> str:
        """Return how to read them."""

    def wide_blocks(self) -> Iterator[Block]:
        outline, unit = self.outline(), self.target
        if self.why.model.task != "regression":
            unit = f"{self.scale} of {unit}"
        if self.rival:
            unit += f" {'against' if self.scale == 'log-odds' else 'minus'} {self.rival}"
        if any(row.share for row in outline.rows):
            unit += " · share"
        yield Subheading(self.title, unit)
        yield outline
        yield Paragraph(self.caption(), "muted")

    def outline_text(self) -> str:
        outline, lines = self.outline(), []
        for row in outline.rows:
            value = f": {row.value}" if row.value else ""
            marker = f" ({outline.marker})" if row.decides else ""
            lines.append(f"{row.prefix}{row.text}{value}{marker}")
        return "\n".join(lines)


class SurrogateView(OutlineView):
    """The base of the views of a tree and of a rule list."""

    body: TreeBody | RulesBody
    kind: str

    def named_features(self) -> list[int]:
        return [*super().named_features(), *self.body.surrogate.used]

    def meaning(self) -> str:
        text = f"A weight is how far the {self.kind}'s value falls without that {self.noun} alone."
        return sentences(text, self.phrase_note())

    def _figures(self, part: Node | Rule, parts: Sequence[Node | Rule]) -> tuple[str, float, str]:
        """Return the value, the length of its bar and the share of one leaf or rule."""
        if self.scale == "probability" and not self.rival:
            low, high, value = 0.0, 1.0, percent(part.value)
        else:
            low, high = min(each.value for each in parts), max(each.value for each in parts)
            value = number(part.value, max(abs(low), abs(high)))
        level = min(max((part.value - low) / (high - low or 1), 0), 1)
        return value, level, f"{part.share:.0%}" if part.share >= 0.005 else "<1%"


class TreeView(SurrogateView):
    """The view of a decision tree."""

    body: TreeBody
    title, kind, size_noun = "Decision tree", "tree", "levels"

    def outline(self) -> Outline:
        nodes = self.body.surrogate.nodes
        only_leaf = OutlineRow((), "", "any edit", True, *self._figures(nodes[0], nodes))
        rows = [*self._branches(nodes[0], ())] or [only_leaf]
        return Outline(rows, f"this {input_noun(self.why)}")

    def caption(self) -> str:
        return f"Follow the branches that fit an edit of the {input_noun(self.why)}. {_SHARES}"

    def _branches(self, node: Node, above: tuple[bool, ...]) -> Iterator[OutlineRow]:
        if node.feature is None:
            return
        nodes = self.body.surrogate.nodes
        for child, is_kept in ((nodes[node.kept], True), (nodes[node.removed], False)):
            branches = (*above, is_kept)
            text = f"{'with' if is_kept else 'without'} {self.quoted_names[node.feature]}"
            figures = self._figures(child, nodes) if child.feature is None else ()
            yield OutlineRow(branches, "", text, all(branches), *figures)
            yield from self._branches(child, branches)


class RulesView(SurrogateView):
    """The view of a falling rule list."""

    body: RulesBody
    title, kind, size_noun = "Falling rule list", "rule list", "rules"

    def outline(self) -> Outline:
        rule_list, rows = self.body.surrogate, []
        for position, rule in enumerate(rule_list.rules):
            conditions = [f"{self.quoted_names[index]} is kept" for index in rule.kept]
            conditions += [f"{self.quoted_names[index]} is left out" for index in rule.removed]
            if conditions:
                keyword, text = "else if" if position else "if", " and ".join(conditions)
            else:
                keyword, text = ("else", "any other edit") if position else ("", "any edit")
            figures = self._figures(rule, rule_list.rules)
            rows.append(OutlineRow((), keyword, text, position == rule_list.fired, *figures))
        return Outline(rows, f"this {input_noun(self.why)}")

    def caption(self) -> str:
        return (
            f"The first rule that fits an edit of the {input_noun(self.why)} decides, and the "
            f"values fall. {_SHARES}"
        )


class AccountView(OutlineView):
    """The view of the steps that a glass box took."""

    body: AccountBody
    title = "The model's working"

    def outline(self) -> Outline:
        why, steps = self.why, self.body.account.steps
        ranked = sorted(
            range(len(steps)), key=lambda at: (not steps[at].features, -abs(steps[at].amount))
        )
        rest = set(ranked[_MAX_STEPS - 1 :] if len(steps) > _MAX_STEPS else ())
        lines = [("start", "before any word is read", self.body.account.start)]
        for at, step in enumerate(steps):
            if at not in rest:
                lines.append(("add", one_line(step.text), step.amount))
            elif at == min(rest):
                amount = sum(steps[other].amount for other in rest)
                lines.append(("add", f"{len(rest):,} other steps", amount))
        answer = f"{self.target}: {score_text(why, why.prediction[why.target])}"
        lines.append(("total", answer, sum(amount for _, _, amount in lines)))
        largest = max(abs(amount) for _, _, amount in lines)
        rows = [
            OutlineRow((), key, text, key == "total", number(x, largest, "+"), x / (largest or 1))
            for key, text, x in lines
        ]
        return Outline(rows, "its answer")

    def caption(self) -> str:
        return "The steps add up to the model's answer. A word counts once, however often it comes."

    def meaning(self) -> str:
        text = f"A weight is a {self.noun}'s share of the steps above."
        if self.scale == "margin":
            text += (
                f" The margin is the score of {self.target}, less the mean of the other labels'."
            )
        return text


class PairsView(WeightsView):
    """The view of interactions."""

    body: PairsBody

    def named_features(self) -> list[int]:
        return [*super().named_features(), *self._paired_features()]

    def wide_blocks(self) -> Iterator[Block]:
        return super().wide_blocks() if self.body.single_terms else self._pair_blocks()

    def later_blocks(self) -> Iterator[Block]:
        if self.body.single_terms:
            yield from self._pair_blocks()

    @cached_property
    def _shown_pairs(self) -> tuple[Pair, ...]:
        """All pairs, or the strongest few where they only add to a surrogate's weights."""
        return self.body.pairs[: _PAIRS_OF_SURROGATE if self.body.single_terms else None]

    def _pairs_to_tell(self) -> list[FeaturePair]:
        pairs = (self.why.pairs or [])[:1]
        if not self.body.single_terms:
            return pairs
        least = np.inf if has_groups(self.why) else np.abs(self.why.weights).max()
        return [pair for pair in pairs if abs(pair.weight) > max(least, Z95 * pair.stderr)]

    def _pair_blocks(self) -> Iterator[Block]:
        count, shown = len(self.body.pairs), self._shown_pairs
        note = f"the strongest {len(shown)} of {count}" if len(shown) < count else ""
        yield Subheading("Pairs that act together", note)
        if not self.body.pairs:
            none = "acts together" if self.body.exact else "stands out from the sampling error"
            yield Paragraph(f"No pair {none}.", "muted")
            return
        passages = self.passages(self.strengths())
        runs = [run for passage in passages for run in (TextRun(" / "), *passage.runs)][1:]
        is_linkable = {*self._paired_features()} <= {run.feature for run in runs}
        if is_linkable and not has_groups(self.why):
            yield WordLinks(runs, [(p.first, p.second, p.weight) for p in shown])
        yield self._pair_chart()
        score = "the contrast" if self.why.contrast else self.target
        yield Paragraph(
            f"A pair's weight is what the two {self.noun}s add to {score} together, beyond "
            "the sum of what each adds without the other. Under zero, one undoes the other, or "
            "they make the same point twice.",
            "muted",
        )

    def brief_bars(self) -> list[Bar]:
        count = len(self._pairs_to_tell()) if self.body.single_terms else _PAIRS_IN_BRIEF
        return [*super().brief_bars(), *self._pair_chart().bars[:count]]

    def rows(self) -> list[dict[str, Any]]:
        if self.body.single_terms:  # Its table has one shape, whether or not pairs were found.
            return super().rows()
        rows = [row | _partner_columns(None) for row in super().rows()]
        for rank, pair in enumerate(self.why.pairs or (), 1):
            row = feature_row(pair.first, weight=pair.weight, stderr=pair.stderr, rank=rank)
            rows.append(row | _partner_columns(pair.second))
        return rows

    def _paired_features(self) -> list[int]:
        return [index for pair in self._shown_pairs for index in (pair.first, pair.second)]

    def _pair_chart(self) -> BarChart:
        why, notes, specs = self.why, location_notes(self.why), []
        names, limit = short_texts(why), 17 if has_groups(why) else 22
        for pair in self._shown_pairs:
            ends = (pair.first, pair.second)
            texts = (f"region {i}" if why.image else one_line(names[i], limit) for i in ends)
            note = "; ".join(dict.fromkeys(notes[i] for i in ends if notes[i]))
            half_width = None if self.body.exact else Z95 * pair.stderr
            specs.append(
                BarSpec(
                    (" × " if has_groups(why) else " + ").join(texts), pair.weight, half_width, note
                )
            )
        return BarChart(*place_bars(specs))


def _partner_columns(feature: Feature | None) -> dict[str, Any]:
    return {f"partner_{name}": getattr(feature, name, None) for name in ("text", "field", "spans")}


class InternalsView(WeightsView):
    """The view of attention and of gradients."""

    body: InternalsBody

    def legend(self) -> tuple[str, str]:
        if self.body.inside.signed:
            return super().legend()
        if self.scale == "gradient":
            return "sensitive (unsigned: neither for nor against)", ""
        negative = "negative" if self.why.weights.min() < 0 else ""
        return "attended to (unsigned, and blind to the label)", negative

    def meaning(self) -> str:
        why, inside, noun = self.why, self.body.inside, self.noun
        score = f"the {self.scale} of {self.target}"
        if self.rival:
            score += f" against {self.rival}"
        if path := inside.path:
            change, gap = (number(each, abs(path.change), "+") for each in (path.change, path.gap))
            return (
                f"A weight is a {noun}'s part in the change of {score}, {change}, from a baseline "
                f"of {one_line(path.baseline, 30)} tokens to this text. The completeness gap is "
                f"{gap} after {path.steps:,} steps. Special tokens stay as they are."
            )
        if inside.signed:
            text = f"A weight is a first-order guess at what a {noun}'s embedding adds to {score}."
        elif inside.class_specific:
            text = (
                f"A weight is how sharply the score of {self.target} reacts to a {noun}'s "
                "embedding. It is unsigned: it does not tell for from against."
            )
        else:
            pooled = f"{_POOLED[inside.pooled or 'all']}, which the classifier pools"
            what = _MEASURES.get(why.scale, _MEASURES["attention"]).format(noun=noun, pooled=pooled)
            text = (
                f"A weight is {what}, in {number_ranges('layer', inside.layers)}. "
                "It is blind to the class, and unsigned: it does not tell for from against."
            )
        has_fixed = why.run.fixed or why.model.hypothesis_template
        others = "Special tokens and fixed text" if has_fixed else "Special tokens"
        return f"{text} {others} take {inside.elsewhere:.0%} of all weight."
