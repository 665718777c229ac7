"""Which method to use. Only faithfulness ranks them, and a tie is called a tie."""

from collections.abc import Mapping

from whyso.evaluation.entrants import BASELINE
from whyso.evaluation.intervals import FEWEST_ROWS
from whyso.evaluation.ledger import Ledger
from whyso.evaluation.result import MethodScores
from whyso.formatting import joined, number

# Of correlations with the randomised model's weights. True sizes are alike in any two models that
# skip the same words, so their bar is higher.
_BLIND = {"signed/randomised": 0.5, "sizes/randomised": 0.9}

# Row by row, even a trifling lead can be sure. This share of the best's lead over chance is a tie.
_TRIFLING = 0.05


def recommend(ledger: Ledger, results: Mapping[str, MethodScores]) -> tuple[tuple[str, ...], str]:
    """The methods that tie for the best, the cheapest first, and the reasons in words."""
    table = ledger.table("faithfulness")
    if not table:
        return (
            (),
            "No method is recommended: only faithfulness can rank them, and it was not measured.",
        )
    chance = table.pop(BASELINE)
    if len(chance) < FEWEST_ROWS:
        return (
            (),
            f"No method is recommended: that takes {FEWEST_ROWS} rows that all can explain.",
        )

    def beats(name: str, other: str | None, comparisons: int, by: float = 0) -> bool:
        # Row by row, and with the risk shared among all comparisons of this kind.
        gaps = table[name] - (chance if other is None else table[other])
        return (ledger.interval(gaps, 0.05 / max(comparisons, 1)).low or 0) > by + 1e-9

    idle = [name for name in table if not beats(name, None, len(table))]
    blind = [name for name in table if _is_blind(results[name])]
    sound = [name for name in table if name not in idle + blind]
    notes = [f"Not shown to beat a random order: {joined(idle, 20)}."] * bool(idle)
    notes += [
        f"Much the same on a model with random weights, so ruled out: {joined(blind, 20)}."
    ] * bool(blind)
    backward = [name for name in idle if (ledger.interval(table[name] - chance).high or 0) < 0]
    notes += [
        f"Worse than random: {joined(backward, 20)}. Are the weights for the predicted label?"
    ] * bool(backward)
    unchecked = [name for name in sound if "signed/randomised" not in results[name].scores]
    if unchecked and "signed/randomised" in ledger.measures:
        notes.append(f"Not run on the randomised model: {joined(unchecked, 20)}.")
    if not sound:
        notes += ["More rows may tell."] * (idle != backward)
        return (), " ".join(["No method is recommended.", *notes])
    best = max(sound, key=lambda name: table[name].mean())
    slack = _TRIFLING * float((table[best] - chance).mean())
    tied = [name for name in sound if not beats(best, name, len(sound) - 1, slack)]
    costs = {name: results[name].calls for name in tied}
    tied.sort(key=lambda name: (costs[name] is None, costs[name], -table[name].mean()))
    rows = f"on these {len(chance):,} rows"
    if len(tied) > 1:
        lead = (
            f"A tie: {rows}, {joined(tied, 20)} are level in faithfulness. The highest is not "
            f"shown to lead by more than {number(slack, 10 * slack)}, a twentieth of its lead over "
            "a random order."
        )
        if len({*costs.values()} - {None}) > 1:
            known = " of those that were counted" * (None in costs.values())
            lead += f" Use {tied[0]}, which takes the fewest calls{known}."
    elif len(sound) == 1:
        lead = f"Use {best}: {rows} it is more faithful than a random order."
    else:
        second = max((name for name in sound if name != best), key=lambda n: table[n].mean())
        gap = float((table[best] - table[second]).mean())
        among = " of those that are not ruled out" * (len(sound) < len(table))
        lead = (
            f"Use {best}: {rows} it is the most faithful{among}. Compared row by row, it leads "
            f"{second} by {number(gap, 10 * gap)}."
        )
    return tuple(tied), " ".join([lead, *notes])


def _is_blind(result: MethodScores) -> bool:
    scores = ((result.scores.get(measure), bar) for measure, bar in _BLIND.items())
    return any(score is not None and (score.low or 0) > bar for score, bar in scores)
