import numpy as np

from whyso.surrogates.linear import fit_linear


def test_held_out_predictions_equal_refitting_without_the_row():
    rng = np.random.default_rng(0)
    rows, values, weights = rng.random((30, 4)) < 0.5, rng.normal(size=(30, 2)), rng.random(30)
    fit = fit_linear(rows, values, weights, np.zeros(30))
    design, root = np.column_stack([np.ones(30), rows]), np.sqrt(weights)[:, None]
    for row in range(30):
        rest = np.arange(30) != row
        solution = np.linalg.lstsq((design * root)[rest], (values * root)[rest])[0]
        np.testing.assert_allclose(fit.held_out[row], design[row] @ solution)
