"""The one Gaussian process, under each of its three kernels."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from whyso.methods.gaussian_process import GaussianProcess
from whyso.methods.lime.linear.steered import RadialKernel
from whyso.methods.search.smallest import SetKernel
from whyso.methods.shapley import OddKernel

RNG = np.random.default_rng(0)
POINTS, OTHERS = np.split(RNG.choice([-1.0, 1.0], (130, 20)), [110])
VALUES = np.tanh(POINTS @ RNG.normal(size=(20, 2)))
KERNELS = [RadialKernel(np.full(21, 0.05)), OddKernel(np.full(20, 0.2)), SetKernel(30.0)]


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_posterior_is_the_textbooks(kernel):
    points, others = (POINTS + 1) / 2, (OTHERS + 1) / 2
    if isinstance(kernel, OddKernel):
        points, others = POINTS, OTHERS
    process = GaussianProcess(kernel, points, VALUES)
    inverse = np.linalg.inv(kernel(points, points) + kernel.noise * np.eye(len(points)))
    cross, prior = kernel(points, others), kernel(others, others).diagonal()
    np.testing.assert_allclose(process.predict(others), cross.T @ inverse @ VALUES, atol=1e-4)
    variances = prior - (cross.T @ inverse @ cross).diagonal()
    np.testing.assert_allclose(process.variances(prior, cross), variances, atol=1e-8)
    without_first = GaussianProcess(kernel, points[1:], VALUES[1:]).predict(points[:1])
    np.testing.assert_allclose(
        process.held_out_residuals()[:1], VALUES[:1] - without_first, atol=1e-4
    )


@pytest.mark.parametrize(("kind", "count"), [(RadialKernel, 21), (OddKernel, 20)])
def test_the_likelihoods_gradient_is_its_slope(kind, count):
    def likelihood(logs):
        return GaussianProcess(kind(np.exp(logs)), POINTS, VALUES[:, :1]).negative_log_likelihood(
            90
        )

    logs = np.random.default_rng(1).normal(-2.5, 0.3, count)
    gradient = kind(np.exp(logs)).gradient(POINTS, likelihood(logs)[1])
    slopes = approx_fprime(logs, lambda at: likelihood(at)[0], 1e-6)
    np.testing.assert_allclose(gradient, slopes, atol=1e-4)
