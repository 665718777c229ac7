"""Building edited texts from slices of the user's own text."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from whyso.core.types import Indices, Masks, Span

FIXED = -1  # The owner of a piece that is never left out.

# Thai and Lao, Tibetan and Myanmar, Khmer, Chinese and Japanese, full-width forms.
_UNSPACED = (
    (0x0E00, 0x109F),
    (0x1780, 0x17FF),
    (0x2E80, 0x312F),
    (0x3190, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF00, 0xFFEF),
    (0x20000, 0x3FFFF),
)


class CharacterClass(IntEnum):
    """The class of a character. Two of one class, side by side, fuse into one word or sign."""

    UNSPACED = 0
    WORD = 1
    SIGN = 2

    @classmethod
    @lru_cache(maxsize=4_096)
    def of(cls, character: str) -> "CharacterClass":
        """Return the class of a character."""
        if not character.isascii() and any(a <= ord(character) <= b for a, b in _UNSPACED):
            return cls.UNSPACED
        if character.isalnum() or character == "_" or unicodedata.category(character)[0] == "M":
            return cls.WORD
        return cls.SIGN


class TrackedText(str):
    """An edited text that records where a tracked span and the model's windows now begin."""

    start: int = 0
    cuts: tuple[int, ...] = ()


class Layout:
    """A text as a row of pieces and gaps, from which edited texts are built.

    Deleting leaves one gap where there were several, the one with the most line breaks, because
    a doubled space is a token of its own to many models.

    Args:
        text: The user's text.
        owned: The span of each piece that can be left out, with the position of its feature.
        window: The part of the text that the model reads. Only that is used, so that deleting
            words never draws in text that the model had not read.
        keep_apart: Whether neighbours that would fuse ("good,bad" without its comma) get a space.
        tracked: An offset whose new place each `TrackedText` records.
        cuts: Likewise, the offsets at which windows begin.
    """

    def __init__(
        self,
        text: str,
        owned: Iterable[tuple[Span, int]],
        window: Span,
        *,
        keep_apart: bool,
        tracked: int | None = None,
        cuts: Sequence[int] = (),
    ) -> None:
        placed = sorted(owned)
        # Gap i lies before piece i, and the last one ends the text.
        self.gaps = _gaps(text, placed, window)
        if "".join(self.gaps).strip():
            placed = list(_with_fixed(text, placed, window))
            self.gaps = _gaps(text, placed, window)
        self.keep_apart = keep_apart
        self._tracked = next(
            (
                (at, tracked - start)
                for at, ((start, end), owner) in enumerate(placed)
                if tracked is not None and owner == FIXED and start <= tracked < end
            ),
            None,
        )
        # Each cut, as the first piece that ends after it and the offset in that piece.
        after = (bisect_right(placed, cut, key=lambda each: each[0][1]) for cut in cuts)
        self._cuts = [
            (at, max(0, cut - placed[at][0][0]) if at < len(placed) else 0)
            for at, cut in zip(after, cuts, strict=True)
        ]
        self.pieces = [text[start:end] for (start, end), _ in placed]
        self.owners: Indices = np.array([owner for _, owner in placed], dtype=np.intp)
        self._is_fixed = self.owners == FIXED
        self.starts, self.ends = (
            np.frombuffer(bytes(map(CharacterClass.of, map(itemgetter(end), self.pieces))), np.int8)
            for end in (0, -1)
        )

        kinds = sorted({"", " ", *self.gaps}, key=lambda gap: (gap.count("\n"), len(gap), gap))
        rank = {gap: index for index, gap in enumerate(kinds)}
        self._space = rank[" "]
        self._ranks = np.array([rank[gap] for gap in self.gaps], dtype=np.intp)
        self._kinds = np.array(kinds, dtype=object)
        self._pieces = np.array(self.pieces, dtype=object)

    def kept(self, masks: Masks) -> Masks:
        """Return which pieces each mask keeps: (masks, pieces)."""
        kept: Masks = masks.take(self.owners, axis=1)
        kept |= self._is_fixed
        return kept

    def deleting(self, masks: Masks) -> list[str]:
        """Return the text of each mask, without the pieces that it leaves out."""
        return [self._join(row.nonzero()[0]) for row in self.kept(masks)]

    def replacing(self, masks: Masks, fills: Iterable[str | Sequence[str]]) -> list[str]:
        """Return the text of each mask, with one fill, or a fill each, for the pieces left out."""
        parts = np.empty(2 * len(self.pieces) + 1, dtype=object)
        touching = np.flatnonzero(self._ranks[1:-1] == 0) if self.keep_apart else np.arange(0)
        gaps, texts = np.array(self.gaps, dtype=object), []
        for row, fill in zip(self.kept(masks), fills, strict=False):
            pieces = self._pieces.copy()
            pieces[~row] = fill
            parts[::2], parts[1::2] = gaps, pieces
            for at in touching[~(row[touching] & row[touching + 1])].tolist():
                edges = pieces[at][-1:] + pieces[at + 1][:1]
                if [*map(CharacterClass.of, edges)] == [CharacterClass.WORD] * 2:
                    parts[2 * at + 2] = " "
            texts.append(self._text(parts, None))
        return texts

    def _join(self, kept: Indices) -> str:
        if not len(kept):
            return ""
        before, after = kept[:-1], kept[1:]
        parts = np.empty(2 * len(kept) + 1, dtype=object)
        parts[0], parts[-1] = self.gaps[0], self.gaps[-1]
        parts[1::2] = self._pieces[kept]
        if len(after):
            ranks = np.maximum.reduceat(self._ranks[: after[-1] + 1], before + 1)
            if self.keep_apart:
                (touching,) = ((ranks == 0) & (after - before > 1)).nonzero()
                if len(touching):
                    edge = self.ends[before[touching]]
                    fused = (edge == self.starts[after[touching]]) & (
                        edge != CharacterClass.UNSPACED
                    )
                    ranks[touching[fused]] = self._space
            parts[2:-1:2] = self._kinds[ranks]
        return self._text(parts, kept)

    def _text(self, parts: NDArray[np.object_], kept: Indices | None) -> str:
        text = "".join(parts.tolist())
        if self._tracked is None and not self._cuts:
            return text
        starts = [0, *accumulate(map(len, parts.tolist()))]

        def moved(piece: int, offset: int) -> int:
            at = piece if kept is None else int(np.searchsorted(kept, piece))
            start = starts[2 * at + 1]
            if not offset or (kept is not None and piece not in kept[at : at + 1]):
                return start
            # What replaces a piece stays whole, on the side where the piece began.
            return start + offset if parts[2 * at + 1] == self.pieces[piece] else starts[2 * at + 2]

        placed = TrackedText(text)
        placed.start = moved(*self._tracked) if self._tracked else 0
        placed.cuts = tuple(moved(*cut) for cut in self._cuts)
        return placed


def trim(text: str, span: Span) -> Span | None:
    """Return a span without the white space at its ends, or None where nothing is left."""
    start, end = span
    piece = text[start:end]
    core = piece.strip()
    if not core:
        return None
    start += len(piece) - len(piece.lstrip())
    return start, start + len(core)


def _gaps(text: str, placed: Sequence[tuple[Span, int]], window: Span) -> list[str]:
    """Return the text before each piece, and that after the last."""
    position, gaps = window[0], []
    for (start, end), _ in placed:
        gaps.append(text[position:start])
        position = end
    return [*gaps, text[position : window[1]]]


def _with_fixed(
    text: str, owned: Sequence[tuple[Span, int]], window: Span
) -> Iterator[tuple[Span, int]]:
    """Yield the owned pieces in order, and between them the text that belongs to no feature."""
    position = window[0]
    for span, owner in owned:
        if text[position : span[0]].strip() and (between := trim(text, (position, span[0]))):
            yield between, FIXED
        yield span, owner
        position = span[1]
    if rest := trim(text, (position, window[1])):
        yield rest, FIXED
