"""Loops that bound memory, and that stay plain loops when batch axes are mapped over them."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import jax
import jax.numpy as jnp

from xla_ops.extend.arrays import Arrays, Dim, Form

State = TypeVar("State")
# About how many elements an intermediate array of one tile may have.
_TILE_ELEMENTS = 2**18


@jax.custom_batching.custom_vmap
def largest(counts: jax.Array) -> jax.Array:
    """The maximum over all batch elements too. A mapped loop bound would copy the loop's state."""
    return jnp.max(counts, initial=0)


@largest.def_vmap
def _largest_of_batch(
    size: Dim, mapped: Sequence[bool], counts: jax.Array
) -> tuple[jax.Array, bool]:
    return largest(counts), False


def repeat(
    count: jax.Array | Dim, step: Callable[[jax.Array, State], State], state: State
) -> State:
    return jax.lax.fori_loop(jnp.int32(0), jnp.asarray(count, jnp.int32), step, state)


def rows_at(array: jax.Array, indices: jax.Array, fill: int = 0) -> jax.Array:
    return array.at[indices].get(mode="fill", fill_value=fill)


def fold_tiles(
    step: Callable[..., State], state: State, arrays: Arrays, elements_each: Dim
) -> State:
    if isinstance(count := arrays[0].shape[0], int) and count == 0:
        return state
    size = max(_TILE_ELEMENTS // max(elements_each, 1), 1) if isinstance(elements_each, int) else 16
    size = min(size, count if isinstance(count, int) else 64)

    def on_tile(i: jax.Array, state: State) -> State:
        return step(
            state, *(rows_at(x, i * size + jnp.arange(size, dtype="int32"), -1) for x in arrays)
        )

    return repeat((count + size - 1) // size, on_tile, state)


def map_tiles(function: Form, rows: jax.Array, elements_each: Dim) -> list[jax.Array]:
    def step(results: Arrays, tile: jax.Array, places: jax.Array) -> list[jax.Array]:
        put = dict(mode="drop", wrap_negative_indices=False)
        return [r.at[places].set(x, **put) for r, x in zip(results, function(tile), strict=True)]

    zeros = [*map(jnp.zeros_like, jax.eval_shape(function, rows))]
    return fold_tiles(step, zeros, (rows, jnp.arange(rows.shape[0], dtype="int32")), elements_each)
