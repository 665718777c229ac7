"""Cutting a text into words or characters, as the lime package does."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TypeAlias

import numpy as np

from whyso.core.errors import InputError, SettingError, cause, quote
from whyso.core.types import Indices, Masks, Span

Split: TypeAlias = str | re.Pattern[str] | Callable[[str], Iterable[str]]


class IndexedText:
    """A text as a list of pieces, each a separator or an occurrence of a numbered word.

    Its public attributes are those of the lime package's `IndexedString`.
    """

    def __init__(
        self, raw: str, pieces: list[str], words: Container[str], bow: bool, mask_string: str
    ) -> None:
        self.raw, self.as_list, self.bow, self.mask_string = raw, pieces, bow, mask_string
        self.as_np = np.array(pieces, dtype=object)
        self.string_start = np.cumsum([0, *map(len, pieces)])[:-1]
        groups: dict[object, list[int]] = {}
        for at, piece in enumerate(pieces):
            if piece in words:
                groups.setdefault(piece if bow else at, []).append(at)
        self._groups = list(groups.values())
        self.inverse_vocab = [pieces[group[0]] for group in self._groups]
        self.positions = self._groups if bow else np.array(self._groups, dtype=int).ravel()
        self._word_of_piece = np.full(len(pieces), -1)
        numbers = [number for number, group in enumerate(self._groups) for _ in group]
        self._word_of_piece[[*chain.from_iterable(self._groups)]] = numbers

    def raw_string(self) -> str:
        """Return the whole text."""
        return self.raw

    def num_words(self) -> int:
        """Return the number of features. With `bow`, repeats of a word are one."""
        return len(self.inverse_vocab)

    def word(self, id_: int) -> str:
        """Return the word that has this number."""
        return self.inverse_vocab[id_]

    def string_position(self, id_: int) -> Indices:
        """Return where each occurrence of a word starts."""
        return np.asarray(self.string_start[self._groups[id_]])

    def spans(self) -> list[tuple[Span, ...]]:
        """Return the spans of each word's occurrences."""
        spans = [*pairwise([*self.string_start.tolist(), sum(map(len, self.as_list))])]
        return [tuple(map(spans.__getitem__, group)) for group in self._groups]

    def inverse_removing(self, words_to_remove: Iterable[int]) -> str:
        """Return the text without these words, or with the mask string for them if `bow` is off."""
        mask = np.ones((1, self.num_words()), dtype=bool)
        mask[0, list(words_to_remove)] = False
        return self.build_texts(mask)[0]

    def build_texts(self, masks: Masks) -> list[str]:
        """Return the text of each mask: (masks, words)."""
        # The last column, which -1 picks, keeps the separators.
        padded = np.column_stack([masks, np.ones(len(masks), dtype=bool)])
        fill = np.array(["" if self.bow else self.mask_string], dtype=object)
        kept = (row[self._word_of_piece] for row in padded)
        return ["".join(np.where(row, self.as_np, fill).tolist()) for row in kept]


class IndexedString(IndexedText):
    """A text cut into words: between the matches of a pattern, or by a tokenizer function."""

    def __init__(
        self,
        raw_string: str,
        split_expression: Split = r"\W+",
        bow: bool = True,
        mask_string: str | None = None,
    ) -> None:
        if callable(split_expression):
            tokens = _tokenize(raw_string, split_expression)
            pieces, words = list(_with_separators(raw_string, tokens)), set(tokens)
        else:
            separator = _compile_separator(split_expression)
            cuts = (bound for match in separator.finditer(raw_string) for bound in match.span())
            pieces = [raw_string[a:b] for a, b in pairwise([0, *cuts]) if a < b]
            words = {piece for piece in set(pieces) if not separator.match(piece)}
        super().__init__(raw_string, pieces, words, bow, _mask_or(mask_string, "UNKWORDZ"))


class IndexedCharacters(IndexedText):
    """A text cut into code points, white space included."""

    def __init__(self, raw_string: str, bow: bool = True, mask_string: str | None = None) -> None:
        mask = _mask_or(mask_string, "\0")
        super().__init__(raw_string, list(raw_string), set(raw_string), bow, mask)


def _mask_or(mask_string: object, default: str) -> str:
    if not isinstance(mask_string, str | None):
        raise SettingError(f"mask_string must be a text or None, not {quote(mask_string)}.")
    return default if mask_string is None else mask_string


def _compile_separator(expression: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        compiled = re.compile(expression)
        # With the end as a separator too, a last line break is never part of a word.
        return re.compile(f"{compiled.pattern}|$", compiled.flags)
    except (re.error, TypeError) as error:
        raise SettingError(
            "split_expression must be a regular expression or a function, and "
            f"{quote(expression)} is neither ({error})."
        ) from None


def _tokenize(text: str, tokenizer: Callable[[str], Iterable[str]]) -> list[str]:
    try:
        return list(tokenizer(text))
    except Exception as error:
        raise InputError(
            f"split_expression failed on {quote(text)} ({cause(error)}). As a function, it must "
            "take a text and return its tokens."
        ) from error


def _with_separators(text: str, tokens: Sequence[str]) -> Iterator[str]:
    position = 0
    for token in tokens:
        start = text.find(token, position) if isinstance(token, str) else -1
        if start < 0:
            raise InputError(
                f"split_expression gave the token {quote(token)}, which is not in the text after "
                f"offset {position}. Make it return the text's own parts, unchanged and in order."
            )
        if start > position:
            yield text[position:start]
        yield token
        position = start + len(token)
    if position < len(text):
        yield text[position:]
