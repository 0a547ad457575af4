"""Random inputs, and comparisons."""

import contextlib

import jax.numpy as jnp
import numpy as np
import torch


def compute_type(dtype):
    return np.dtype(np.float64 if dtype == np.float64 else np.float32)


def normal(rng, shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


def random_integers(rng, shape, dtype):
    """Over the type's whole range."""
    limits = np.iinfo(dtype)
    return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))


def random_rois(rng, count, shape, scale=1.0, dtype=np.float32):
    """Boxes from under a pixel to beyond the map: some off its edges, some inverted, some whole."""
    images, _, height, width = shape
    extent = np.array([width, height])
    centre = rng.uniform(-0.1, 1.1, (count, 2)) * extent
    size = np.exp(rng.uniform(np.log(0.3), np.log(1.5 * extent), (count, 2)))
    size *= np.where(rng.random((count, 2)) < 0.08, -1, 1)
    corners = np.hstack([centre - size / 2, centre + size / 2])
    corners = np.where(rng.random((count, 1)) < 0.25, np.round(2 * corners) / 2, corners)
    return np.hstack([rng.integers(images, size=(count, 1)), corners / scale]).astype(dtype)


def assert_close(got, expected, dtype=None):
    """Equal but for one rounding to the stored type, and the order of sums in the compute type."""
    dtype = np.dtype(dtype or expected.dtype)
    assert (got.shape, got.dtype) == (expected.shape, dtype)
    got, expected = got.astype(np.float64), expected.astype(np.float64)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    summing = 32 * np.finfo(compute_type(dtype)).eps * largest
    np.testing.assert_allclose(got, expected, rtol=float(jnp.finfo(dtype).eps), atol=summing)


def assert_same_bits(got, expected):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert got.tobytes() == expected.tobytes()


@contextlib.contextmanager
def torch_threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
