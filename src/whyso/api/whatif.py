"""Running a user's own edit, and comparing the model's score with what the explanation expects."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from msgspec import structs

from whyso.core.bodies import Weights
from whyso.core.columns import Column
from whyso.core.errors import SettingError
from whyso.core.explanation import Explanation
from whyso.core.game import Game
from whyso.core.model import Model
from whyso.core.records import Feature, Record, Value
from whyso.core.runner import Runner
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Scale, Span
from whyso.data.fields import parse_field


class WhatIf(Record, frozen=True):
    """The outcome of an edit. `before`, `actual` and `expected` are target values on `scale`."""

    values: tuple[Value, ...]  # The fields that the model was given.
    scores: tuple[float, ...]
    scale: Scale
    before: float
    actual: float
    expected: float | None  # Of leaving those features out. None where it makes no such claim.
    replaced: bool


def what_if(why: Explanation, game: Game, model: Model, edits: Mapping[int, str]) -> WhatIf:
    """Run one edit. `edits` has new texts by feature; an empty one leaves its feature out."""
    if stray := [at for at in edits if not 0 <= at < game.size]:
        raise SettingError(f"There is no feature {stray[0]}. They run from 0 to {game.size - 1}.")
    replaced = any(edits.values())
    segments = _rewritten(game.segments, {at: text for at, text in edits.items() if text})
    mask = game.without([[at for at, text in edits.items() if not text]])
    scores = Runner(model, only_edits=True).rerun(segments.build(mask))
    before, actual = game.target_values(np.vstack([game.intact, scores])).tolist()
    expected = None
    if why.surrogate is not None:
        expected = why.predict(without=[*edits])
    elif isinstance(why.body, Weights) and not why.inside and why.scale == game.scale:
        expected = before - float(why.weights[[*edits]].sum())
    values = segments.stored(mask[0])
    own = tuple(scores[0, : len(why.labels)].tolist())  # Those of an output's rivals follow.
    return WhatIf(values, own, game.scale, before, actual, expected, replaced)


def _rewritten(segments: Segments, new: Mapping[int, str]) -> Segments:
    """Return the segments of the input in which some features have these new texts."""
    if not new:
        return segments
    document, features = segments.document, segments.features
    changes = [(features[at].field, *span, new[at]) for at in new for span in features[at].spans]
    values = document.by_name
    for name, typed in ((str(features[at].field), new[at]) for at in new if not features[at].spans):
        column = segments.removal.columns.get(name) or Column(values=(values[name],))
        values[name] = parse_field(name, typed, column)
    for field, start, end, text in sorted(changes, key=lambda change: -change[1]):
        values[field] = str(values[field])[:start] + text + str(values[field])[end:]

    def moved(field: FieldName, span: Span) -> Span:
        own = [(end, len(text) - end + start) for f, start, end, text in changes if f == field]
        first, last = (bound + sum(by for end, by in own if end <= bound) for bound in span)
        return first, last

    def shifted(feature: Feature) -> Feature:
        return structs.replace(feature, spans=tuple(moved(feature.field, s) for s in feature.spans))

    return replace(
        segments,
        document=replace(document, values=tuple(values.values())),
        features=tuple(map(shifted, features)),
        windows={field: moved(field, span) for field, span in segments.windows.items()},
        cuts={
            field: tuple(moved(field, (cut, cut))[0] for cut in cuts)
            for field, cuts in segments.cuts.items()
        },
        tracked=segments.tracked and shifted(segments.tracked),
    )
