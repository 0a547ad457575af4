"""Solvers that use forward mode work on the kernels with their default settings."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import torch_bridge
import xla_ops
from torch_bridge import ops

ROWS, COLUMNS = np.mgrid[:12, :12]
IMAGE = np.float32([np.sin(ROWS / 3) + COLUMNS / 4, np.cos(COLUMNS / 4) + ROWS / 3])[None]
POINTS = np.random.default_rng(0).uniform(-0.5, 0.5, (1, 3, 3, 2)).astype(np.float32)


class Sampler(torch.nn.Module):
    def forward(self, image, grid):
        return ops.grid_sample(image, grid, "bicubic")


@pytest.fixture(params=["jax", "to_jax"])
def sample(request):
    if request.param == "jax":
        return lambda grid: xla_ops.grid_sample(IMAGE, grid, "bicubic")
    function, state = torch_bridge.to_jax(Sampler(), (torch.tensor(IMAGE), torch.tensor(POINTS)))
    return lambda grid: function(state, IMAGE, grid)


@pytest.mark.cases(quick=1)
def test_least_squares_finds_a_shift_and_its_implicit_gradient(sample):
    optimistix = pytest.importorskip("optimistix")

    def fitted(shift):
        solver = optimistix.LevenbergMarquardt(rtol=1e-5, atol=1e-5)
        residual = lambda guess, target: sample(POINTS + guess) - target  # noqa: E731
        return optimistix.least_squares(
            residual, solver, jnp.zeros(2), sample(POINTS + shift)
        ).value

    shift = jnp.array([0.1, -0.15])
    found, pull_back = jax.vjp(fitted, shift)
    np.testing.assert_allclose(found, shift, atol=1e-4)
    np.testing.assert_allclose(pull_back(jnp.array([1.0, 2.0]))[0], [1, 2], atol=1e-3)


@pytest.mark.cases(quick=1)
def test_an_implicit_ode_solver_agrees_with_an_explicit_one(sample):
    diffrax = pytest.importorskip("diffrax")

    def end(solver):
        term = diffrax.ODETerm(lambda t, y, _: -0.1 * sample(y.reshape(1, 1, 1, 2)).ravel())
        steps = diffrax.PIDController(rtol=1e-5, atol=1e-6)
        return diffrax.diffeqsolve(
            term, solver, 0, 1, 0.1, jnp.zeros(2), stepsize_controller=steps
        ).ys

    np.testing.assert_allclose(end(diffrax.Kvaerno3()), end(diffrax.Tsit5()), atol=1e-4)
