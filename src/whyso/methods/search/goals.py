"""The decision that a search sets out to hold, or to reach."""

from dataclasses import replace

from whyso.core.decision import Decision, DecisionRule
from whyso.core.errors import InputError, ModelError, quote
from whyso.core.game import Game


def decision_to_hold(game: Game, method: str) -> Decision:
    """Return the decision for the target; with `versus`, that the target stays ahead of it."""
    rule, labels = _require_decision_rule(game, method), game.labels
    target, rival = game.target, game.versus
    decision = rule.decision(game.intact, target)
    if rival is not None and not (rule.exclusive and len(labels) == 2):
        decision = Decision(rule, target if _is_ahead(game, rival) else rival, 1, rival)
    if decision.label != target:
        raise InputError(
            f"The model prefers {quote(labels[decision.label])} to {quote(labels[target])}, so the "
            f'method "{method}" has no decision to hold. Leave `target` out, or ask what would '
            'bring it about with the method "counterfactual".'
        )
    return decision


def decision_to_reach(game: Game, method: str) -> Decision:
    """Return the target where it is not the decision; else `versus`, or anything but the target."""
    rule, target, rival = _require_decision_rule(game, method), game.target, game.versus
    decision = rule.decision(game.intact, target)
    if rival is not None and not rule.exclusive:
        return Decision(rule, target, -1 if _is_ahead(game, rival) else 1, rival)
    if decision.label != target:
        return Decision(rule, target, 1)
    return replace(decision, side=-decision.side) if rival is None else Decision(rule, rival, 1)


def _is_ahead(game: Game, rival: int) -> bool:
    """Tell whether the target scores higher than a rival. A tie goes to the earlier label."""
    return bool((game.intact[game.target], rival) > (game.intact[rival], game.target))


def _require_decision_rule(game: Game, method: str) -> DecisionRule:
    if game.task == "generation":
        raise ModelError(
            f'The method "{method}" needs a decision, and this model writes text. Use "lime".'
        )
    if (rule := game.decision_rule) is None:
        raise ModelError(
            f'The method "{method}" needs a decision, and this model\'s scores do not tell one. '
            "Say from which score it counts: whyso.model(..., threshold=N), or --threshold N. "
            'Or use "lime".'
        )
    return rule
