"""Loops that bound memory, and that stay plain loops when batch axes are mapped over them."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

from xla_ops._kernel import Dim

State = TypeVar("State")

# About how many elements an intermediate array of one tile may have.
TILE_ELEMENTS = 2**18


@jax.custom_batching.custom_vmap
def largest(counts: jax.Array) -> jax.Array:
    """The maximum over all batch elements too. A mapped loop bound would copy the loop's state."""
    return jnp.max(counts, initial=0)


@largest.def_vmap
def _largest_of_batch(size: Dim, mapped: Any, counts: jax.Array) -> tuple[jax.Array, bool]:
    return largest(counts), False


def repeat(count: Any, step: Callable[[jax.Array, State], State], state: State) -> State:
    return jax.lax.fori_loop(jnp.int32(0), jnp.asarray(count, jnp.int32), step, state)


def for_tiles(
    count: Dim, elements_each: Dim, step: Callable[[jax.Array, State], State], state: State
) -> State:
    """Calls `step(indices, state)` on runs of `range(count)`. The last may pass the end."""
    if isinstance(count, int) and count == 0:
        return state
    size = max(TILE_ELEMENTS // max(elements_each, 1), 1) if isinstance(elements_each, int) else 16
    size = min(size, count if isinstance(count, int) else 64)
    within = jnp.arange(size, dtype=jnp.int32)
    return repeat((count + size - 1) // size, lambda i, s: step(i * size + within, s), state)


def rows_at(array: jax.Array, indices: jax.Array, fill: Any = 0) -> jax.Array:
    return array.at[indices].get(mode="fill", fill_value=fill)


def with_rows(array: jax.Array, indices: jax.Array, rows: jax.Array) -> jax.Array:
    return array.at[indices].set(rows.astype(array.dtype), mode="drop", unique_indices=True)
