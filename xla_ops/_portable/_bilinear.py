"""Bilinear samples of a map that is surrounded by zeros."""

import itertools

import jax
import jax.numpy as jnp


def sample(table: jax.Array, y: jax.Array, x: jax.Array) -> jax.Array:
    """`[S, C]` bilinear samples of an `[H, W, C]` map. Whole positions have right-hand slopes."""
    height, width, channels = table.shape
    if channels == 0:  # No sample is used, so a NaN one spoils nothing.
        return jnp.zeros((*y.shape, 0), table.dtype)
    near = (y >= -1) & (y < height) & (x >= -1) & (x < width)
    is_nan = jnp.isnan(y) | jnp.isnan(x)

    def cell_and_shares(at: jax.Array) -> tuple[jax.Array, list[jax.Array]]:
        cell = jnp.floor(jax.lax.stop_gradient(jnp.where(near, at, 0)))
        # A NaN on either axis must reach the slopes along both.
        fraction = jnp.where(near | is_nan, at, 0) - cell + jnp.where(is_nan, jnp.nan, 0)
        return cell.astype(jnp.int32), [1 - fraction, fraction]

    (top, downs), (left, acrosses) = cell_and_shares(y), cell_and_shares(x)
    total = jnp.zeros((), table.dtype)
    for below, right in itertools.product((0, 1), repeat=2):
        row, column = top + below, left + right
        on_map = near & (row >= 0) & (row < height) & (column >= 0) & (column < width)
        pixel = jnp.where(on_map[:, None], table.at[row, column].get(mode="clip"), 0)
        total += (downs[below] * acrosses[right])[:, None] * pixel
    return total
