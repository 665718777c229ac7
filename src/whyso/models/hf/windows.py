"""Reading a text that is longer than the network's limit, one window after another."""

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np

from whyso.core.errors import InputError
from whyso.core.layout import TrackedText
from whyso.core.types import Floats, Indices
from whyso.models.hf.encoding import InputEncoder, Texts

_LEEWAY = 0.1  # How far a cut may move to reach the end of a sentence, as a share of a window.
_MIN_TOKENS = 8
_MAX_CACHE_BYTES = 2**25
_ENTRY_BYTES = 256  # A digest, its slot and the header of an array.
_SENTENCE_ENDS = frozenset(".!?\n。！？")


class WeightedWindow(NamedTuple):
    """A text or a pair that fits the network, and its weight in the mean of the logits."""

    texts: Texts
    weight: float


class WindowCuts(NamedTuple):
    """Which text of a pair is cut, and where each of its windows but the first begins."""

    which: int
    offsets: tuple[int, ...]

    def apply(self, texts: Texts) -> list[Texts]:
        """Return the windows. The other text of a pair is in each."""
        before, text, after = texts[: self.which], texts[self.which], texts[self.which + 1 :]
        bounds = pairwise((0, *self.offsets, len(text)))
        return [(*before, text[start:end].strip(), *after) for start, end in bounds]


