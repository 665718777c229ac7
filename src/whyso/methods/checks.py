"""The thresholds of the three checks, and the functions that build a `Check`."""

from whyso.core.game import Game
from whyso.core.records import Check

# Set on real sentences: see docs/benchmarks.md.
STABLE_THRESHOLD = 0.9
FITS_THRESHOLD = 0.5
MATTERS_THRESHOLD = 0.8
MAX_WORD_SHARE = 0.25  # Of the words. Groups that hold more would matter by their size alone.


def measured_check(figure: float, threshold: float, detail: str) -> Check:
    """Return a check that passes if `figure` reaches `threshold`."""
    return Check("passed" if figure >= threshold else "failed", float(figure), threshold, detail)


def skipped_check(threshold: float, reason: str) -> Check:
    """Return a check that could not be made."""
    return Check("not checked", None, threshold, reason)


def deterministic_check(game: Game, reason: str) -> Check:
    """Return the check "stable" for a result that only a random model could change."""
    if game.noise_is_known:
        return measured_check(1.0, STABLE_THRESHOLD, reason)
    return skipped_check(
        STABLE_THRESHOLD, "the budget left no call to see if the model answers at random"
    )
