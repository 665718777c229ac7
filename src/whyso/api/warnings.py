"""The warnings of a run, about what its weights cannot show."""

from collections.abc import Iterator

from whyso.core.bodies import AccountBody, Body
from whyso.core.document import Document
from whyso.core.errors import quote_all
from whyso.core.game import Game
from whyso.core.model import Coverage
from whyso.core.records import ResultWarning
from whyso.core.runner import EMPTY_TEXT_STAND_IN, Runner


def warnings_for(
    game: Game, runner: Runner, coverage: Coverage, body: Body
) -> Iterator[ResultWarning]:
    """Yield the warnings about the input and the model. docs/trust.md lists their codes."""
    yield from unread_text(game.segments.document, coverage)
    yield from (*game.segments.warnings, *coverage.warnings)
    if game.noise:
        yield ResultWarning(
            "random-model",
            f"The model answers at random: its scores for the same input differed by up to "
            f"{game.noise:.2g}. Turn off dropout or sampling, or fix its seed.",
        )
    elif not game.moved and not isinstance(body, AccountBody):
        yield ResultWarning(
            "constant-output",
            "The model's output never moved, in any edit that was tried. It may not know these "
            "features, or its output may be rounded. Edits of a few features also miss evidence "
            'that is repeated: for that, try the unit "bag".',
        )
    if runner.used_stand_in:
        yield ResultWarning(
            "empty-input",
            f"The model cannot take an empty text, so {EMPTY_TEXT_STAND_IN!r} stood in for one "
            "where every feature was left out.",
        )


def unread_text(document: Document, coverage: Coverage) -> Iterator[ResultWarning]:
    """Yield a warning for each reason why the model does not read some of the text."""
    texts = document.texts
    rests = (
        rest
        for name, (start, end) in coverage.windows.items()
        for rest in (texts[name][:start], texts[name][end:])
    )
    if unread := sum(len(rest) for rest in rests if rest.strip()):
        yield ResultWarning(
            "truncated",
            f"The model reads at most {coverage.token_limit} tokens, so {unread:,} of the "
            f"{sum(map(len, texts.values())):,} characters are unread and get no weight. To cover "
            "them with a classifier, load it with windows=True (--windows).",
        )
    parts = (texts[name][a:b] for name, spans in coverage.unknown.items() for a, b in spans)
    if unknown := [*dict.fromkeys(parts)]:
        yield ResultWarning(
            "unknown-token",
            f"The model cannot read {quote_all(unknown, 5)}: its tokenizer drops such text, or "
            "turns all of it into the same unknown token. So it gets no weight.",
        )
