"""What a reader calls a readable model and its parts."""

from whyso.formatting import counted

NOUNS = {
    "linear": ("linear model", "word"),
    "tree": ("tree", "test"),
    "rules": ("falling rule list", "rule"),
    "automaton": ("automaton", "arc"),
}


def described(kind: str, size: int) -> str:
    """As in "a tree of 15 tests"."""
    name, unit = NOUNS[kind]
    return f"{'an' if kind == 'automaton' else 'a'} {name} of {counted(size, unit)}"
