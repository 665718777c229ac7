"""A tree, a rule list or a model's own working, as rows to read from the top."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

from whyso.core.bodies import AccountBody, RulesBody, TreeBody
from whyso.core.surrogates import Node, Rule
from whyso.formatting import number, one_line, percent, sentences
from whyso.views.blocks import Block, Outline, OutlineRow, Paragraph, Subheading
from whyso.views.explanation.bodies.weights import WeightsView
from whyso.views.explanation.names import input_noun, quoted_names, score_text

_MAX_STEPS = 12
_SHARES = "A share is of the edits that end there, weighted by closeness."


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

    @cached_property
    def _names(self) -> list[str]:
        return quoted_names(self.why)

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
        return Outline(
            [*self._branches(nodes[0], ())] or [only_leaf], f"this {input_noun(self.why)}"
        )

    def caption(self) -> str:
        return f"Follow the branches that fit an edit of the {input_noun(self.why)}. {_SHARES}"

    def _branches(self, node: Node, above: tuple[bool, ...]) -> Iterator[OutlineRow]:
        if node.feature is None:
            return
        nodes = self.body.surrogate.nodes
        for child, is_kept in ((nodes[node.kept], True), (nodes[node.removed], False)):
            branches = (*above, is_kept)
            text = f"{'with' if is_kept else 'without'} {self._names[node.feature]}"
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
            conditions = [f"{self._names[index]} is kept" for index in rule.kept]
            conditions += [f"{self._names[index]} is left out" for index in rule.removed]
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
