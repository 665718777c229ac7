"""The outcome of one check."""

from whyso.core.game import Game
from whyso.core.records import Check

# Set on real sentences: see docs/benchmarks.md.
STABLE = 0.9
FITS = 0.5
MATTERS = 0.8


def measured_check(figure: float, threshold: float, detail: str) -> Check:
    return Check("passed" if figure >= threshold else "failed", float(figure), threshold, detail)


def skipped_check(threshold: float, reason: str) -> Check:
    return Check("not checked", None, threshold, reason)


def stable_for_sure(game: Game, reason: str) -> Check:
    """For a result that no seed can change, provided that the model is not random."""
    if game.noise_is_known:
        return measured_check(1.0, STABLE, reason)
    return skipped_check(STABLE, "the budget left no call to see if the model answers at random")


def percent(share: float) -> str:
    """Rounded down, so that a figure just under its threshold never reads as reaching it."""
    return f"{int(100 * share + 1e-6)}%"
