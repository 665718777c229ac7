"""The bars that attention must clear. They are conventions, since the papers set none."""

from collections.abc import Mapping

from whyso.core.records import Metric

# The measure of each test, its bar, and whether it passes above the bar or below it.
CRITERIA = {
    "attention-deletion": (0.5, True),
    "adversary": (0.2, False),  # Of a divergence that is at most 0.69.
    "sooner": (0.0, True),
    "kept/uniform": (0.9, False),
}


def apply_criteria(scores: Mapping[str, Metric]) -> dict[str, bool | None]:
    """Return whether each test passed: None unless its whole interval is on one side of its bar."""
    outcomes: dict[str, bool | None] = {}
    for measure, (bar, passes_above) in CRITERIA.items():
        score = scores.get(measure)
        if (
            score is None
            or score.low is None
            or score.high is None
            or score.low <= bar < score.high
        ):
            outcomes[measure] = None
        else:
            outcomes[measure] = (score.low > bar) == passes_above
    return outcomes
