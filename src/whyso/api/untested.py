"""Warnings about the parts of an input that have no feature, and may matter all the same."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from whyso.core.bodies import Weights
from whyso.core.errors import quote, quote_all
from whyso.core.game import Game
from whyso.core.main_reasons import NOTABLE
from whyso.core.records import Feature, ResultWarning
from whyso.core.runner import Runner
from whyso.core.segments import Removal, Segments
from whyso.methods.execute import Outcome


def untested_fields(segments: Segments) -> Iterator[ResultWarning]:
    """Yield a warning for the fields that hold their own stand-in, and so got no weight."""
    document = segments.document
    covered = {feature.field for feature in (*segments.features, *segments.fixed)}
    names = [
        name
        for name in document.names
        if name not in covered and name not in segments.layouts and not segments.picture
    ]
    if names:
        yield ResultWarning(
            "untested",
            f"Not tested: {quote_all(names)}. A field that already holds its stand-in cannot be "
            "left out, so it has no weight, though it may decide the answer. To test it, give "
            f"another stand-in, as in stand_ins={{{quote(names[0])}: ...}} or --stand-in.",
        )


def unknown_token_effect(game: Game, runner: Runner, outcome: Outcome) -> Iterator[ResultWarning]:
    """Yield a warning if deleting the text that the model cannot read moves it. It takes a call.

    The model does not see what such text says, but it does see its unknown token.
    """
    segments = game.segments
    spans = [(name, span) for name, own in segments.unknown.items() for span in own]
    if not spans:
        return
    if runner.run.calls_left <= 0:
        yield ResultWarning(
            "untested", "No call was left to test the text that the model cannot read."
        )
        return
    features = tuple(Feature("", name, (span,)) for name, span in spans)
    bare = replace(
        segments,
        features=features,
        removal=Removal(stand_ins=segments.removal.stand_ins),
        keep_apart=True,
    )
    scores = runner.score(bare.build(np.zeros((1, len(features)), dtype=bool)))
    before, after = game.target_values(np.array([game.intact, scores[0]]))
    rule, target = game.decision_rule, game.target
    flips = bool(rule and rule.decision(game.intact, target).margins(scores)[0] < 0)
    if flips or abs(before - after) > max(NOTABLE * _largest_weight(outcome), game.resolution):
        yield ResultWarning(
            "unread-matters",
            "The model reacts to the presence of text that it cannot read: without that, its score "
            f"goes from {game.intact[target]:.3g} to {scores[0, target]:.3g}"
            f"{', and its decision changes' * flips}. No weight shows this.",
        )


def _largest_weight(outcome: Outcome) -> float:
    """Return the target's largest weight, or infinity where there are none on the game's scale."""
    body, game = outcome.body, outcome.game
    if not isinstance(body, Weights) or body.scale != game.scale:
        return np.inf
    return float(np.abs(body.values[outcome.targets.index(game.target)]).max())
