"""Operators that move, repeat or retype elements."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from torch_bridge._typing import Ints, Scalar
from torch_bridge.lowering._table import is_inexact, jax_dtype, lowers, with_axis

lowers("alias clone lift_fresh_copy")(lambda x, **_: x)
lowers("detach")(jax.lax.stop_gradient)
lowers("view _unsafe_view")(jnp.reshape)
lowers("permute")(jnp.transpose)
lowers("unsqueeze")(jnp.expand_dims)
lowers("repeat")(jnp.tile)
lowers("flip")(with_axis(lambda x, dims: jnp.flip(x, tuple(dims))))
lowers("_neg_view")(jnp.negative)
lowers("view_as_real")(lambda x: jnp.stack([x.real, x.imag], -1))
lowers("view_as_complex")(lambda x: jax.lax.complex(x[..., 0], x[..., 1]))
lowers("diagonal")(lambda x, offset=0, dim1=0, dim2=1: jnp.diagonal(x, offset, dim1, dim2))
lowers("sym_size.int")(lambda x, dim: x.shape[dim])
lowers("sym_numel")(lambda x: x.size)
lowers("_local_scalar_dense")(lambda x: jax.lax.stop_gradient(x).reshape(()))
lowers("copy")(lambda x, source, *_: jnp.broadcast_to(cast(source, x.dtype), x.shape))


def cast(x: ArrayLike, dtype: DTypeLike) -> Array:
    if type(x) is int and not -(2**31) <= x < 2**31:  # JAX would refuse it without 64-bit types.
        x = np.asarray(x).astype(dtype)
    x = jnp.asarray(x)
    is_real = dtype != jnp.bool_ and not jnp.issubdtype(dtype, jnp.complexfloating)
    x = x.real if is_real else x
    if is_inexact(x) and jnp.issubdtype(dtype, jnp.integer) and jnp.dtype(dtype).itemsize < 4:
        x = x.astype(jnp.int32)  # PyTorch wraps where XLA would saturate.
    return x.astype(dtype)


@lowers("_to_copy")
def _to_copy(x: Array, dtype: torch.dtype | None = None, **_: object) -> Array:
    return x if dtype is None else cast(x, jax_dtype(dtype))


@lowers("expand")
def _expand(x: Array, size: Sequence[int], implicit: bool = False) -> Array:
    return jnp.broadcast_to(
        x, [x.shape[i] if n == -1 else n for i, n in enumerate(size, -len(size))]
    )


@lowers("squeeze.dims")
def _squeeze(x: Array, dims: Sequence[int]) -> Array:
    return x.squeeze([dim for dim in dims if x.ndim and x.shape[dim] == 1])


@lowers("cat")
def _concatenate(arrays: Sequence[Array], dim: int = 0) -> Array:
    # PyTorch skips arrays of shape [0], whatever the rank of the others.
    kept = [array for array in arrays if array.shape != (0,)]
    return jnp.concatenate(kept, dim) if kept else arrays[0]


@lowers("split_with_sizes")
def _split(x: Array, sizes: Sequence[int], dim: int = 0) -> Sequence[Array]:
    return jax.lax.split(x, sizes, dim % x.ndim) if sizes else []


def along(x: Array, dim: int, index: int | slice) -> tuple[int | slice, ...]:
    return (*[slice(None)] * (dim % x.ndim), index)


@lowers("select.int")
def _select(x: Array, dim: int, index: int) -> Array:
    return x[along(x, dim, index)]


def _span(start: int | None, end: int | None, step: int) -> slice:
    """PyTorch writes an open end as the largest int64."""
    return slice(start, None if isinstance(end, int) and end >= 2**62 else end, step)


@lowers("slice.Tensor")
def _slice(
    x: Array, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Array:
    return x[along(x, dim, _span(start, end, step))]


@lowers("slice_scatter")
def _slice_scatter(
    x: Array,
    source: Array,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Array:
    return x.at[along(x, dim, _span(start, end, step))].set(source.astype(x.dtype))


@lowers("diagonal_scatter")
def _diagonal_scatter(
    x: Array, source: Array, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Array:
    steps = jnp.arange(source.shape[-1])
    moved = jnp.moveaxis(x, (dim1, dim2), (-2, -1))
    moved = moved.at[..., steps + max(-offset, 0), steps + max(offset, 0)].set(
        cast(source, x.dtype)
    )
    return jnp.moveaxis(moved, (-2, -1), (dim1, dim2))


@lowers("constant_pad_nd")
def _pad(x: Array, pad: Sequence[int], value: Scalar = 0) -> Array:
    pairs = [(pad[i], pad[i + 1], 0) for i in reversed(range(0, len(pad), 2))]
    return jax.lax.pad(x, cast(value, x.dtype), [(0, 0, 0)] * (x.ndim - len(pairs)) + pairs)


def strided_places(size: Sequence[int], stride: Sequence[int], offset: int) -> np.ndarray:
    steps = map(np.multiply, np.indices(size, sparse=True), stride)
    return sum(steps, np.array(offset, np.int64))


@lowers("as_strided")
def _as_strided(x: Array, size: Ints, stride: Ints, offset: int | None = None) -> Array:
    """Of a contiguous tensor that starts its storage. A graph is refused with any other."""
    return x.ravel()[strided_places(size, stride, offset or 0)]
