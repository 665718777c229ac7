"""Effective attention, and the null space that it drops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space

import whyso
from tests.support import SST2, codes
from tests.tiny import deep
from whyso.attention.measures import effective_attention


def test_the_textbook_example():
    found, null = effective_attention(np.float32([[[0.5, 0.5]]]), np.float32([[1], [-2]]), None)
    np.testing.assert_allclose(found, [[[-0.1, 0.2]]], atol=1e-7)
    assert null.tolist() == [1]


@given(
    st.integers(1, 40), st.integers(1, 8), st.sampled_from([None, "causal", 3]), st.integers(1, 40)
)
def test_effective_attention_drops_exactly_the_null_space(keys, size, mask, distinct):
    rng = np.random.default_rng(keys)
    values = rng.normal(size=(distinct, size)).astype(np.float32)[np.arange(keys) % distinct]
    gap = np.subtract.outer(np.arange(keys), np.arange(keys))
    visible = {None: np.ones_like(gap, bool), "causal": gap >= 0, 3: np.abs(gap) <= 3}[mask]
    weights = (rng.random((2, keys, keys)) * visible).astype(np.float32)
    found, sizes = effective_attention(weights, values, visible if mask else None)
    assert not found[:, ~visible].any()
    for row, seen in enumerate(visible):
        null = null_space(values[seen].T.astype(float), rcond=1e-6)
        own = weights[:, row, seen]
        np.testing.assert_allclose(found[:, row, seen], own - own @ null @ null.T, atol=1e-4)
        assert sizes[row] == null.shape[1]
    np.testing.assert_allclose(
        effective_attention(found, values, visible if mask else None)[0], found, atol=1e-4
    )


@pytest.mark.integration
def test_a_short_text_has_no_null_space_and_says_why():
    attention = whyso.read_attention(SST2, "a great film", "effective")
    assert (attention.weights == attention["raw"].weights).all()
    assert not attention.ineffective.any()
    assert codes(attention) == ["equals-raw"]
    assert "dimensions (64)" in " ".join(str(attention).split())
    assert codes(whyso.explain(SST2, "a great film", method="effective-attention")) == [
        "equals-raw"
    ]


def test_repeated_tokens_of_a_rotary_model_have_a_null_space_at_once():
    attention = whyso.read_attention(deep("llama"), " a a a", "effective", layers=0)
    assert attention.null_size[0, 0].tolist() == [0, 1, 2]
    assert not attention.warnings
