"""An edit of the user's own, with the model's answer beside what the explanation expected."""

from collections.abc import Mapping

import numpy as np

from whyso.core.bodies import Weights
from whyso.core.errors import SettingError
from whyso.core.explanation import Explanation
from whyso.core.objective import Objective
from whyso.core.records import Record, Value
from whyso.core.runner import Runner
from whyso.core.types import Scale


class WhatIf(Record, frozen=True):
    """`before`, `actual` and `expected` are the target's values on `scale`."""

    values: tuple[Value, ...]  # The fields that the model was given.
    scores: tuple[float, ...]
    scale: Scale
    before: float
    actual: float
    expected: float | None  # Of leaving those features out. None where it makes no such claim.
    replaced: bool


def what_if(why: Explanation, objective: Objective, edits: Mapping[int, str]) -> WhatIf:
    """`edits` has a text for some features, by position. An empty one leaves its feature out."""
    game = objective.game
    if stray := [at for at in edits if not 0 <= at < game.size]:
        raise SettingError(f"There is no feature {stray[0]}. They run from 0 to {game.size - 1}.")
    replaced = any(edits.values())
    segments = game.segments.replacing(edits) if replaced else game.segments
    mask, runner = game.without([edits]), Runner(game.runner.model, 2)
    runner.calls = 1  # The untouched input was answered, so an empty text may have its stand-in.
    scores = runner.rerun(segments.build(mask))
    before, actual = objective.focus(np.vstack([game.intact, scores])).tolist()
    expected = None
    if why.surrogate is not None:
        expected = why.predict(without=[*edits])
    elif isinstance(why.body, Weights) and not why.inside and why.scale == objective.scale:
        expected = before - float(why.weights[[*edits]].sum())
    values = segments.stored(mask[0])
    return WhatIf(
        values, tuple(scores[0].tolist()), objective.scale, before, actual, expected, replaced
    )
