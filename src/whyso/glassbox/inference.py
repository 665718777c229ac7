"""Running a glass box on a text, in the steps that a person would take."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from whyso.core.types import Floats, Indices
from whyso.glassbox.structures import (
    Arc,
    Automaton,
    ModelStructure,
    WordRules,
    WordTree,
    WordWeights,
    condition_text,
    pattern_text,
    quote_word,
)
from whyso.units import breaks

WordPositions: TypeAlias = dict[str, list[int]]
# What was found, the positions of the words that it rests on, and what it adds to each score.
InferenceStep: TypeAlias = tuple[str, Sequence[int], Floats]


class Inference(ABC):
    """A way to run one structure. The softmax of `start` plus a text's steps is the prediction."""

    start: Floats  # Each label's score before any word is read.
    operations_per_step = 1  # How many tests or additions a person makes for one step.

    @abstractmethod
    def steps(self, positions: WordPositions) -> Iterator[InferenceStep]:
        """Yield each step that a person would take, also where it adds nothing."""

    def merged_steps(self, positions: WordPositions) -> Iterator[InferenceStep]:
        """Yield the steps as an explanation lists them."""
        return self.steps(positions)

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """Return each label's probability: (texts, labels)."""
        scores = np.empty((len(texts), len(self.start)))
        for row, text in enumerate(texts):
            steps = self.steps(word_positions(folded_words(text)))
            scores[row] = sum((amounts for _, _, amounts in steps), self.start)
        # Rounded, so that a tie on paper is a tie here.
        powers = np.exp(np.round(scores - scores.max(axis=1, keepdims=True), 12))
        return np.asarray(powers / powers.sum(axis=1, keepdims=True))


class _LinearInference(Inference):
    """Takes one step for each listed word that the text has."""

    def __init__(self, body: WordWeights) -> None:
        self._weights, self.start = body.weights, _per_label(body.bias)
        self.operations_per_step = len(body.bias)

    def steps(self, positions: WordPositions) -> Iterator[InferenceStep]:
        for word, places in positions.items():
            if word in self._weights:
                yield f"has {quote_word(word)}", places, _per_label(self._weights[word])


class _AutomatonInference(_LinearInference):
    """Takes the steps of the words, and then one for each pattern."""

    def __init__(self, body: Automaton) -> None:
        super().__init__(body)
        self._patterns = [(pattern, pattern_text(pattern)) for pattern in body.patterns]
        self._classes = {name: set(words) for name, words in body.classes.items()}

    def steps(self, positions: WordPositions) -> Iterator[InferenceStep]:
        def places_of(arc: Arc) -> list[int]:
            if arc.word is not None:
                return positions.get(arc.word, [])
            members = positions.keys() & self._classes[str(arc.among)]
            return sorted(at for word in members for at in positions[word])

        yield from super().steps(positions)
        for pattern, text in self._patterns:
            matched = _match(pattern.arcs, places_of)
            yield f"has {text}", matched, _per_label(pattern.weights) * bool(matched)


class _TreeInference(Inference):
    """Takes one step for each test, from the root to a leaf."""

    def __init__(self, body: WordTree) -> None:
        self._nodes, self.start = body.nodes, np.log(body.nodes[0].scores)

    def steps(self, positions: WordPositions) -> Iterator[InferenceStep]:
        node = self._nodes[0]
        while (word := node.word) is not None:
            child = self._nodes[node.present if word in positions else node.absent]
            text = f"{'has' if word in positions else 'lacks'} {quote_word(word)}"
            yield text, positions.get(word, ()), np.log(child.scores) - np.log(node.scores)
            node = child


class _RulesInference(Inference):
    """Takes one step for each rule, down to the first that matches."""

    def __init__(self, body: WordRules) -> None:
        self._rules = [(rule, condition_text(rule)) for rule in body.rules[:-1]]
        # For each rule, the scores of the texts that reach it, and of those that it matches.
        matched, rows = np.array([(rule.chance, rule.rows + 2) for rule in body.rules]).T
        reached = (np.cumsum((matched * rows)[::-1]) / np.cumsum(rows[::-1]))[::-1]
        self._reached, self._matched = (
            np.log(np.column_stack([1 - p, p] if body.positive else [p, 1 - p]))
            for p in (reached, matched)
        )
        self.start = self._reached[0]

    def steps(self, positions: WordPositions) -> Iterator[InferenceStep]:
        for at, (rule, text) in enumerate(self._rules):
            blocking = []
            if all(word in positions for word in rule.has):
                blocking = [place for word in rule.lacks for place in positions.get(word, ())]
                if not blocking:
                    places = [place for word in rule.has for place in positions[word]]
                    change = self._matched[at] - self._reached[at]
                    yield f"meets rule {at + 1}: {text}", places, change
                    return
            change = self._reached[at + 1] - self._reached[at]
            yield f"fails rule {at + 1}: {text}", blocking, change

    def merged_steps(self, positions: WordPositions) -> Iterator[InferenceStep]:
        """Yield the steps, with each run of rules that fail for want of words as one."""

        def lacks_words(numbered: tuple[int, InferenceStep]) -> bool:
            text, places, _ = numbered[1]
            return text.startswith("fails") and not places

        for can_merge, run in groupby(enumerate(self.steps(positions), 1), lacks_words):
            numbers, steps = zip(*run, strict=True)
            if can_merge and len(steps) > 1:
                total = np.sum([amounts for _, _, amounts in steps], axis=0)
                yield f"fails rules {numbers[0]} to {numbers[-1]}", [], total
            else:
                yield from steps


_INFERENCES: dict[type, Callable[[Any], Inference]] = {
    WordWeights: _LinearInference,
    Automaton: _AutomatonInference,
    WordTree: _TreeInference,
    WordRules: _RulesInference,
}


def inference_for(body: ModelStructure) -> Inference:
    """Return the object that runs this structure."""
    return _INFERENCES[type(body)](body)


def fold_word(word: str) -> str:
    """Return a word in lower case and in NFC, with plain apostrophes."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word).lower().replace("’", "'")


def folded_words(text: str) -> list[str]:
    """Return the words of a text, each folded."""
    return [fold_word(text[start:end]) for start, end in breaks.words(text)]


def word_positions(words: Sequence[str]) -> WordPositions:
    """Return the positions of each distinct word."""
    positions: WordPositions = {}
    for at, word in enumerate(words):
        positions.setdefault(word, []).append(at)
    return positions


def _per_label(weights: Sequence[float]) -> Floats:
    return np.array((0.0, *weights) if len(weights) == 1 else weights)


def _match(arcs: Sequence[Arc], places_of: Callable[[Arc], list[int]]) -> list[int]:
    """Return the words of every match of a pattern, so that none is left once they are removed."""
    reached = [np.array(places_of(arcs[0]), dtype=int)]
    for arc in arcs[1:]:
        if not len(reached[-1]):
            return []
        reached.append(_following(np.array(places_of(arc), dtype=int), reached[-1], arc.gap))
    if not len(reached[-1]):
        return []
    for at in reversed(range(len(arcs) - 1)):
        # The same test, with the text read backwards, drops the places that lead nowhere.
        places, later = -reached[at][::-1], -reached[at + 1][::-1]
        reached[at] = -_following(places, later, arcs[at + 1].gap)[::-1]
    return sorted(set(np.concatenate(reached).tolist()))


def _following(places: Indices, earlier: Indices, gap: int | None) -> Indices:
    """Return those places that come after one of `earlier`, within the gap."""
    before = np.searchsorted(earlier, places) - 1
    near = gap is None or places - earlier[before] - 1 <= min(gap, 2**31)
    return places[(before >= 0) & near]
