"""The decision that a search sets out to hold, or to reach."""

from dataclasses import replace

from whyso.core.decision import Decider, Stand
from whyso.core.errors import InputError, ModelError, brief
from whyso.core.objective import Objective


def to_hold(objective: Objective, method: str) -> Stand:
    """The decision for the target; with `versus`, that the target stays ahead of it."""
    intact, labels = objective.game.intact, objective.game.runner.answers.labels
    decider, target, rival = _decider(objective, method), objective.target, objective.versus
    stand = decider.stand(intact, target)
    if rival is not None and not (decider.exclusive and len(labels) == 2):
        stand = Stand(decider, target if _ahead(objective, rival) else rival, 1, rival)
    if stand.label != target:
        raise InputError(
            f"The model prefers {brief(labels[stand.label])} to {brief(labels[target])}, so the "
            f'method "{method}" has no decision to hold. Leave `target` out, or ask what would '
            'bring it about with the method "counterfactual".'
        )
    return stand


def to_reach(objective: Objective, method: str) -> Stand:
    """The target where it is not the decision; else `versus`, or anything but the target."""
    decider, target, rival = _decider(objective, method), objective.target, objective.versus
    intact = objective.game.intact
    stand = decider.stand(intact, target)
    if rival is not None and not decider.exclusive:
        return Stand(decider, target, -1 if _ahead(objective, rival) else 1, rival)
    if stand.label != target:
        return Stand(decider, target, 1)
    return replace(stand, side=-stand.side) if rival is None else Stand(decider, rival, 1)


def aim_of(stand: Stand, objective: Objective) -> str:
    """What reaching it does, in words."""
    labels = objective.game.runner.answers.labels
    if stand.rival is not None:
        return "reverses the order of the two labels"
    named = stand.decider.exclusive and stand.side > 0 and len(labels) > 2
    return f"gives {brief(labels[stand.label], 60)}" if named else "flips the decision"


def _ahead(objective: Objective, rival: int) -> bool:
    intact, target = objective.game.intact, objective.target
    return bool((intact[target], rival) > (intact[rival], target))


def _decider(objective: Objective, method: str) -> Decider:
    if objective.game.runner.answers.task == "generation":
        raise ModelError(
            f'The method "{method}" needs a decision, and this model writes text. Use "lime".'
        )
    if (decider := objective.decider) is None:
        raise ModelError(
            f'The method "{method}" needs a decision, and this model\'s scores do not tell one. '
            "Say from which score it counts: whyso.model(..., threshold=N), or --threshold N. "
            'Or use "lime".'
        )
    return decider
