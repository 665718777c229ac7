"""The replacement for `lime.exceptions`."""

from whyso.core.errors import Error

__all__ = ["LimeError"]


class LimeError(Error):
    """Raised where lime raises it: for an `Explanation` of an unknown mode."""
