import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from whyso.methods.gradients import adaptive_simpson


@given(st.floats(0.05, 0.95), st.floats(1, 2_000))
def test_a_sharp_step_anywhere_on_the_path_is_found(place, sharpness):
    def along(points):
        value = np.tanh(sharpness * (points - place))
        return value + points**2, np.column_stack([sharpness * (1 - value**2), 2 * points])

    found = adaptive_simpson(along, 0.01, 500, lambda: 1)
    rise = np.tanh(sharpness * (1 - place)) + np.tanh(sharpness * place)
    np.testing.assert_allclose(found.shares, [rise, 1], atol=0.03)
    assert found.steps < 80
