"""Choosing the rivals of an output's token: what the model would otherwise have written there.

An edit that breaks a prompt's grammar lowers every token of one kind together, and one that takes
away a fact lowers one of them. So rivals are of the token's own kind, and the grammar cancels.
"""

import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

from whyso.units import breaks

CANDIDATES = 200  # The likeliest tokens, among which the rivals are chosen.
RIVALS = 20
_MIN_STEM = 3  # Characters. "Japan" is the stem of "Japanese", but "a" is not that of "an".


class Candidate(NamedTuple):
    """A token that the model might have written in the place of one of the output's."""

    id: int
    text: str  # With its leading space. Empty for a control token.
    similarity: float  # To the output's token.


def prompt_words(prompt: str) -> set[str]:
    """Return the words of a prompt, as `choose_rivals` compares them."""
    return {_folded(prompt[start:end]) for start, end in breaks.words(prompt)}


def choose_rivals(
    token: str, candidates: Sequence[Candidate], prompt: Collection[str]
) -> list[Candidate]:
    """Return the candidates that are most like a token, and are other answers.

    A respelling of the token, or a word of the prompt, would fall with the very words that the
    token rests on, and hide them. Those come last, after the tokens of another shape.
    """

    def order(other: Candidate) -> tuple[bool, bool, float]:
        is_unfit = not other.text or _respells(other.text, token) or _folded(other.text) in prompt
        return is_unfit, _shape(other.text) != _shape(token), -other.similarity

    return sorted(candidates, key=order)[:RIVALS]


def _respells(other: str, token: str) -> bool:
    """Tell whether a token is another in a different case or spacing, cut short, or inflected."""
    other, token = _folded(other), _folded(token)
    if not (other.isalpha() and token.isalpha()):
        return other == token  # 19 and 1984 are different answers.
    return token.startswith(other) or (len(token) >= _MIN_STEM and other.startswith(token))


def _shape(token: str) -> tuple[bool, str]:
    """Return whether a token begins with a space, and the Unicode category of what follows."""
    first = token.lstrip()[:1]
    return token[:1].isspace(), unicodedata.category(first) if first else ""


def _folded(token: str) -> str:
    return token.strip().casefold()
