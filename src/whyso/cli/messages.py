"""Notes and errors, which go to standard error so that the result can be piped."""

import sys

from whyso.formatting import one_line


def print_note(message: str) -> None:
    """Print one line to standard error, without any control characters of the user's text."""
    print(f"whyso: {one_line(message, 2_000)}", file=sys.stderr)
