"""Dividing the words of a long text into a few groups, by their hints.

The *key* groups hold the strongest words of one sign in one stretch of the text. The other words
are in *pools*, each of words with a like hint. A pool is given less to explain than a key group.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from whyso.core.main_reasons import TOP_COUNT
from whyso.core.records import Feature, GroupKind
from whyso.core.segments import Segments
from whyso.core.types import Floats, Indices, Masks
from whyso.methods.checks import MAX_WORD_SHARE
from whyso.methods.lime.refine.hints import Hints
from whyso.methods.stability import MIN_TOP_SHARE, top_features
from whyso.units import breaks

_KEY_MASS = 0.9  # Of all hints. Where a few words hold this much, no others are key words.
# The shares of the words that stand apart, as the clearest of their side.
_CLEAREST_FOR, _CLEAREST_AGAINST = 0.015, 0.005
_POOL_DOUBT = 0.5  # What a word may do unhinted, as a share of the pooled words' mean hint.
_SPLIT_WEIGHT = 0.7  # What each part of a divided pool may weigh, beside the last top feature.
_MAX_SPLIT = _NAMED_WORDS = 3
_MAX_CLAUSE = 60  # In words. A longer run has lost its punctuation.
_MIN_POOLED_FIELD = 40  # The words of a shorter field that are not key words make one pool.


class GroupCounts(NamedTuple):
    """How many groups to aim at. More say more, and need more edits."""

    keys: int  # Besides the clearest few of each side. With 0, each side is one group.
    pools: int


def clause_numbers(segments: Segments, longest: int) -> Indices:
    """Return the number of each word's clause. One of more than `longest` words is divided."""
    ends = {
        name: [end for _, end in breaks.clauses(text)]
        for name, text in segments.document.texts.items()
    }
    keys = [
        (each.field, bisect_right(ends[each.field], each.spans[0][0]) if each.spans else 0)
        for each in segments.features
    ]
    clauses = np.cumsum([0, *(one != other for one, other in pairwise(keys))])
    lengths = np.bincount(clauses)[clauses]
    places = np.arange(len(clauses)) - np.searchsorted(clauses, clauses)
    parts = places * -(-lengths // longest) // lengths
    return np.cumsum(np.r_[0, (np.diff(clauses) != 0) | (np.diff(parts) != 0)])


def group_words(words: Segments, hints: Hints, counts: GroupCounts) -> Segments:
    """Return the segments whose features are groups of these words, in the order of their first."""
    support, features = hints.support, words.features
    clauses = clause_numbers(words, _MAX_CLAUSE)
    in_text = np.array([bool(each.spans) for each in features])
    is_key = _key_words(np.where(in_text, support, 0), hints.decisive, words.word_counts)
    found: list[tuple[Indices, GroupKind]] = [
        (group, "key") for group in _key_groups(hints, is_key, clauses, counts.keys)
    ]
    pools = _pool_numbers(support, in_text & ~is_key, counts.pools)
    grouped = {int(at): features[at] for at in np.flatnonzero(~in_text)}
    for name in words.document.texts:
        is_own = in_text & np.array([each.field == name for each in features])
        numbers = pools * (is_own.sum() >= _MIN_POOLED_FIELD)
        own = [(group[is_own[group]], kind) for group, kind in found]
        for number in range(counts.pools):
            own.append((np.flatnonzero(is_own & ~is_key & (numbers == number)), "pool"))
        for group, kind in own:
            if len(group):
                grouped[int(group[0])] = _feature(words, group, support, kind)
    return replace(words, features=tuple(grouped[at] for at in sorted(grouped)))


def split_pools(words: Segments, groups: Segments, support: Floats, weights: Floats) -> Segments:
    """Return the groups, with each pool that rivals the top key groups divided by its hints."""
    sizes = np.abs(weights)
    keys = np.where([each.group == "pool" for each in groups.features], 0, sizes)
    if not len(top := top_features(keys)):
        return groups
    weakest = keys[top[-1]] if len(top) == TOP_COUNT else MIN_TOP_SHARE * keys.max()
    places = {(each.field, each.spans): at for at, each in enumerate(words.features)}
    found = {}
    for feature, size in zip(groups.features, sizes.tolist(), strict=True):
        own = [places[feature.field, (span,)] for span in feature.spans]
        count = min(ceil(size / (_SPLIT_WEIGHT * weakest)), _MAX_SPLIT, len(own))
        if feature.group != "pool" or count < 2:
            found[own[0] if own else places[feature.field, ()]] = feature
            continue
        for part in np.array_split(sorted(own, key=lambda at: support[at]), count):
            found[min(part)] = _feature(words, np.sort(part), support, "pool")
    return replace(words, features=tuple(found[at] for at in sorted(found)))


def _key_words(support: Floats, decisive: int, word_counts: Indices) -> Masks:
    """Return the strongest words. The supporters that it takes to change sides come first."""
    priority = np.abs(support)
    ranked = np.argsort(-priority, kind="stable")
    needed = np.searchsorted(np.cumsum(priority[ranked]), _KEY_MASS * priority.sum()) + 1
    priority[ranked[needed:]] = 0
    most = MAX_WORD_SHARE * word_counts.sum()
    supporters = np.argsort(-support, kind="stable")[: min(decisive, int(0.85 * most))]
    priority[supporters] *= 1 + 1e6 * (support[supporters] > 0)
    ranked = np.argsort(-priority, kind="stable")
    fits = (np.cumsum(word_counts[ranked]) <= most) & (priority[ranked] > 0)
    fits[int(MAX_WORD_SHARE * len(ranked)) :] = False
    return np.isin(np.arange(len(support)), ranked[fits])


def _key_groups(hints: Hints, is_key: Masks, clauses: Indices, count: int) -> Iterator[Indices]:
    """Yield the clearest few of each side, and `count` groups with about equal sums of hints."""
    sizes, support = np.abs(hints.support), hints.support
    ranked = np.argsort(-sizes, kind="stable")
    ranked = ranked[is_key[ranked]]
    if not count:
        yield from (np.sort(ranked[sign * support[ranked] > 0]) for sign in (1, -1))
        return
    if len(ranked) <= count + 2:
        yield from ranked[:, None]
        return
    sides = []
    for sign, share in ((1, _CLEAREST_FOR), (-1, _CLEAREST_AGAINST)):
        own = ranked[sign * support[ranked] > 0]
        clearest, others = np.split(own, [max(1, int(share * min(len(support), 5 * len(ranked))))])
        yield np.sort(clearest)
        sides.append(others)
    supporters, opponents = sides
    mass_for, mass_against = sizes[supporters].sum(), sizes[opponents].sum()
    against = min(round(count * mass_against / (mass_for + mass_against or 1)), count - 1)
    yield from _by_place(opponents, sizes, clauses, max(against, 1))
    count -= against
    # The words that decide are not mixed with weaker ones, which would hide them.
    first = max(round(count * sizes[supporters[: hints.decisive]].sum() / (mass_for or 1)), 2)
    first = min(first, count - (hints.decisive < len(supporters) / 2 and count > 1))
    is_first = _equal_parts(sizes[supporters], count) < first
    yield from _by_place(supporters[is_first], sizes, clauses, first)
    yield from _by_place(supporters[~is_first], sizes, clauses, count - first)


def _by_place(words: Indices, sizes: Floats, clauses: Indices, count: int) -> Iterator[Indices]:
    """Yield the words of each of some stretches of text. No clause is divided."""
    if len(words):
        words = np.sort(words)
        parts = _equal_parts(np.bincount(clauses[words], sizes[words]), count)[clauses[words]]
        yield from (words[parts == part] for part in np.unique(parts))


def _pool_numbers(support: Floats, is_pooled: Masks, count: int) -> Indices:
    """Return each pooled word's pool, from those that lean against to those that lean for."""
    numbers, words = np.zeros(len(support), dtype=np.intp), np.flatnonzero(is_pooled)
    hinted = support[words]
    if hinted.any():
        # Words with one hint stay together, since nothing tells them apart.
        _, level = np.unique(hinted, return_inverse=True)
        mass = np.bincount(level, np.abs(hinted) + _POOL_DOUBT * np.abs(hinted).mean())
        numbers[words] = _equal_parts(mass, count)[level]
    elif not support.any():  # With no hint at all, only their places tell the words apart.
        numbers[words] = _equal_parts(np.ones(len(words)), count)
    return numbers


def _equal_parts(masses: Floats | Indices, count: int) -> Indices:
    """Return the part of each item, where a row of them is cut into parts of about equal mass."""
    middles = (np.cumsum(masses) - masses / 2) / (masses.sum() or 1)
    return np.asarray(np.minimum(middles * count, count - 1), dtype=np.intp)


def _feature(words: Segments, group: Indices, support: Floats, kind: GroupKind) -> Feature:
    """Return the feature of some words. In its text, " … " stands for any others between them."""
    first, sizes = words.features[group[0]], np.abs(support[group]) * words.word_counts[group]
    text, spans = words.document.texts[first.field], [words.features[at].spans[0] for at in group]
    parts = [first.text]
    for (_, end), (start, stop) in pairwise(spans):
        parts += [" … " if text[end:start].strip() else text[end:start], text[start:stop]]
    # Words that tie with all the others would be named by chance.
    strongest = np.argsort(-sizes, kind="stable")[: _NAMED_WORDS + 1]
    named = strongest[sizes[strongest] > sizes[strongest[-1]]].tolist()
    return Feature("".join(parts), first.field, (*spans,), group=kind, named_by=(*named,))
