"""Arithmetic that XLA may not rearrange. One rounding can move a sample or a bin's edge."""

from typing import Any

import jax
import jax.numpy as jnp


def product(a: jax.Array, b: Any) -> jax.Array:
    """`a * b`, which will not be fused with a following addition."""
    result = a * b
    return jnp.where(result == result, result, -result)  # Both are NaN there, and so is the slope.


def quotient(a: jax.Array, b: Any) -> jax.Array:
    """`a / b`, which will not become a product with the reciprocal."""
    return a / jax.lax.optimization_barrier(jnp.broadcast_to(jnp.asarray(b, a.dtype), a.shape))
