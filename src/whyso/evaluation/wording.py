"""The sentences that an evaluation of methods stores."""

from collections.abc import Mapping

from whyso.evaluation.intervals import MIN_ROWS
from whyso.evaluation.recommendation import Recommendation
from whyso.evaluation.result import MethodScores
from whyso.formatting import joined, number

# What it takes to measure each kind that not every model and data set allows.
REQUIREMENTS = {
    "truth": (
        'It takes a column "truth" of spans, or a sparse linear model or a tree on word counts.'
    ),
    "randomisation": "This model cannot be randomised. Pass a twin of it as `randomised`.",
    "plausibility": 'It takes people\'s rationales, as in a column "rationales" of spans.',
}
_MAX_NAMES = 20


def describe_recommendation(found: Recommendation, results: Mapping[str, MethodScores]) -> str:
    """Return the verdict: which method to use, and why the others are ruled out."""
    if not found.rows:
        return "No method is recommended: only faithfulness can rank them, and it was not measured."
    if found.rows < MIN_ROWS:
        return f"No method is recommended: that takes {MIN_ROWS} rows that all can explain."
    notes = {
        "Not shown to beat a random order: {}.": found.like_random,
        "Much the same on a model with random weights, so ruled out: {}.": found.model_blind,
        "Worse than random: {}. Are the weights for the predicted label?": found.worse_than_random,
        "Not run on the randomised model: {}.": found.unchecked,
    }
    sentences = [_describe_best(found, results)]
    sentences += [note.format(joined(names, _MAX_NAMES)) for note, names in notes.items() if names]
    if not found.eligible and found.like_random != found.worse_than_random:
        sentences.append("More rows may tell.")
    return " ".join(sentences)


def _describe_best(found: Recommendation, results: Mapping[str, MethodScores]) -> str:
    if not found.eligible:
        return "No method is recommended."
    rows, best = f"on these {found.rows:,} rows", found.eligible[0]
    if len(found.tied) > 1:
        margin = number(found.tie_margin, 10 * found.tie_margin)
        tie = (
            f"A tie: {rows}, {joined(found.tied, _MAX_NAMES)} are level in faithfulness. The "
            f"highest is not shown to lead by more than {margin}, a twentieth of its lead over a "
            "random order."
        )
        costs = {results[name].calls for name in found.tied}
        if len(costs - {None}) < 2:
            return tie
        among = " of those that were counted" if None in costs else ""
        return f"{tie} Use {found.tied[0]}, which takes the fewest calls{among}."
    if len(found.eligible) == 1:
        return f"Use {best}: {rows} it is more faithful than a random order."
    second = found.eligible[1]
    lead = found.means[best] - found.means[second]
    among = " of those that are not ruled out" if len(found.eligible) < len(found.means) else ""
    return (
        f"Use {best}: {rows} it is the most faithful{among}. Compared row by row, it leads "
        f"{second} by {number(lead, 10 * lead)}."
    )
