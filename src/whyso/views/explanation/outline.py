"""A tree, a rule list or a model's working, as rows to read from the top."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from whyso.core.bodies import Account
from whyso.core.explanation import Explanation
from whyso.core.surrogates import RuleList, Tree
from whyso.formatting import number, one_line, percent
from whyso.views.explanation.names import label_name, quoted, score_text, subject

_MOST_STEPS = 12


@dataclass(frozen=True)
class Row:
    """A branch, a leaf or a rule. Only the last two have a value."""

    branches: tuple[bool, ...]  # For it and each branch above it: whether another follows.
    keyword: str
    text: str
    taken: bool  # Whether the untouched input comes this way.
    value: str = ""
    level: float = 0.0  # The value, from 0 to 1; or of a step, from -1.
    share: str = ""

    @property
    def decides(self) -> bool:
        return self.taken and bool(self.value)

    @property
    def drawn(self) -> str:
        """What stands before its text, with the branches in box-drawing characters."""
        above = "".join("│  " if more else "   " for more in self.branches[:-1])
        own = "".join("├─ " if more else "└─ " for more in self.branches[-1:])
        return self.keyword.ljust(8) if self.keyword else above + own


@dataclass(frozen=True)
class Outline:
    title: str
    value_title: str
    rows: list[Row]
    marker: str
    caption: str
    share_title: str = "share"

    @property
    def columns(self) -> list[str]:
        return [title for title in (self.value_title, self.share_title) if title]

    def as_text(self) -> str:
        return "\n".join(
            f"{row.drawn}{row.text}"
            + f": {row.value}" * bool(row.value)
            + f" ({self.marker})" * row.decides
            for row in self.rows
        )


def outline(why: Explanation) -> Outline | None:
    """None unless there is a model's own working, or the surrogate is a tree or a rule list."""
    if why.account:
        return _working(why, why.account)
    surrogate = why.surrogate
    if not isinstance(surrogate, Tree | RuleList):
        return None
    writer, what = _Writer(why, surrogate), subject(why)
    if isinstance(surrogate, Tree):
        title, rows = "Decision tree", list(writer.tree(surrogate))
        reading = f"Follow the branches that fit an edit of the {what}."
    else:
        title, rows = "Falling rule list", list(writer.rules(surrogate))
        reading = f"The first rule that fits an edit of the {what} decides, and the values fall."
    caption = f"{reading} A share is of the edits that end there, weighted by closeness."
    return Outline(title, _value_title(why), rows, f"this {what}", caption)


def _working(why: Explanation, account: Account) -> Outline:
    steps, target = account.steps, label_name(why, why.target)
    ranked = sorted(
        range(len(steps)), key=lambda at: (not steps[at].features, -abs(steps[at].amount))
    )
    rest = set(ranked[_MOST_STEPS - 1 :] if len(steps) > _MOST_STEPS else ())
    lines = [("start", "before any word is read", account.start)]
    for at, step in enumerate(steps):
        if at not in rest:
            lines.append(("", one_line(step.text), step.amount))
        elif at == min(rest):
            lines.append(("", f"{len(rest):,} other steps", sum(steps[i].amount for i in rest)))
    total = sum(amount for _, _, amount in lines)
    lines.append(("total", f"{target}: {score_text(why, why.prediction[why.target])}", total))
    largest = max(abs(amount) for _, _, amount in lines)
    rows = [
        Row((), key or "add", text, key == "total", number(x, largest, "+"), x / (largest or 1))
        for key, text, x in lines
    ]
    caption = "The steps add up to the model's answer. A word counts once, however often it comes."
    return Outline("The model's working", _value_title(why), rows, "its answer", caption, "")


class _Writer:
    def __init__(self, why: Explanation, surrogate: Tree | RuleList) -> None:
        self._names = quoted(why)
        values = [
            each.value
            for each in (surrogate.nodes if isinstance(surrogate, Tree) else surrogate.rules)
        ]
        self._ends = min(values), max(values)
        self._written: Callable[[float], str] = lambda value: number(value, max(map(abs, values)))
        if why.scale == "probability" and why.versus is None:
            self._ends, self._written = (0, 1), percent

    def tree(self, tree: Tree, at: int = 0, above: tuple[bool, ...] = ()) -> Iterator[Row]:
        node = tree.nodes[at]
        if node.feature is None:
            if not at:
                yield Row((), "", "any edit", True, *self._figures(node.value, node.share))
            return
        for position, kept in ((node.kept, True), (node.removed, False)):
            child, branches = tree.nodes[position], (*above, kept)
            text = f"{'with' if kept else 'without'} {self._names[node.feature]}"
            row = (branches, "", text, all(branches))
            if child.feature is None:
                yield Row(*row, *self._figures(child.value, child.share))
            else:
                yield Row(*row)
                yield from self.tree(tree, position, branches)

    def rules(self, rules: RuleList) -> Iterator[Row]:
        for position, rule in enumerate(rules.rules):
            conditions = [
                *(f"{self._names[index]} is kept" for index in rule.kept),
                *(f"{self._names[index]} is left out" for index in rule.removed),
            ]
            keyword = " ".join(["else"] * bool(position) + ["if"] * bool(conditions))
            text = " and ".join(conditions) or ("any other edit" if position else "any edit")
            figures = self._figures(rule.value, rule.share)
            yield Row((), keyword, text, position == rules.fired, *figures)

    def _figures(self, value: float, share: float) -> tuple[str, float, str]:
        low, high = self._ends
        level = min(max((value - low) / (high - low or 1), 0), 1)
        return self._written(value), level, f"{share:.0%}" if share >= 0.005 else "<1%"


def _value_title(why: Explanation) -> str:
    target = label_name(why, why.target)
    title = target if why.model.task == "regression" else f"{why.scale} of {target}"
    if why.versus is None:
        return title
    rival = label_name(why, why.versus)
    return f"{title} against {rival}" if why.scale == "log-odds" else f"{title} minus {rival}"
