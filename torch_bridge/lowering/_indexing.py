"""Gathers and scatters. An index out of range reads NaN, since JAX cannot raise."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array
from torch import Tensor

from torch_bridge._typing import Scalar
from torch_bridge.lowering._shapes import cast
from torch_bridge.lowering._table import is_inexact, lowers, widened, with_axis

lowers("index_select")(with_axis(lambda x, dim, index: jnp.take(x, index.ravel(), dim)))


def _index(indices: Sequence[Array | None]) -> tuple[slice | Array, ...]:
    return tuple(slice(None) if index is None else index for index in indices)


@lowers("index.Tensor _unsafe_index.Tensor")
def _take(x: Array, indices: Sequence[Array | None]) -> Array:
    return x.at[_index(indices)].get(mode="fill")


def is_mask(index: Array | Tensor | None) -> bool:
    return index is not None and str(index.dtype).endswith(("bool", "uint8"))


@lowers("index_put _unsafe_index_put")
def _put(
    x: Array, indices: Sequence[Array | None], values: Array, accumulate: bool = False
) -> Array:
    values = values.astype(x.dtype)
    given = [(axis, index) for axis, index in enumerate(indices) if index is not None]
    if len(given) == 1 and is_mask(given[0][1]):
        ((axis, mask),) = given
        rest = x.ndim - axis - mask.ndim
        if values.size == 1 or values.ndim <= rest:  # The same for each place of the mask.
            values = values.reshape(()) if values.size == 1 else values
            mask = mask.reshape(*mask.shape, *[1] * rest)
            return jnp.where(mask, x + values if accumulate else values, x)
    place = x.at[_index(indices)]
    return place.add(values) if accumulate else place.set(values)


@lowers("embedding")
def _embedding(
    weight: Array, indices: Array, padding_idx: int = -1, by_frequency: bool = False, *_: object
) -> Array:
    rows = weight.at[indices].get(mode="fill", wrap_negative_indices=False)
    frozen = jax.lax.stop_gradient(rows)
    if by_frequency:
        counts = jnp.zeros(len(weight), rows.dtype).at[indices].add(1)[indices]
        rows = frozen + (rows - frozen) / counts[..., None]
    return rows if padding_idx < 0 else jnp.where((indices == padding_idx)[..., None], frozen, rows)


def _places(dim: int, index: Array) -> tuple[Array, ...]:
    """Each element's own place, but for `index` along one axis."""
    places = list(jnp.indices(index.shape, sparse=True))
    places[dim] = index
    return tuple(places)


@lowers("gather")
def _gather(x: Array, dim: int, index: Array, sparse_grad: bool = False) -> Array:
    if index.size == 0:
        return jnp.zeros(index.shape, x.dtype)
    x, full = jnp.atleast_1d(x, index)
    x = x[tuple(slice(None if i == dim % x.ndim else n) for i, n in enumerate(full.shape))]
    return jnp.take_along_axis(x, full, dim).reshape(index.shape)


def _scatter(x: Array, dim: int, index: Array, source: Scalar, method: str) -> Array:
    if index.size == 0:
        return x
    target, index, source = jnp.atleast_1d(x), jnp.atleast_1d(index), cast(source, x.dtype)
    source = source[tuple(map(slice, index.shape))] if source.ndim else source
    return getattr(target.at[_places(dim, index)], method)(source).reshape(x.shape)


lowers("scatter.src scatter.value")(functools.partial(_scatter, method="set"))
lowers("scatter_add")(lambda x, dim, index, y: _scatter(widened(x), dim, index, y, "add"))


@lowers("scatter_reduce.two")
def _scatter_reduce(
    x: Array, dim: int, index: Array, source: Array, reduce: str, include_self: bool = True
) -> Array:
    x = widened(x)
    counts = _scatter(jnp.zeros(x.shape, jnp.int32), dim, index, 1, "add")
    if not include_self:
        limits = (-jnp.inf, jnp.inf) if is_inexact(x) else (jnp.iinfo(x).min, jnp.iinfo(x).max)
        neutral = {"sum": 0, "mean": 0, "prod": 1, "amax": limits[0], "amin": limits[1]}[reduce]
        x = jnp.where(counts > 0, neutral, x)
    method = {"prod": "multiply", "amax": "max", "amin": "min"}.get(reduce, "add")
    result = _scatter(x, dim, index, source, method)
    if reduce != "mean":
        return result
    terms = jnp.maximum(counts + include_self, 1)
    return result / terms if is_inexact(x) else result // terms


@lowers("masked_scatter")
def _masked_scatter(x: Array, mask: Array, source: Array) -> Array:
    x, mask = jnp.broadcast_arrays(x, mask)
    if source.size == 0:
        return x
    return jnp.where(mask, source.ravel()[mask.cumsum().reshape(x.shape) - 1], x)


@lowers("searchsorted.Tensor")
def _search(
    sequence: Array,
    x: Array,
    right: bool = False,
    side: str | None = None,
    sorter: Array | None = None,
    **_: object,
) -> Array:
    if sorter is not None:
        sequence = jnp.take_along_axis(sequence, sorter, -1)

    def search(sequence: Array, x: Array) -> Array:
        if sequence.ndim > 1:
            return jax.vmap(search)(sequence, x)
        return jnp.searchsorted(sequence, x, side or ("right" if right else "left"))

    return search(sequence, x)


lowers("bucketize.Tensor")(lambda x, boundaries, **options: _search(boundaries, x, **options))


@lowers("_embedding_bag _embedding_bag_forward_only")
def _embedding_bag(
    weight: Array,
    indices: Array,
    offsets: Array,
    by_frequency: bool = False,
    mode: int = 0,
    sparse: bool = False,
    sample_weights: Array | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> tuple[Array, None, None, None]:
    """The other results serve PyTorch's backward pass alone."""
    bags = len(offsets) - include_last_offset
    bag = jnp.searchsorted(offsets, jnp.arange(len(indices)), "right") - 1
    bag = jnp.where(indices == padding_idx, bags, bag)
    rows = widened(_embedding(weight, indices, -1, by_frequency))
    rows = rows if sample_weights is None else rows * sample_weights[:, None]
    counts = jax.ops.segment_sum(jnp.ones_like(bag), bag, bags)[:, None]
    if mode == 2:
        return jnp.where(counts > 0, jax.ops.segment_max(rows, bag, bags), 0), None, None, None
    sums = jax.ops.segment_sum(rows, bag, bags)
    return sums / jnp.maximum(counts, 1) if mode == 1 else sums, None, None, None
