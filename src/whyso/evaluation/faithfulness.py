"""Faithfulness: how the model's score moves as features are deleted or inserted by weight."""

import numpy as np

from whyso.core.game import Game
from whyso.core.types import Floats, Indices

_TOP_PERCENTS = np.array([1, 5, 10, 20, 50])  # Of the features, as in ERASER.
_CURVE_STEPS = 20
_CURVE_SHARES = np.linspace(0, 1, 11)


def ranking(weights: Floats) -> Indices:
    """Return the features from the most supporting to the most opposing, with ties by position."""
    return np.argsort(-weights, kind="stable")


def faithfulness(
    game: Game, column: int, weights: Floats
) -> tuple[dict[str, float], dict[str, Floats]]:
    """Return the four measures, and the deletion and insertion curves at each tenth."""
    size, ranks = game.size, np.argsort(ranking(weights))
    # Evenly spaced from both ends, so that an order's deletion mirrors its reverse's insertion.
    half = np.arange(_CURVE_STEPS // 2 + 1) * size // _CURVE_STEPS
    steps = np.union1d(half, size - half)
    bins = np.ceil(size * _TOP_PERCENTS / 100)
    tops = ranks < np.concatenate([steps, bins])[:, None]
    without, alone = np.split(game(np.concatenate([~tops, tops]))[:, column], 2)
    intact, count, shares = game.intact[column], len(steps), steps / size
    curves = {"deletion": without[:count], "insertion": alone[:count]}
    scores = {
        "comprehensiveness": float(intact - without[count:].mean()),
        "sufficiency": float(intact - alone[count:].mean()),
        **{name: float(np.trapezoid(curve, shares)) for name, curve in curves.items()},
    }
    return scores, {name: np.interp(_CURVE_SHARES, shares, curve) for name, curve in curves.items()}
