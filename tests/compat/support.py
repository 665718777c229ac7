"""Comparing the drop-in's results with the lime package's."""

import numpy as np
import pytest


def assert_same_fits(one, other):
    assert list(one.local_exp) == list(other.local_exp)
    for label, expected in other.local_exp.items():
        found = one.local_exp[label]
        assert dict(found) == pytest.approx(dict(expected), abs=1e-6)
        assert np.abs([w for _, w in found]) == pytest.approx(np.abs([w for _, w in expected]))
    assert one.intercept == pytest.approx(other.intercept, abs=1e-6)
    for name in ("score", "local_pred"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), atol=1e-6, strict=True)
    assert one.top_labels == getattr(other, "top_labels", None)


def assert_same_state(one, other):
    np.testing.assert_equal(one.get_state(), other.get_state())
