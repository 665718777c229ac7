"""What happens to the model's score as features go or come, in the order of their weights."""

import numpy as np

from whyso.core.game import Game
from whyso.core.types import Floats, Indices

_BINS = (1, 5, 10, 20, 50)  # In percent of the features, as in ERASER.
_STEPS = 20
SHARES = np.linspace(0, 1, 11)


def ranking(weights: Floats) -> Indices:
    """From the most supporting to the most opposing. A tie goes to the earlier."""
    return np.argsort(-weights, kind="stable")


def faithfulness(
    game: Game, column: int, weights: Floats
) -> tuple[dict[str, float], dict[str, Floats]]:
    """The four measures, and the two curves at `SHARES`."""
    size, ranks = game.size, np.argsort(ranking(weights))
    # Evenly spaced from both ends, so that an order's deletion mirrors its reverse's insertion.
    half = np.arange(_STEPS // 2 + 1) * size // _STEPS
    steps = np.union1d(half, size - half)
    bins = np.array([-(-size * percent // 100) for percent in _BINS])
    tops = ranks < np.concatenate([steps, bins])[:, None]
    without, alone = np.split(game(np.concatenate([~tops, tops]))[:, column], 2)
    intact, count = game.intact[column], len(steps)
    curves = {"deletion": without[:count], "insertion": alone[:count]}
    scores = {
        "comprehensiveness": float(intact - without[count:].mean()),
        "sufficiency": float(intact - alone[count:].mean()),
        **{name: float(np.trapezoid(curve, steps / size)) for name, curve in curves.items()},
    }
    return scores, {name: np.interp(SHARES, steps / size, curve) for name, curve in curves.items()}
