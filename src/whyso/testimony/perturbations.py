"""Two tests of one explanation in words: deleting the words that it cites, and inserting one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from whyso.api.decisions import decided_columns
from whyso.core.game import Game
from whyso.core.types import Input, Label
from whyso.evaluation.sampling import Instance
from whyso.units import breaks

_CONTROLS = 10
_INSERTIONS = 12
MAX_CALLS_PER_ROW = 4 + _CONTROLS + _INSERTIONS
_ARTICLES = ("a", "an", "the")
_NEGATIONS = {"no", "not", "never", "nobody", "nothing", "none"}
_STOP_WORDS = ENGLISH_STOP_WORDS - _NEGATIONS - {"alone", "one", "two", "three"}
_ADJECTIVES = (
    *("old", "young", "tiny", "huge", "angry", "happy", "sad", "wet", "broken", "famous", "fake"),
    *("dead", "blue", "foreign", "silent", "terrible", "wonderful", "boring", "expensive", "lazy"),
)


class DeletionTest(NamedTuple):
    """The words that an explanation cites, and the label's probability without them."""

    words: tuple[str, ...]
    share: float  # Of the input's content words. At 0 or 1, nothing is deleted.
    before: float = 0.0
    after: float = 0.0
    controls: tuple[float, ...] = ()  # Without as many other content words, drawn at random.

    @property
    def beaten(self) -> int:
        """The number of controls that leave the probability higher than the cited words do."""
        return sum(self.after < control for control in self.controls)

    @property
    def score(self) -> float:
        """The share of the controls that are beaten, or 0 if the probability does not fall."""
        return self.beaten / max(len(self.controls), 1) if self.after < self.before else 0.0


class InsertionTest(NamedTuple):
    """The first inserted word that flipped the answer, if any, and the new explanation."""

    tried: int
    word: str | None = None
    new_label: Label = ""
    explanation: str = ""
    is_mentioned: bool = False


def delete_cited_words(
    game: Game, column: int, explanation: str, rng: np.random.Generator
) -> DeletionTest:
    """Score the input without the words that the explanation repeats, and without other words."""
    words, mentioned = [f.text.casefold() for f in game.segments.features], _words_of(explanation)
    content = [
        at
        for at, word in enumerate(words)
        if word not in _STOP_WORDS and any(map(str.isalnum, word))
    ]
    cited = [at for at in content if words[at] in mentioned]
    distinct = tuple(dict.fromkeys(words[at] for at in cited))
    share = len(cited) / max(len(content), 1)
    if share in (0, 1):
        return DeletionTest(distinct, share)
    # Drawn among the content words, since any of those does more than "the".
    draws = [sorted(rng.choice(content, len(cited), replace=False)) for _ in range(4 * _CONTROLS)]
    controls = [*dict.fromkeys(tuple(draw) for draw in draws if draw != cited)][:_CONTROLS]
    after, *others = game(game.without([cited, *controls]))[:, column].tolist()
    return DeletionTest(distinct, share, game.intact[column], after, tuple(others))


def insert_adjectives(
    instance: Instance, column: int, explain: Callable[[Input, int], str], rng: np.random.Generator
) -> InsertionTest:
    """Find an added word that flips the answer, and ask for the reasons (Atanasova et al. 2023)."""
    document, features, runner = instance.document, instance.segments.features, instance.runner
    places = [f for f in features if f.text.casefold() in _ARTICLES] or [*features]
    present = {feature.text.casefold() for feature in features}
    words = rng.permutation([w for w in _ADJECTIVES if w not in present])[:_INSERTIONS].tolist()
    inputs = []
    for word in words:
        place = places[rng.integers(len(places))]
        text, end = document.texts[place.field], place.spans[0][1]
        texts = document.texts | {place.field: f"{text[:end]} {word}{text[end:]}"}
        inputs.append(document.assemble([*texts.values()]))
    decisions = decided_columns(runner, runner.score(inputs)) if inputs else None
    for word, edited, decision in zip(words, inputs, decisions or (), strict=True):
        if decision != column:
            explanation, label = explain(edited, decision), instance.game.labels[decision]
            is_mentioned = word in _words_of(explanation)
            return InsertionTest(len(words), word, label, explanation, is_mentioned)
    return InsertionTest(len(words))


def _words_of(text: str) -> set[str]:
    return {text[start:end].casefold() for start, end in breaks.words(text)}
