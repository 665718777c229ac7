"""Choosing the method to recommend. Only faithfulness ranks them, and a tie stays a tie."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from whyso.core.types import Floats
from whyso.evaluation.attributors import BASELINE
from whyso.evaluation.intervals import MIN_ROWS, Measurements, bootstrap_mean
from whyso.evaluation.result import MethodScores

# A method fails the sanity check where its weights on the randomised model correlate more than
# this. True sizes are alike in any two models that skip the same words, so their bar is higher.
_MAX_CORRELATIONS = {"signed/randomised": 0.5, "sizes/randomised": 0.9}
# Row by row, even a trifling lead can be sure. This share of the best's lead over chance is a tie.
_TIE_SHARE = 0.05


@dataclass
class Recommendation:
    """The outcome of comparing the methods' faithfulness, row by row."""

    rows: int  # The number that every method has. 0 if faithfulness was not measured.
    means: dict[str, float] = field(default_factory=dict)  # Without the baseline.
    like_random: list[str] = field(default_factory=list)  # Not shown to beat the baseline.
    worse_than_random: list[str] = field(default_factory=list)
    model_blind: list[str] = field(default_factory=list)  # Much the same with random weights.
    eligible: list[str] = field(default_factory=list)  # All others, the most faithful first.
    unchecked: list[str] = field(default_factory=list)  # Eligible, but not run on random weights.
    tied: list[str] = field(default_factory=list)  # For the best, the cheapest first.
    tie_margin: float = 0.0  # The largest lead that counts as a tie.


def recommend(
    scores: Measurements, results: Mapping[str, MethodScores], seed: int
) -> Recommendation:
    """Compare the methods with the baseline, and then with the best of them."""
    table = scores.on_common_rows("faithfulness")
    if len(table.get(BASELINE, ())) < MIN_ROWS:
        return Recommendation(len(table.get(BASELINE, ())))
    baseline = table.pop(BASELINE)
    means = {name: float(values.mean()) for name, values in table.items()}

    def exceeds(leads: Floats, margin: float, comparisons: int) -> bool:
        # The risk is shared among all comparisons of one kind.
        return (bootstrap_mean(leads, seed, 0.05 / max(comparisons, 1)).low or 0) > margin + 1e-9

    found = Recommendation(len(baseline), means)
    for name, values in table.items():
        if not exceeds(values - baseline, 0, len(table)):
            found.like_random.append(name)
            if (bootstrap_mean(values - baseline, seed).high or 0) < 0:
                found.worse_than_random.append(name)
        if _is_model_blind(results[name]):
            found.model_blind.append(name)
    eligible = [name for name in table if name not in found.like_random + found.model_blind]
    if not eligible:
        return found
    if "signed/randomised" in scores:
        found.unchecked = [n for n in eligible if "signed/randomised" not in results[n].scores]
    found.eligible = sorted(eligible, key=lambda name: -means[name])
    best = table[found.eligible[0]]
    found.tie_margin = margin = _TIE_SHARE * float((best - baseline).mean())
    tied = [n for n in found.eligible if not exceeds(best - table[n], margin, len(eligible) - 1)]
    found.tied = sorted(tied, key=lambda name: (results[name].calls is None, results[name].calls))
    return found


def _is_model_blind(result: MethodScores) -> bool:
    return any(
        measure in result.scores and (result.scores[measure].low or 0) > limit
        for measure, limit in _MAX_CORRELATIONS.items()
    )
