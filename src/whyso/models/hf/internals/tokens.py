"""Placing tokens in the user's own text, and grouping them into words."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from whyso.core.internals import Token
from whyso.core.layout import trim
from whyso.core.types import FieldName, Span
from whyso.models.hf.encoding import LocatedToken
from whyso.units import breaks

OUTPUT_FIELD = "output"  # The field of a decoder's text.


def group_into_words(
    located: Iterable[LocatedToken], texts: Mapping[FieldName, str]
) -> tuple[Token, ...]:
    """Number each token's word. Words that share a token count as one."""
    words = {name: breaks.words(text) for name, text in texts.items()}
    tokens: list[Token] = []
    last_word = -1  # The last word of its text that the tokens so far overlap.
    for piece, field, span in located:
        number = tokens[-1].word + 1 if tokens else 0
        if field is None:
            tokens.append(Token(piece, None, (), piece, number))
            last_word = -1
            continue
        start, end = trim(texts[field], span) or span
        text = texts[field][start:end]
        # A lone space is how some vocabularies begin the next word.
        overlapped = _overlapping(words[field], start, end + 1 if text == " " else end)
        if overlapped and tokens and tokens[-1].field == field and overlapped[0] <= last_word:
            number -= 1
        last_word = overlapped[-1] if overlapped else -1
        tokens.append(Token(text, field, ((start, end),), piece, number))
    return tuple(tokens)


def decode_and_locate(
    tokenizer: Any, ids: list[int], preceding: Sequence[int] = ()
) -> tuple[str, list[LocatedToken]]:
    """Return the text of generated tokens, and the part of it that each one added.

    `preceding` are some tokens before them, without which a first space may be lost.
    """

    def decode(count: int) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(tokenizer.decode([*preceding, *ids[:count]], **options))

    skipped, special = len(decode(0)), {*tokenizer.all_special_ids}
    text, start, tokens = decode(len(ids))[skipped:], 0, []
    for count, piece in enumerate(tokenizer.convert_ids_to_tokens(ids), 1):
        so_far = decode(count)[skipped:]
        is_complete = text.startswith(so_far)  # Else the token ends inside a character.
        end = max(start, len(so_far)) if is_complete else min(start + 1, len(text))
        field = None if ids[count - 1] in special else OUTPUT_FIELD
        tokens.append(LocatedToken(piece, field, (start, end)))
        start = end if is_complete else start
    return text, tokens


def _overlapping(words: Sequence[Span], start: int, end: int) -> range:
    first = bisect_right(words, start, key=lambda word: word[1])
    return range(first, bisect_left(words, end, key=lambda word: word[0]))
