"""The decision that a search sets out to hold, or to reach."""

from dataclasses import replace

from whyso.core.decision import Decision, DecisionRule
from whyso.core.errors import InputError, ModelError, quote
from whyso.core.game import Game


def to_hold(game: Game, method: str) -> Decision:
    """The decision for the target; with `versus`, that the target stays ahead of it."""
    intact, labels = game.intact, game.labels
    decider, target, rival = _decider(game, method), game.target, game.versus
    stand = decider.decision(intact, target)
    if rival is not None and not (decider.exclusive and len(labels) == 2):
        stand = Decision(decider, target if _ahead(game, rival) else rival, 1, rival)
    if stand.label != target:
        raise InputError(
            f"The model prefers {quote(labels[stand.label])} to {quote(labels[target])}, so the "
            f'method "{method}" has no decision to hold. Leave `target` out, or ask what would '
            'bring it about with the method "counterfactual".'
        )
    return stand


def to_reach(game: Game, method: str) -> Decision:
    """The target where it is not the decision; else `versus`, or anything but the target."""
    decider, target, rival = _decider(game, method), game.target, game.versus
    intact = game.intact
    stand = decider.decision(intact, target)
    if rival is not None and not decider.exclusive:
        return Decision(decider, target, -1 if _ahead(game, rival) else 1, rival)
    if stand.label != target:
        return Decision(decider, target, 1)
    return replace(stand, side=-stand.side) if rival is None else Decision(decider, rival, 1)


def aim_of(stand: Decision, game: Game) -> str:
    """What reaching it does, in words."""
    labels = game.labels
    if stand.rival is not None:
        return "reverses the order of the two labels"
    named = stand.decision_rule.exclusive and stand.side > 0 and len(labels) > 2
    return f"gives {quote(labels[stand.label], 60)}" if named else "flips the decision"


def _ahead(game: Game, rival: int) -> bool:
    intact, target = game.intact, game.target
    return bool((intact[target], rival) > (intact[rival], target))


def _decider(game: Game, method: str) -> DecisionRule:
    if game.task == "generation":
        raise ModelError(
            f'The method "{method}" needs a decision, and this model writes text. Use "lime".'
        )
    if (decider := game.decision_rule) is None:
        raise ModelError(
            f'The method "{method}" needs a decision, and this model\'s scores do not tell one. '
            "Say from which score it counts: whyso.model(..., threshold=N), or --threshold N. "
            'Or use "lime".'
        )
    return decider
