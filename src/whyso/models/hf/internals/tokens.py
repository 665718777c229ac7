"""A text's tokens, placed in the user's own string and grouped into words."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from whyso.core.internals import Token
from whyso.core.layout import trim
from whyso.core.types import FieldName, Span
from whyso.units import breaks

OUTPUT = "output"  # The field of a decoder's text.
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


def decoded(tokenizer: Any, ids: list[int], after: Sequence[int] = ()) -> tuple[str, list[Placed]]:
    """The text of generated tokens, and the part of it that each one added.

    `after` are some tokens before them, without which a first space may be lost.
    """

    def decode(some: Sequence[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(tokenizer.decode(some, **options))

    def text_of(count: int) -> str:
        return decode([*after, *ids[:count]])[len(decode([*after])) :]

    text, start, special = text_of(len(ids)), 0, {*tokenizer.all_special_ids}
    placed: list[Placed] = []
    for count, piece in enumerate(tokenizer.convert_ids_to_tokens(ids), 1):
        so_far = text_of(count)
        whole = text.startswith(so_far)  # Else the token ends inside a character.
        end = max(start, len(so_far)) if whole else min(start + 1, len(text))
        placed.append((piece, None if ids[count - 1] in special else OUTPUT, (start, end)))
        start = end if whole else start
    return text, placed


def _touched(words: Sequence[Span], span: Span) -> range:
    first = bisect_right(words, span[0], key=lambda word: word[1])
    return range(first, bisect_left(words, span[1], key=lambda word: word[0]))
