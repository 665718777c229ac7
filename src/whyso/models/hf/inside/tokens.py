"""A text's tokens, placed in the user's own string and grouped into words."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence

from whyso.core.capture import Token
from whyso.core.layout import trim
from whyso.core.types import FieldName, Span
from whyso.units import breaks

Placed = tuple[str, FieldName | None, Span]  # The vocabulary's spelling, and where it lies.


def tokens_of(placed: Iterable[Placed], texts: Mapping[FieldName, str]) -> tuple[Token, ...]:
    """Tokens that share a word, and words that share a token, become one word."""
    words = {name: breaks.words(text) for name, text in texts.items()}
    tokens: list[Token] = []
    reach = -1  # The last word that the tokens so far touch.
    for piece, field, span in placed:
        number = tokens[-1].word + 1 if tokens else 0
        if field is None:
            tokens.append(Token(piece, None, (), piece, number))
            reach = -1
            continue
        span = trim(texts[field], span) or span
        # A lone space is how some vocabularies begin the next word.
        leads = texts[field][slice(*span)] == " "
        touched = _touched(words[field], (span[0], span[1] + leads))
        if touched and tokens and tokens[-1].field == field and touched[0] <= reach:
            number -= 1
        reach = touched[-1] if touched else -1
        tokens.append(Token(texts[field][slice(*span)], field, (span,), piece, number))
    return tuple(tokens)


def _touched(words: Sequence[Span], span: Span) -> range:
    first = bisect_right(words, span[0], key=lambda word: word[1])
    return range(first, bisect_left(words, span[1], key=lambda word: word[0]))
