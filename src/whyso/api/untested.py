"""The parts of an input that have no feature, and may matter all the same."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from whyso.core.errors import brief, listing
from whyso.core.objective import Objective
from whyso.core.records import Feature, Notice
from whyso.core.segments import Removal, Segments

_MATERIAL = 0.2  # As a share of the largest weight.


def untested_fields(segments: Segments) -> Iterator[Notice]:
    """A warning for the fields that hold their own stand-in, and so got no weight."""
    document = segments.document
    covered = {feature.field for feature in (*segments.features, *segments.fixed)}
    names = [
        name
        for name in document.names
        if name not in covered and name not in segments.layouts and not segments.picture
    ]
    if names:
        yield Notice(
            "untested",
            f"Not tested: {listing(names)}. A field that already holds its stand-in cannot be left "
            f"out, so it has no weight, though it may decide the answer. To test it, give another "
            f"stand-in, as in stand_ins={{{brief(names[0])}: ...}} or --stand-in.",
        )


def unknown_token_effect(objective: Objective, largest_weight: float) -> Iterator[Notice]:
    """A warning where deleting the text that the model cannot read moves it. It takes one call.

    The model does not see what such text says, but it does see its unknown token.
    """
    game, segments = objective.game, objective.game.segments
    spans = [(name, span) for name, own in segments.unknown.items() for span in own]
    if not spans:
        return
    if game.runner.calls >= game.runner.budget:
        yield Notice("untested", "No call was left to test the text that the model cannot read.")
        return
    features = tuple(Feature("", name, (span,)) for name, span in spans)
    bare = replace(
        segments,
        features=features,
        removal=Removal(stand_ins=segments.removal.stand_ins),
        keep_apart=True,
    )
    scores = game.runner.score(bare.build(np.zeros((1, len(features)), dtype=bool)))
    before, after = objective.focus(np.array([game.intact, scores[0]]))
    decider, target = objective.decider, objective.target
    flips = bool(decider and decider.stand(game.intact, target).margins(scores)[0] < 0)
    if flips or abs(before - after) > max(_MATERIAL * largest_weight, objective.resolution):
        yield Notice(
            "unread-matters",
            "The model reacts to the presence of text that it cannot read: without that, its score "
            f"goes from {game.intact[target]:.3g} to {scores[0, target]:.3g}"
            f"{', and its decision changes' * flips}. No weight shows this.",
        )
