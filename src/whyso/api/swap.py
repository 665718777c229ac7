"""The test of a pairwise judge: whether the same candidate wins when the two change places."""

from collections.abc import Iterator

from whyso.core.document import Document
from whyso.core.errors import ModelError, quote
from whyso.core.game import Game
from whyso.core.model import ModelInfo
from whyso.core.records import ResultWarning, Swap
from whyso.core.runner import Runner
from whyso.models.candidates import find_candidates, may_have_candidates


def swap_calls(info: ModelInfo, document: Document) -> int:
    """Return the calls to set aside for the test."""
    return int(may_have_candidates(document, info.labels, info.pairwise))


def run_swap(game: Game, runner: Runner) -> Swap | None:
    """Score the swapped input. Return None where the model is no pairwise judge."""
    document, named = game.segments.document, runner.model.info.pairwise
    rule = game.decision_rule
    if not (rule and rule.exclusive):
        if named:
            raise ModelError(
                "`pairwise` is for a judge that picks one of its labels. Give `labels`, or leave "
                "`pairwise` out."
            )
        return None
    if (candidates := find_candidates(document, game.labels, named)) is None:
        return None
    swapped = [candidates.swapped(document)]
    scores = runner.score(swapped)
    runner.check_decisions(swapped, scores)
    before, after = (int(rule.margins(each).argmax()) for each in (game.intact[None], scores))
    return Swap(
        fields=candidates.fields,
        before=game.labels[before],
        after=game.labels[after],
        scores=tuple(scores[0].tolist()),
        same_winner=candidates.same_winner(before, after),
    )


def swap_warnings(swap: Swap | None, game: Game) -> Iterator[ResultWarning]:
    """Yield a warning if the swap changed the winner."""
    if swap is None or swap.same_winner:
        return
    first, second = map(quote, swap.fields)
    says = (
        f"still says {quote(swap.after)}, which is then the other candidate"
        if swap.before == swap.after
        else f"says {quote(swap.after)}, where it said {quote(swap.before)}"
    )
    cause = "That may be chance, since it answers at random" if game.noise else ""
    yield ResultWarning(
        "position-bias",
        f"With {first} and {second} swapped, the judge {says}. "
        f"{cause or 'So their order decides, which no weight shows'}.",
    )
