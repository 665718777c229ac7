"""Shares as percentages that claim "all" or "none" only where that is so."""

from whyso.views.text import percent


def percentage(share: float, places: int = 1) -> str:
    """A share to so many decimals, or to more where it would round to 0% or 100%."""
    exact = round(share, 12)
    misleads = 0 < exact < 1 and round(100 * exact, places) in (0, 100)
    return percent(exact) if misleads else f"{exact:.{places}%}"
