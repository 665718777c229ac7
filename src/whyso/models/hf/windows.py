"""Reading a text that is longer than the network's limit, one window after another."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from whyso.core.errors import InputError
from whyso.core.layout import TrackedText
from whyso.core.types import Floats
from whyso.models.hf.encoding import Encoder, Texts

_LEEWAY = 0.1  # How far a cut may move to reach the end of a sentence, as a share of a window.
_FEWEST_TOKENS = 8
_STOPS = ".!?\n。！？"

Shares: TypeAlias = list[tuple[Texts, float]]  # Windows, each with its share in the mean.


class Cuts(NamedTuple):
    """Which text of a pair is cut, and where each of its windows but the first begins."""

    which: int = 0
    offsets: tuple[int, ...] = ()

    def apply(self, texts: Texts) -> list[Texts]:
        """The windows. The other text of a pair is in each."""
        before, text, after = texts[: self.which], texts[self.which], texts[self.which + 1 :]
        bounds = pairwise((0, *self.offsets, len(text)))
        return [(*before, text[start:end].strip(), *after) for start, end in bounds]


def find_cuts(encoder: Encoder, texts: Texts) -> Cuts | None:
    """Into as few windows as fit, of about equal length. Of a pair, the longer text is cut."""
    if encoder.fits(texts):
        return None
    places = [encoder.spans(text) or [] for text in texts]
    which = max(range(len(texts)), key=lambda at: len(places[at]))
    text, starts = texts[which], [start for start, _ in places[which]]
    room = (encoder.limit or 0) - (encoder.length(texts) - len(starts))
    for number in count(max(2, len(starts) // max(room, 1))):
        if min(room, 2 * len(starts) // number) < _FEWEST_TOKENS:
            break
        bounds = [0, *(_cut(text, starts, at / number, number) for at in range(1, number)), None]
        filled = [start for start, end in pairwise(bounds) if text[start:end].strip()]
        cuts = Cuts(which, tuple(start or 0 for start in filled[1:]))
        if all(map(encoder.fits, cuts.apply(texts))):
            return cuts
    raise InputError(
        f"The model's {encoder.limit} tokens leave no room for a window of one text beside the "
        "whole of the other. Shorten one of them, or leave out `windows`."
    )


def shared_cuts(encoder: Encoder, passes: Sequence[Texts]) -> Cuts | None:
    """One cut for all passes over an input. An edit keeps that of the untouched input."""
    for which, text in enumerate(passes[0]):
        if isinstance(text, TrackedText) and text.cuts:
            return Cuts(which, text.cuts)
    return find_cuts(encoder, max(passes, key=encoder.length) if passes[1:] else passes[0])


def in_windows(encoder: Encoder, texts: Texts) -> list[Texts]:
    """The windows of a text or a pair, cut afresh."""
    cuts = find_cuts(encoder, texts)
    return cuts.apply(texts) if cuts else [texts]


def shares_of(encoder: Encoder, inputs: Sequence[Sequence[Texts]]) -> list[Shares]:
    """The windows of each pass of each input."""

    @cache
    def fitted(window: Texts) -> list[Texts]:
        """An edit may have left a window too long, or with no token that a decoder could pool."""
        length = encoder.length(window)
        if length > (encoder.limit or length):
            return in_windows(encoder, window)
        return [window] if length else []

    def shares(windows: list[Texts]) -> Shares:
        groups = [*filter(None, map(fitted, windows))] or [windows[:1]]
        return [(each, 1 / len(groups) / len(group)) for group in groups for each in group]

    found = []
    for passes in inputs:
        cuts = shared_cuts(encoder, passes)
        found += [shares(cuts.apply(texts)) if cuts else [(texts, 1.0)] for texts in passes]
    return found


def averaged(
    groups: Sequence[Shares],
    logits_of: Callable[[list[Texts]], Iterator[tuple[list[int], Floats]]],
) -> Iterator[tuple[list[int], Floats]]:
    """Yield the positions of some groups, and the mean of each one's logits.

    A window that several long texts hold is run once.
    """
    users: dict[tuple[Texts, int | None], list[tuple[int, float]]] = defaultdict(list)
    for owner, group in enumerate(groups):
        for window, share in group:
            users[window, None if group[1:] else owner].append((owner, share))
    keys, waiting, sums = [*users], [*map(len, groups)], np.zeros((len(groups), 0))
    for rows, logits in logits_of([window for window, _ in keys]):
        sums = sums if sums.size else np.zeros((len(groups), logits.shape[1]))
        ready = []
        for row, own in zip(rows, logits, strict=True):
            for owner, share in users[keys[row]]:
                sums[owner] += share * own
                waiting[owner] -= 1
                ready += [owner] * (not waiting[owner])
        if ready:
            yield ready, sums[ready]


def _cut(text: str, starts: list[int], share: float, windows: int) -> int:
    """The start of a token near this share of them: of a sentence if it can be, else of a word."""
    aim, leeway = round(share * len(starts)), int(_LEEWAY * len(starts) / windows)

    def flaw(token: int) -> tuple[bool, bool, int]:
        before = text[max(0, starts[token] - 3) : starts[token]]
        apart = before[-1:].isspace() or text[starts[token]].isspace()
        ended = before.rstrip(" ")[-1:] in {*_STOPS} and (apart or not before[-1].isascii())
        return not ended, not apart, abs(token - aim)

    last = bisect_left(starts, len(text)) - 1
    return starts[min(range(max(1, aim - leeway), min(aim + leeway, last) + 1), key=flaw)]