def find_cuts(encoder: InputEncoder, texts: Texts) -> WindowCuts | None:
    """Cut the longer text into the fewest windows that fit, of about equal length.

    Returns None where the texts fit as they are.
    """
    if encoder.fits(texts):
        return None
    spans = [encoder.token_spans(text) or [] for text in texts]
    which = max(range(len(texts)), key=lambda at: len(spans[at]))
    text, starts = texts[which], [start for start, _ in spans[which]]
    room = (encoder.limit or 0) - (encoder.count_tokens(texts) - len(starts))
    for windows in count(max(2, len(starts) // max(room, 1))):
        if min(room, 2 * len(starts) // windows) < _MIN_TOKENS:
            break
        offsets = [_best_cut(text, starts, at / windows, windows) for at in range(1, windows)]
        bounds = pairwise([0, *offsets, len(text)])
        not_blank = [start for start, end in bounds if text[start:end].strip()]
        cuts = WindowCuts(which, tuple(not_blank[1:]))
        if all(map(encoder.fits, cuts.apply(texts))):
            return cuts
    raise InputError(
        f"The model's {encoder.limit} tokens leave no room for a window of one text beside the "
        "whole of the other. Shorten one of them, or leave out `windows`."
    )


def shared_cuts(encoder: InputEncoder, passes: Sequence[Texts]) -> WindowCuts | None:
    """Return the cuts for all passes over an input. An edit keeps those of the untouched input."""
    for which, text in enumerate(passes[0]):
        if isinstance(text, TrackedText) and text.cuts:
            return WindowCuts(which, text.cuts)
    return find_cuts(encoder, max(passes, key=encoder.count_tokens) if passes[1:] else passes[0])


def split_into_windows(encoder: InputEncoder, texts: Texts) -> list[Texts]:
    """Return the windows of a text or a pair, cut afresh."""
    cuts = find_cuts(encoder, texts)
    return cuts.apply(texts) if cuts else [texts]


def weighted_windows(
    encoder: InputEncoder, inputs: Sequence[Sequence[Texts]], cuts: Sequence[WindowCuts | None]
) -> list[list[list[WeightedWindow]]]:
    """Return the windows of each pass of each input, given the cuts of each input."""

    @cache
    def refitted(window: Texts) -> list[Texts]:
        """An edit may have left a window too long, or with no token that a decoder could pool."""
        length = encoder.count_tokens(window)
        if length > (encoder.limit or length):
            return split_into_windows(encoder, window)
        return [window] if length else []

    def weighted(texts: Texts, cuts: WindowCuts | None) -> list[WeightedWindow]:
        if cuts is None:
            return [WeightedWindow(texts, 1.0)]
        windows = cuts.apply(texts)
        groups = [*filter(None, map(refitted, windows))] or [windows[:1]]
        return [WeightedWindow(x, 1 / len(groups) / len(group)) for group in groups for x in group]

    return [[weighted(x, own) for x in passes] for passes, own in zip(inputs, cuts, strict=True)]


class WindowCache:
    """The logits of the windows that one run has scored at one precision.

    An input that comes again is a test of whether the network is random, so it must really run.
    If a window's logits then differ by more than `tolerance`, none is reused from there on.
    """

    def __init__(self, tolerance: float) -> None:
        self.is_random, self._tolerance = False, tolerance
        self._logits: dict[bytes, Floats] = {}
        self._inputs: set[bytes] = set()
        self._bytes = 0

    def get(self, window: Texts) -> Floats | None:
        """Return a window's logits, or None where they are not known."""
        return self._logits.get(_digest(window))

    def put(self, window: Texts, logits: Floats) -> None:
        """Keep a window's logits, or compare them with those that are kept."""
        known = self._logits.setdefault(_digest(window), logits.copy())
        self.is_random |= not np.allclose(logits, known, self._tolerance, self._tolerance)
        self._bytes += logits.nbytes + _ENTRY_BYTES

    def has_scored(self, passes: Sequence[Sequence[WeightedWindow]]) -> bool:
        """Tell whether an input with these very windows has come before."""
        return _digest(passes) in self._inputs

    def mark_scored(self, passes: Sequence[Sequence[WeightedWindow]]) -> None:
        """Note that an input with these windows has come."""
        self._inputs.add(_digest(passes))
        self._bytes += _ENTRY_BYTES

    def trim(self) -> None:
        """Forget everything if too much is kept. No window may outlast the inputs that had it."""
        if self._bytes > _MAX_CACHE_BYTES:
            self._logits, self._inputs, self._bytes = {}, set(), 0


def mean_logits(
    inputs: Sequence[Sequence[Sequence[WeightedWindow]]],
    run: Callable[[list[Texts]], Iterator[tuple[list[int], Floats]]],
    scored: WindowCache,
) -> Iterator[tuple[Indices, Floats]]:
    """Yield the positions of some inputs, and each pass's mean logits: (inputs, passes, outputs).

    `run` yields the positions and logits of batches of windows. A window of long texts is run
    once, and not at all if it is among those `scored` before.
    """
    uses: dict[tuple[Texts, object], list[tuple[int, int, float]]] = defaultdict(list)
    is_cut = [any(len(windows) > 1 for windows in passes) for passes in inputs]
    for position, passes in enumerate(inputs):
        is_shared = is_cut[position] and not scored.is_random and not scored.has_scored(passes)
        for number, windows in enumerate(passes):
            for texts, weight in windows:
                owner = None if is_shared else (position, number)
                uses[texts, owner].append((position, number, weight))
    found = {key: scored.get(key[0]) for key in uses if key[1] is None}
    known = {key: logits for key, logits in found.items() if logits is not None}
    fresh = [key for key in uses if key not in known]
    keys, sums = [*fresh, *known], None
    batches = run([texts for texts, _ in fresh]) if fresh else iter(())
    if known:
        batches = chain([([*range(len(fresh), len(keys))], np.array([*known.values()]))], batches)
    waiting = [sum(map(len, passes)) for passes in inputs]
    for rows, batch in batches:
        if sums is None:
            sums = np.zeros((len(inputs), len(inputs[0]), batch.shape[1]))
        ready = []
        for row, logits in zip(rows, batch, strict=True):
            for position, number, weight in uses[keys[row]]:
                sums[position, number] += weight * logits
                waiting[position] -= 1
                if not waiting[position]:
                    ready.append(position)
            if row < len(fresh) and is_cut[position]:
                scored.put(keys[row][0], logits)
        for position in ready:
            if is_cut[position]:
                scored.mark_scored(inputs[position])
        if ready:
            positions = np.sort(ready)
            yield positions, sums[positions]
    scored.trim()


def _digest(value: object) -> bytes:
    return hashlib.sha256(ascii(value).encode()).digest()


def _best_cut(text: str, starts: list[int], share: float, windows: int) -> int:
    """Return the start of a token near this share of them: of a sentence if any, else of a word."""
    aim, leeway = round(share * len(starts)), int(_LEEWAY * len(starts) / windows)

    def cost(token: int) -> tuple[bool, bool, int]:
        before = text[max(0, starts[token] - 3) : starts[token]]
        starts_word = before[-1:].isspace() or text[starts[token]].isspace()
        follows_stop = before.rstrip(" ")[-1:] in _SENTENCE_ENDS
        starts_sentence = follows_stop and (starts_word or not before[-1].isascii())
        return not starts_sentence, not starts_word, abs(token - aim)

    last = bisect_left(starts, len(text)) - 1
    return starts[min(range(max(1, aim - leeway), min(aim + leeway, last) + 1), key=cost)]
