"""Two tests of one explanation: of the words that it cites, and of a word that it should."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from whyso.api.decisions import decided_columns
from whyso.core.game import Game
from whyso.core.records import Check
from whyso.core.runner import Runner
from whyso.core.types import Input
from whyso.methods.checks import MATTERS, measured_check, skipped_check
from whyso.units import breaks

_CONTROLS = 10
_TRIES = 12
MOST_CALLS = 4 + _CONTROLS + _TRIES
_ARTICLES = ("a", "an", "the")
_IDLE = ENGLISH_STOP_WORDS - {
    "no",
    "not",
    "never",
    "nobody",
    "nothing",
    "none",
    "alone",
    "one",
    "two",
    "three",
}
_ADJECTIVES = (
    *("old", "young", "tiny", "huge", "angry", "happy", "sad", "wet", "broken", "famous", "fake"),
    *("dead", "blue", "foreign", "silent", "terrible", "wonderful", "boring", "expensive", "lazy"),
)


class Cited(NamedTuple):
    words: tuple[str, ...]
    share: float  # Of the input's telling words.
    check: Check


def cited_words(game: Game, label: int, said: str, rng: np.random.Generator) -> Cited:
    """Removing them should hurt the label more than removing as many other words does."""
    words, spoken = [each.text.casefold() for each in game.segments.features], _words(said)
    telling = [
        at for at, word in enumerate(words) if word not in _IDLE and any(map(str.isalnum, word))
    ]
    cited = [at for at in telling if words[at] in spoken]
    names = (*dict.fromkeys(words[at] for at in cited),)
    share = len(cited) / (len(telling) or 1)
    if not cited:
        return Cited((), 0, skipped_check(MATTERS, "it cites no word of the input"))
    if len(cited) == len(telling):
        return Cited(
            names, 1, skipped_check(MATTERS, "it repeats every word, and so singles out none")
        )
    # Drawn among the telling words, since any of those does more than "the".
    drawn = (
        sorted(rng.choice(telling, len(cited), replace=False).tolist())
        for _ in range(4 * _CONTROLS)
    )
    controls = [*dict.fromkeys((*each,) for each in drawn if each != cited)][:_CONTROLS]
    own, *others = game(game.without([cited, *controls]))[:, label].tolist()
    before, beaten = game.intact[label], sum(own < other for other in others)
    if game.output == "probability":
        detail = (
            f"without them the label goes from {before:.0%} to {own:.0%}, which is lower than "
            f"after {beaten} of {len(others)} random removals"
        )
    else:
        detail = (
            f"without them the label {'changes' if own < before else 'stays'}, and it stays after "
            f"{sum(other >= before for other in others)} of {len(others)} random removals"
        )
    return Cited(
        names, share, measured_check(beaten / (len(others) or 1) * (own < before), MATTERS, detail)
    )


def inserted_word(
    game: Game,
    runner: Runner,
    label: int,
    say: Callable[[Input, int], str],
    rng: np.random.Generator,
) -> Check:
    """Where one added word flips the answer, the new explanation should mention it."""
    document, features = game.segments.document, game.segments.features
    places = [f for f in features if f.text.casefold() in _ARTICLES] or [*features]
    fresh = [word for word in _ADJECTIVES if word not in {f.text.casefold() for f in features}]
    words, inputs = [*map(str, rng.permutation(fresh)[:_TRIES])], []
    for word in words:
        place = places[rng.integers(len(places))]
        text, end = document.texts[place.field], place.spans[0][1]
        edited = document.texts | {place.field: f"{text[:end]} {word}{text[end:]}"}
        inputs.append(document.assemble([*edited.values()]))
    columns = decided_columns(runner, runner.score(inputs)) if inputs else None
    for word, item, new in zip(words, inputs, columns or (), strict=True):
        if new != label:
            said, name = say(item, new), game.labels[new]
            told = word in _words(said)
            verb = "mentions" if told else "omits"
            return measured_check(
                told,
                1,
                f"adding “{word}” flips it to {name}, and it then {verb} that word: “{said}”",
            )
    return skipped_check(1, f"none of {len(words)} added words flipped the answer")


def _words(text: str) -> set[str]:
    return {text[start:end].casefold() for start, end in breaks.words(text)}
