"""Sizes and strides over an array. The array's elements in row-major order are the storage's."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax import Array

from torch_bridge._core.namespace import DTYPE_NAMES
from torch_bridge.lowering._shapes import cast


class Layout(NamedTuple):
    """All that compiled code knows of a tensor. Its offset is an argument, so rows share code."""

    shape: Sequence[int]
    strides: Sequence[int]
    dtype: torch.dtype
    is_conj: bool
    is_neg: bool
    storage_bytes: int

    @property
    def array_dtype(self) -> np.dtype:
        if self.dtype == torch.complex32:
            raise TypeError(f"the jax device has no type {self.dtype}")
        return jnp.dtype(DTYPE_NAMES[self.dtype])

    @property
    def order(self) -> list[int]:
        """The axes, from the slowest in memory to the fastest."""
        if _is_packed(self.shape, self.strides):
            return list(range(len(self.shape)))
        return sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis])

    @property
    def is_dense(self) -> bool:
        order = self.order
        return _is_packed([self.shape[i] for i in order], [self.strides[i] for i in order])

    @property
    def is_whole_storage(self) -> bool:
        return math.prod(self.shape) * self.dtype.itemsize == self.storage_bytes and self.is_dense

    def on_meta(self) -> torch.Tensor:
        return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device="meta")


def _is_packed(shape: Sequence[int], strides: Sequence[int]) -> bool:
    step = 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if size != 1 and stride != step:
            return 0 in shape
        step *= size
    return True


def layout_of(tensor: torch.Tensor) -> Layout:
    flags, nbytes = (tensor.is_conj(), tensor.is_neg()), tensor.untyped_storage().nbytes()
    return Layout(tensor.shape, tensor.stride(), tensor.dtype, *flags, nbytes)


def _resized(flat: Array, size: int) -> Array:
    return flat if flat.size == size else jnp.pad(flat[:size], (0, max(size - flat.size, 0)))


def _elements(array: Array | None, dtype: np.dtype, nbytes: int) -> Array:
    """The storage as a vector of one type. What was never written is zero."""
    size = nbytes // dtype.itemsize
    if array is None:
        return jnp.zeros(size, dtype)
    if array.dtype == dtype:
        return _resized(array.ravel().astype(dtype), size)
    raw = _resized(array.ravel().view(jnp.uint8), size * dtype.itemsize)
    if dtype.kind == "c":  # JAX's view multiplies by i, which makes NaN of an infinite part.
        return jax.lax.complex(*raw.view(jnp.finfo(dtype).dtype).reshape(-1, 2).T)
    return raw != 0 if dtype == jnp.bool_ else raw.view(dtype)


def _places(layout: Layout, offset: Any) -> Array:
    index = jnp.int32 if layout.storage_bytes < 2**31 else jnp.int64
    steps = map(jnp.multiply, jnp.indices(layout.shape, index, sparse=True), layout.strides)
    return sum(steps, jnp.asarray(offset).astype(index))


def _with_flags(x: Array, layout: Layout) -> Array:
    x = x.conj() if layout.is_conj else x
    return -x if layout.is_neg else x


def read(array: Array | None, offset: int | Array, layout: Layout) -> Array:
    if 0 in layout.shape:
        return jnp.zeros(layout.shape, layout.array_dtype)
    flat = _elements(array, layout.array_dtype, layout.storage_bytes)
    sizes = [size if step else 1 for size, step in zip(layout.shape, layout.strides, strict=True)]
    distinct = layout._replace(shape=sizes)
    if distinct.is_dense:
        order, count = distinct.order, math.prod(sizes)
        flat = flat if count == flat.size else jax.lax.dynamic_slice(flat, [offset], [count])
        x = flat.reshape([sizes[axis] for axis in order]).transpose(np.argsort(order))
    else:
        x = flat.at[_places(distinct, offset)].get(mode="clip", wrap_negative_indices=False)
    return jnp.broadcast_to(_with_flags(x, layout), layout.shape)


def as_stored(x: Array, layout: Layout) -> Array:
    """The array of a storage that holds this dense tensor alone."""
    return _with_flags(x, layout).transpose(layout.order)


def written(array: Array | None, offset: int | Array, layout: Layout, x: Array) -> Array:
    """The storage's array once a view of it holds `x`."""
    dtype, nbytes = layout.array_dtype, layout.storage_bytes
    x = jnp.broadcast_to(cast(x, dtype), layout.shape)
    if layout.is_whole_storage:
        return as_stored(x, layout)
    flat = _elements(array, dtype, nbytes)
    if layout.is_dense:
        flat = jax.lax.dynamic_update_slice(flat, as_stored(x, layout).ravel(), [offset])
    else:
        flat = flat.at[_places(layout, offset)].set(_with_flags(x, layout))
    if array is not None and array.dtype == dtype and array.size == flat.size:
        return flat.reshape(array.shape)
    if spare := nbytes % dtype.itemsize:  # Bytes past the last element of this type.
        tail = _elements(array, jnp.dtype("uint8"), nbytes)[-spare:]
        return jnp.concatenate([flat.view(jnp.uint8), tail])
    return flat
