"""Hints from edits, for any model: short ones first, and then a few of the whole text."""

from collections import deque

import numpy as np

from whyso.core.game import Game
from whyso.core.types import Floats, Indices, Masks
from whyso.methods.lime.linear.choice import has_short_excerpts
from whyso.methods.lime.linear.excerpts import draw_excerpts, fit_hints
from whyso.methods.lime.refine.grouping import clause_numbers
from whyso.methods.lime.refine.hints import HintBudget, Hints, boundary_and_lead, normalised

_MAX_CLAUSE = 24  # In words. A longer one is divided, since each of its words costs a copy of it.
# Of a longer text, neighbouring clauses are scored together. The first few always are.
_MIN_SECTIONS, _MAX_SECTIONS = 8, 200
_MAX_SINGLE_WORDS = 500  # Beyond this, only the words of the strongest sections are scored.
_FIRST_REASONS = 0.15  # The share of the words that go before the sections are looked at again.
# Beside 1 for the first look at the sections.
_SECOND_LOOK_WEIGHT, _EXCERPT_WEIGHT = 0.5, 0.6
_EXCERPTS_PER_WORD = 2
_ADDITIVE = 0.98  # The correlation of what words do alone with what they do in their sections.

# These are edits of the whole text.
_BISECTIONS = 5
_SWITCHED_FOR, _SWITCHED_AGAINST = 50, 8
_ELIMINATIONS = 120

_MIN_DROP = 0.2  # Of the text's lead. A part that moves the value less can go.
_MAX_NEEDED_SHARE = 0.1  # If more of the words cannot go, the short edits know better.
_MAX_COPIED = 12  # With more words left, some are likely to be there by chance.


