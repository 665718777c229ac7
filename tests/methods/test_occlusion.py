import numpy as np

import whyso
from tests.support import rugged_game


def test_leave_one_out_is_the_drop_in_score():
    game = rugged_game(9, seed=3)
    values = game.values("log-odds")
    why = whyso.explain(game, game.text, method="occlusion")
    np.testing.assert_allclose(why.weights, [values[-1] - values[511 ^ 1 << j] for j in range(9)])
    assert why.stderr is None
    assert why.trust.fits.passed is None
