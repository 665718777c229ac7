"""Notes and errors, which go to standard error so that the result can be piped."""

import sys

from whyso.formatting import one_line


def tell(message: str) -> None:
    """One line, in which nothing of the user's can act on the terminal."""
    print(f"whyso: {one_line(message, 2_000)}", file=sys.stderr)
