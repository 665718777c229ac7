"""Running a readable model on one text, step by step."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whyso.core.types import Floats, Indices
from whyso.glassbox.notation import condition_text, pattern_text, quoted
from whyso.glassbox.structures import Arc, Automaton, Readable, WordRules, WordTree, WordWeights
from whyso.units.folding import folded_words

Places = dict[str, list[int]]  # Where each word of a text stands.
Made = tuple[str, Sequence[int], Floats]  # What was found, by which words, and what it adds.


@dataclass(frozen=True)
class Machine:
    """Every kind starts from a score per label, and adds to it. Their softmax is the answer."""

    body: Readable

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """(texts, labels)"""
        scores = np.array([self._scores(folded_words(text)) for text in texts])
        scores = scores.reshape(len(texts), len(self.start))
        # Rounded, so that a tie on paper is a tie here.
        powers = np.exp(np.round(scores - scores.max(axis=1, keepdims=True), 12))
        return np.asarray(powers / powers.sum(axis=1, keepdims=True))

    @cached_property
    def start(self) -> Floats:
        body = self.body
        if isinstance(body, WordWeights):
            return _per_label(body.bias)
        return self._levels[0, 0] if isinstance(body, WordRules) else np.log(body.nodes[0].scores)

    def steps(self, words: Sequence[str]) -> Iterator[Made]:
        """All that a person would have to do, also where it adds nothing."""
        places: Places = {}
        for at, word in enumerate(words):
            places.setdefault(word, []).append(at)
        if isinstance(self.body, WordTree):
            return self._descend(self.body, places)
        if isinstance(self.body, WordRules):
            return self._fall(self.body, places)
        return self._add(self.body, places)

    def _scores(self, words: Sequence[str]) -> Floats:
        return sum((amounts for _, _, amounts in self.steps(words)), self.start)

    def _add(self, body: WordWeights, places: Places) -> Iterator[Made]:
        for word, own in places.items():
            if word in body.weights:
                yield f"has {quoted(word)}", own, _per_label(body.weights[word])
        if not isinstance(body, Automaton):
            return

        def places_of(arc: Arc) -> list[int]:
            if arc.word is not None:
                return places.get(arc.word, [])
            members = self._classes[str(arc.among)]
            return sorted(at for word in places.keys() & members for at in places[word])

        for pattern, text in zip(body.patterns, self._patterns, strict=True):
            match = _match(pattern.arcs, places_of)
            yield f"has {text}", match, _per_label(pattern.weights) * bool(match)

    def _descend(self, body: WordTree, places: Places) -> Iterator[Made]:
        node = body.nodes[0]
        while (word := node.word) is not None:
            child = body.nodes[node.present if word in places else node.absent]
            text = f"{'has' if word in places else 'lacks'} {quoted(word)}"
            yield text, places.get(word, ()), np.log(child.scores) - np.log(node.scores)
            node = child

    def _fall(self, body: WordRules, places: Places) -> Iterator[Made]:
        for at, (rule, text) in enumerate(zip(body.rules, self._conditions, strict=False)):
            has = all(word in places for word in rule.has)
            blocking = [place for word in rule.lacks for place in places.get(word, ())]
            if has and not blocking:
                own = [place for word in rule.has for place in places[word]]
                yield f"meets rule {at + 1}: {text}", own, self._levels[at, 1] - self._levels[at, 0]
                return
            change = self._levels[at + 1, 0] - self._levels[at, 0]
            yield f"fails rule {at + 1}: {text}", blocking * has, change

    @cached_property
    def _levels(self) -> Floats:
        """The scores of the texts that reach each rule, and of those that it catches."""
        assert isinstance(self.body, WordRules)
        own, rows = np.array([(rule.chance, rule.rows + 2) for rule in self.body.rules]).T
        reaching = (np.cumsum((own * rows)[::-1]) / np.cumsum(rows[::-1]))[::-1]
        chances = np.column_stack([reaching, own])
        both = np.log(np.stack([1 - chances, chances], axis=-1))
        return np.asarray(both if self.body.positive else both[..., ::-1])

    @cached_property
    def _conditions(self) -> list[str]:
        return (
            [*map(condition_text, self.body.rules[:-1])] if isinstance(self.body, WordRules) else []
        )

    @cached_property
    def _patterns(self) -> list[str]:
        return [*map(pattern_text, self.body.patterns)] if isinstance(self.body, Automaton) else []

    @cached_property
    def _classes(self) -> dict[str, set[str]]:
        own = self.body.classes if isinstance(self.body, Automaton) else {}
        return {name: set(words) for name, words in own.items()}


def _per_label(weights: Sequence[float]) -> Floats:
    return np.array((0.0, *weights) if len(weights) == 1 else weights)


def _match(arcs: Sequence[Arc], places_of: Callable[[Arc], list[int]]) -> list[int]:
    """The words of every match, so that none is left once they are taken out."""
    reached = [np.array(places_of(arcs[0]), dtype=int)]
    for arc in arcs[1:]:
        if not len(reached[-1]):
            return []
        reached.append(_following(np.array(places_of(arc), dtype=int), reached[-1], arc.gap))
    if not len(reached[-1]):
        return []
    for at in reversed(range(len(arcs) - 1)):
        # The same test, with the text read backwards.
        own, later = -reached[at][::-1], -reached[at + 1][::-1]
        reached[at] = -_following(own, later, arcs[at + 1].gap)[::-1]
    return sorted(set(np.concatenate(reached).tolist()))


def _following(places: Indices, earlier: Indices, gap: int | None) -> Indices:
    """Those places that come after one of `earlier`, within the gap."""
    before = np.searchsorted(earlier, places) - 1
    near = gap is None or places - earlier[before] - 1 <= min(gap, 2**31)
    return places[(before >= 0) & near]
