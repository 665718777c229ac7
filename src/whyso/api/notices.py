"""Warnings about a run, for what its weights do not show."""

from collections.abc import Iterator, Sequence

from whyso.core.bodies import AccountBody, Body
from whyso.core.model import Reading
from whyso.core.objective import Objective
from whyso.core.records import Field, Notice
from whyso.core.runner import STAND_IN


def warnings_for(objective: Objective, reading: Reading, body: Body) -> Iterator[Notice]:
    """Each has a stable code, listed in docs/trust.md."""
    game = objective.game
    yield from truncation(game.segments.fields(), reading)
    yield from (*game.segments.warnings, *reading.warnings)
    if game.noise:
        yield Notice(
            "random-model",
            f"The model answers at random: its scores for the same input differed by up to "
            f"{game.noise:.2g}. Turn off dropout or sampling, or fix its seed.",
        )
    elif not objective.moved and not isinstance(body, AccountBody):
        yield Notice(
            "constant-output",
            "The model's output never moved, in any edit that was tried. It may not know these "
            "features, or its output may be rounded. Edits of a few features also miss evidence "
            'that is repeated: for that, try the unit "bag".',
        )
    if game.runner.used_stand_in:
        yield Notice(
            "empty-input",
            f"The model cannot take an empty text, so {STAND_IN!r} stood in for one where "
            "every feature was left out.",
        )


def truncation(fields: Sequence[Field], reading: Reading) -> Iterator[Notice]:
    """A warning where some of the text is past the model's limit."""
    if unread := sum(end - start for field in fields for start, end in field.unread):
        length = sum(len(field.value) for field in fields if isinstance(field.value, str))
        yield Notice(
            "truncated",
            f"The model reads at most {reading.token_limit} tokens, so {unread:,} of the "
            f"{length:,} characters are unread and get no weight. To cover them, load the "
            "model with windows=True (--windows).",
        )
