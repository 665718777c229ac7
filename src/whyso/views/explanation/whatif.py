"""A prediction, and an edit's outcome, in words and numbers."""

from dataclasses import dataclass
from math import tanh
from typing import TYPE_CHECKING

from whyso.core.explanation import Explanation
from whyso.formatting import number, percent, sanitize
from whyso.views.explanation.decisions import decision, flips
from whyso.views.explanation.names import gives_only_decisions, label_name, quantity

if TYPE_CHECKING:
    from whyso.api.whatif import WhatIf


@dataclass(frozen=True)
class Outcome:
    texts: list[str]
    title: str
    rows: list[tuple[str, str, float | None]]  # A name, a figure, and the length of its bar.
    verdict: str
    note: str


def outcome(why: Explanation, edit: "WhatIf") -> Outcome:
    named = {
        "Before": edit.before,
        "The explanation expected": edit.expected,
        "The model says": edit.actual,
    }
    values = {name: value for name, value in named.items() if value is not None}
    rows: list[tuple[str, str, float | None]]
    has_probabilities = edit.scale in ("log-odds", "probability") and not gives_only_decisions(why)
    if has_probabilities and why.versus is None:
        odds = edit.scale == "log-odds"
        chances = (0.5 + 0.5 * tanh(x / 2) if odds else min(max(x, 0), 1) for x in values.values())
        rows = [(name, percent(x), x) for name, x in zip(values, chances, strict=True)]
        title = f"Probability of {label_name(why, why.target)}"
    else:
        largest = max(map(abs, values.values()))
        rows, title = (
            [(name, number(x, largest), None) for name, x in values.items()],
            quantity(why),
        )
    made = None if why.output else decision(why, edit.scores)
    verdict = (
        made and f"The decision {'flips to' if flips(why, edit.scores) else 'stays'} {made.name}."
    )
    note = (
        "This method makes no claim about edits."
        if edit.expected is None
        else "The explanation knows nothing of new words: it expects only what leaving out does."
        * edit.replaced
    )
    return Outcome(
        [sanitize(str(value)) for value in edit.values], title, rows, verdict or "", note
    )