def hints_from_edits(game: Game, budget: HintBudget) -> Hints:
    """Return hints from short edits, mended by what the strongest words do in the whole text."""
    game(np.zeros((1, game.size), dtype=bool))  # It is the likeliest edit to change the scale.
    side = 1 if boundary_and_lead(game)[1] >= 0 else -1
    support = _ShortEdits(game, budget).support(side)
    game = game.on_scale(game.scale)
    boundary, lead = boundary_and_lead(game)
    ranked = np.argsort(-support, kind="stable")

    def margin(removed: int) -> float:
        """Return the share of the lead that is left without the strongest supporters."""
        values = budget.values(game, game.without([ranked[:removed]]))
        return float((values[0] - boundary) / lead) if len(values) and lead else 1.0

    low, high = 0, min(game.size // 2, int((support > 0).sum()))
    # What decides may be in no short edit: where the hints change little, or leave most words out.
    is_missed = margin(high) > 1 - _MIN_DROP
    if is_missed or np.mean(support == 0) > 0.5:
        kept = (support == 0) | is_missed
        needed = side * _by_elimination(game, budget, kept, _MIN_DROP * abs(lead))
        if needed.any():
            needed *= (np.abs(support).max() or 1) / np.abs(needed).max()
            return Hints(support + needed, game.size)
    for _ in range(_BISECTIONS):
        middle = (low + high) // 2
        low, high = (middle, high) if margin(middle) > 0 else (low, middle)
    # Near the boundary, the model's sureness does not hide what a single word does.
    base = game.without([ranked[: (low + high) // 2]])[0]
    chosen = np.r_[ranked[: min(_SWITCHED_FOR, game.size // 4)], ranked[-_SWITCHED_AGAINST:]]
    chosen = chosen[support[chosen] != 0]
    masks = np.tile(base, (1 + len(chosen), 1))
    masks[1 + np.arange(len(chosen)), chosen] ^= True
    values = budget.values(game, masks)
    if len(chosen := chosen[: max(len(values) - 1, 0)]):
        switched = side * (values[1:] - values[0]) * np.where(base[chosen], -1, 1)
        spread = np.sqrt(np.mean(support[chosen] ** 2))
        support[chosen] = (support[chosen] + spread * normalised(switched)) / 2
    return Hints(support, high)


class _ShortEdits:
    """Edits that keep one section of a text or less. The input's other fields are always kept."""

    def __init__(self, game: Game, budget: HintBudget) -> None:
        clauses = clause_numbers(game.segments, _MAX_CLAUSE)
        self._game, self._budget = game, budget
        self._spare = min(_SWITCHED_FOR + _SWITCHED_AGAINST + _BISECTIONS + 2, budget.calls // 5)
        count = min(max(budget.calls // 3, _MIN_SECTIONS), _MAX_SECTIONS, int(clauses[-1]) + 1)
        names = [str(each.field) for each in game.segments.features]
        self._fields = np.unique(names, return_inverse=True)[1]
        is_first = np.diff(clauses * count // (clauses[-1] + 1), prepend=-1) > 0
        is_first |= np.diff(self._fields, prepend=-1) != 0
        self._sections, self._firsts = np.cumsum(is_first) - 1, np.flatnonzero(is_first)

    def support(self, side: int) -> Floats:
        """Score each section alone, and then the words of the strongest, as far as calls allow."""
        game, sections = self._game, self._sections
        masks = self._section_of(self._firsts)
        values = self._budget.values(game, masks, spare=self._spare, required=_MIN_SECTIONS)
        effects = np.zeros(len(self._firsts))
        effects[: len(values)] = side * (values - np.median(values)) if len(values) else 0
        support = (effects / np.bincount(sections))[sections]
        most = min(_MAX_SINGLE_WORDS, max(0, self._budget.calls - self._spare) // 2)
        words = np.argsort(-np.abs(effects[sections]), kind="stable")[:most]
        drops = side * self._drops(words, np.ones(game.size, dtype=bool))
        if not len(words := words[: len(drops)]):
            return np.asarray(support)
        support /= np.sqrt(np.mean(drops**2)) or 1
        support[words] = normalised(drops)
        if len(alone := side * self._alone(words)) < len(words):
            return np.asarray(support)
        if max(np.ptp(alone), np.ptp(drops)) <= game.resolution and len(words) == game.size:
            return np.zeros(game.size)  # All words act alike, and only rounding would rank them.
        if np.ptp(alone) and np.ptp(drops) and np.corrcoef(alone, drops)[0, 1] > _ADDITIVE:
            every = side * self._alone(np.arange(min(game.size, self._budget.calls)))
            # Context changes nothing, so no other edit would tell more.
            if len(every) == game.size:
                return np.asarray(every - np.median(alone - drops))
        support[words] = (support[words] + normalised(alone - np.median(alone))) / 2
        support = normalised(support)

        # A section's strongest words hide its others.
        kept = np.ones(game.size, dtype=bool)
        kept[np.argsort(-support, kind="stable")[: int(_FIRST_REASONS * game.size)]] = False
        drops = side * self._drops(left := words[kept[words]], kept)
        left = left[: len(drops)]
        support[left] += _SECOND_LOOK_WEIGHT * normalised(drops)
        support[left] /= 1 + _SECOND_LOOK_WEIGHT / 2
        if len(words) == game.size and has_short_excerpts(game.segments):
            hinted = self._from_excerpts(side, alone[np.argsort(words)])
            # Only a word that moves the model somewhere can have an effect.
            support = normalised(support) + _EXCERPT_WEIGHT * hinted * (support != 0)
        return np.asarray(support)

    def _values(self, masks: Masks) -> Floats:
        return self._budget.values(self._game, masks, spare=self._spare)

    def _alone(self, words: Indices) -> Floats:
        masks = self._fields != self._fields[words, None]
        masks[np.arange(len(words)), words] = True
        return self._values(masks)

    def _section_of(self, words: Indices) -> Masks:
        sections, fields = self._sections, self._fields
        return np.asarray((sections == sections[words, None]) | (fields != fields[words, None]))

    def _drops(self, words: Indices, kept: Masks) -> Floats:
        """Return what each word adds to the `kept` words of its section."""
        masks = np.repeat(self._section_of(words) & kept, 2, axis=0)
        masks[2 * np.arange(len(words)) + 1, words] = False
        values = self._values(masks)
        return np.asarray(values[:-1:2] - values[1::2])

    def _from_excerpts(self, side: int, alone: Floats) -> Floats:
        """Return hints from excerpts that mix words of several sections, by one fixed design."""
        size = self._game.size
        excerpts = draw_excerpts(size, _EXCERPTS_PER_WORD * size, np.random.default_rng(0))
        if len(values := side * self._values(excerpts)) < len(excerpts):
            return np.zeros(size)
        return normalised(fit_hints(alone[:, None], excerpts, values[:, None]).in_context[:, 0])


def _by_elimination(game: Game, budget: HintBudget, kept: Masks, least: float) -> Floats:
    """Return the effects of the words that cannot go without moving the value by over `least`.

    Parts of the `kept` words go for good if they can, and are divided if not. So words are found
    even where they act only together, or repeat each other.
    """
    effects, kept = np.zeros(game.size), kept.copy()
    start = budget.values(game, kept[None])
    waiting = deque([np.flatnonzero(kept)])
    for _ in range(_ELIMINATIONS):
        if not waiting:
            break
        part = waiting.popleft()
        edit = kept & ~np.isin(np.arange(game.size), part)
        if not (len(start) and len(value := budget.values(game, edit[None]))):
            break
        drop = float(start[0] - value[0])
        if abs(drop) <= max(least, game.resolution):
            effects[part], kept = 0, edit
            continue
        effects[part] = drop / len(part)
        waiting.extend(np.array_split(part, 2) if len(part) > 1 else ())
    if np.count_nonzero(effects) > _MAX_NEEDED_SHARE * game.size:
        return np.zeros(game.size)
    # Any copy of such a word could have been the one that was left.
    texts = [each.text for each in game.segments.features]
    needed = {texts[at]: effects[at] for at in np.flatnonzero(effects)}
    return (
        np.array([needed.get(text, 0.0) for text in texts])
        if len(needed) <= _MAX_COPIED
        else effects
    )
