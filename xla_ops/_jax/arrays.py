"""Arrays as users pass them to the JAX functions."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xla_ops._core.checks import bad_argument

ArrayInput = jax.typing.ArrayLike | Sequence[Any]


def compute_dtype(*arrays: jax.Array) -> Any:
    return jnp.float64 if any(array.dtype == jnp.float64 for array in arrays) else jnp.float32


def as_floats(array: ArrayInput) -> jax.Array:
    """Integers become float32. Any other type is left for the kernel's checks."""
    array = jnp.asarray(array)
    return array.astype(jnp.float32) if jnp.issubdtype(array.dtype, jnp.integer) else array


def as_optional(array: ArrayInput | None) -> jax.Array | None:
    return None if array is None else jnp.asarray(array)


def as_flags(op: str, valid: ArrayInput, name: str = "valid") -> jax.Array:
    """An empty list is no flags."""
    flags = jnp.asarray(valid)
    if flags.dtype != jnp.bool_ and flags.size != 0:
        raise bad_argument(op, name, "be boolean", flags.dtype)
    return flags.astype(jnp.bool_)


def as_box_rows(boxes: ArrayInput, columns: int) -> jax.Array:
    """An empty list is no boxes."""
    boxes = jnp.asarray(boxes)
    return boxes.reshape(0, columns) if boxes.shape == (0,) else boxes
