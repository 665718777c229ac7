"""What became of an edit that the user made, in words and numbers."""

from math import tanh
from typing import TYPE_CHECKING, Any

from whyso.core.explanation import Explanation
from whyso.formatting import number, percent, sanitize
from whyso.views.explanation.decisions import flips, name_decision
from whyso.views.explanation.names import gives_only_decisions, score_name, target_name

if TYPE_CHECKING:
    from whyso.api.whatif import WhatIf


def describe_outcome(why: Explanation, edit: "WhatIf") -> dict[str, Any]:
    """Return the edited texts, and the score before, as expected and after, for the workbench."""
    named = {
        "Before": edit.before,
        "The explanation expected": edit.expected,
        "The model says": edit.actual,
    }
    values = {name: value for name, value in named.items() if value is not None}
    rows: list[tuple[str, str, float | None]] = []  # A name, a figure, the length of a bar.
    has_probabilities = edit.scale in ("log-odds", "probability") and not gives_only_decisions(why)
    if has_probabilities and why.versus is None:
        title = f"Probability of {target_name(why)}"
        for name, x in values.items():
            probability = 0.5 + 0.5 * tanh(x / 2) if edit.scale == "log-odds" else min(max(x, 0), 1)
            rows.append((name, percent(probability), probability))
    else:
        title, largest = score_name(why), max(map(abs, values.values()))
        rows = [(name, number(x, largest), None) for name, x in values.items()]
    verdict = note = ""
    if not why.output and (made := name_decision(why, edit.scores)):
        verdict = f"The decision {'flips to' if flips(why, edit.scores) else 'stays'} {made.name}."
    if edit.expected is None:
        note = "This method makes no claim about edits."
    elif edit.replaced:
        note = "The explanation knows nothing of new words: it expects only what leaving out does."
    texts = [sanitize(str(value)) for value in edit.values]
    return {"texts": texts, "title": title, "rows": rows, "verdict": verdict, "note": note}
