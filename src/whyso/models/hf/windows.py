"""Reading a text that is longer than the network's limit, one window after another."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import count, pairwise

import numpy as np

from whyso.core.errors import InputError
from whyso.core.types import Floats, Indices
from whyso.models.hf.encoding import Encoder, Texts

_LEEWAY = 0.1  # How far a cut may move to reach the end of a sentence, as a share of a window.
_FEWEST_TOKENS = 8
_STOPS = ".!?\n。！？"


def in_windows(encoder: Encoder, texts: Texts) -> list[Texts]:
    """As few as fit, of about equal length. Of a pair, the longer text is cut."""
    if encoder.fits(texts):
        return [texts]
    places = [encoder.spans(text) or [] for text in texts]
    which = max(range(len(texts)), key=lambda at: len(places[at]))
    text, starts = texts[which], [start for start, _ in places[which]]
    room = (encoder.limit or 0) - (encoder.length(texts) - len(starts))
    for number in count(max(2, len(starts) // max(room, 1))):
        if min(room, 2 * len(starts) // number) < _FEWEST_TOKENS:
            break
        cuts = [0, *(_cut(text, starts, at / number, number) for at in range(1, number)), len(text)]
        windows = [
            (*texts[:which], part, *texts[which + 1 :])
            for start, end in pairwise(cuts)
            if (part := text[start:end].strip())
        ] or [(*texts[:which], "", *texts[which + 1 :])]
        if all(map(encoder.fits, windows)):
            return windows
    raise InputError(
        f"The model's {encoder.limit} tokens leave no room for a window of one text beside the "
        "whole of the other. Shorten one of them, or leave out `windows`."
    )


def averaged(
    groups: Sequence[Sequence[Texts]],
    logits_of: Callable[[list[Texts]], Iterator[tuple[list[int], Floats]]],
) -> Iterator[tuple[list[int], Floats]]:
    """Yield the positions of some groups of windows, and the mean of each one's logits."""
    sizes = np.array([len(group) for group in groups])
    owners: Indices = np.repeat(np.arange(len(groups)), sizes)
    waiting, sums = sizes.copy(), np.zeros((len(groups), 0))
    for rows, logits in logits_of([window for group in groups for window in group]):
        sums = sums if sums.size else np.zeros((len(groups), logits.shape[1]))
        np.add.at(sums, owners[rows], logits)
        np.subtract.at(waiting, owners[rows], 1)
        if len(ready := np.unique(owners[rows][waiting[owners[rows]] == 0])):
            yield ready.tolist(), sums[ready] / sizes[ready, None]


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
