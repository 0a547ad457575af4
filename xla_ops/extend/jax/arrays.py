"""Arrays as users pass them to the JAX functions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from xla_ops_ffi import ArgumentError

from xla_ops.extend.checks import bad_argument

ArrayInput = jax.typing.ArrayLike | Sequence[Any]
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def compute_dtype(*arrays: jax.Array) -> type:
    return jnp.float64 if any(array.dtype == jnp.float64 for array in arrays) else jnp.float32


def _is_too_wide(value: object) -> bool:
    """Whether it is an array on the host, of a type that JAX would cut to 32 bits."""
    dtype = getattr(value, "dtype", None)
    if dtype is None or isinstance(value, jax.Array):
        return False
    dtype = dtype if isinstance(dtype, np.dtype) else np.asarray(value).dtype
    return dtype.kind in "iuf" and jax.dtypes.canonicalize_dtype(dtype) != dtype


def _check_fits(wide: np.ndarray, subject: str) -> None:
    with np.errstate(over="ignore"):
        narrow = wide.astype(jax.dtypes.canonicalize_dtype(wide.dtype))
    is_lost = np.isinf(narrow) & np.isfinite(wide) if wide.dtype.kind == "f" else narrow != wide
    if is_lost.any():
        raise ArgumentError(
            f"{subject} holds {wide[is_lost][0]}, which does not fit {narrow.dtype}. JAX has"
            " 64-bit types only with jax_enable_x64"
        )


def as_array(array: ArrayInput) -> jax.Array:
    """As `jnp.asarray`, but no integer wraps and no float overflows."""
    if not isinstance(array, jax.Array):
        leaves = jax.tree.leaves(array)
        numbers = np.asarray([x for x in leaves if isinstance(x, (int, float))])
        for wide in filter(_is_too_wide, [numbers, *leaves]):
            _check_fits(np.asarray(wide), "an argument")
    return jnp.asarray(array)


def in_given_precision(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Computes on 64-bit NumPy arrays as they are, and narrows only the results.

    Rounding them first can change which box or pair is chosen. Within a trace that is left to JAX,
    which has narrowed the traced arguments already.
    """

    def narrowed(result: jax.Array) -> jax.Array:
        if result.dtype.itemsize < 8:
            return result
        _check_fits(wide := np.asarray(result), f"{function.__name__}: the result")
        return jnp.asarray(wide)

    @functools.wraps(function)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        given: list[Any] = [*args, *kwargs.values()]
        if not any(np.ndim(x) for x in filter(_is_too_wide, given)) or any(
            isinstance(x, jax.core.Tracer) for x in (jax.device_put(0), *jax.tree.leaves(given))
        ):
            return function(*args, **kwargs)
        with jax.enable_x64():
            results = function(*args, **kwargs)
        return jax.tree.map(narrowed, results)

    return call


def as_floats(array: ArrayInput) -> jax.Array:
    """Integers become float32. Any other type is left for the kernel's checks."""
    array = as_array(array)
    return array.astype(jnp.float32) if jnp.issubdtype(array.dtype, jnp.integer) else array


def as_optional(array: ArrayInput | None) -> jax.Array | None:
    return None if array is None else as_array(array)


def as_flags(op: str, valid: ArrayInput, name: str = "valid") -> jax.Array:
    """An empty list is no flags."""
    flags = jnp.asarray(valid)
    if flags.dtype != jnp.bool_ and flags.size != 0:
        raise bad_argument(op, name, "be boolean", flags.dtype)
    return flags.astype(jnp.bool_)


def as_box_rows(boxes: ArrayInput, columns: int) -> jax.Array:
    """An empty list is no boxes."""
    boxes = as_array(boxes)
    return boxes.reshape(0, columns) if boxes.shape == (0,) else boxes
