"""Reductions, scans, sorts, norms and Fourier transforms."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import torch
from jax import Array

from torch_bridge._typing import Dims
from torch_bridge.lowering._elementwise import absolute
from torch_bridge.lowering._shapes import cast
from torch_bridge.lowering._table import is_inexact, jax_dtype, lowers, widened, with_axis


def _axes(x: Array, dim: Dims) -> Dims:
    """An empty list means all of them."""
    return None if x.ndim == 0 or dim is None or dim == [] else dim


def _summable(x: Array, dtype: torch.dtype | None) -> Array:
    if dtype is None:
        return widened(x) if is_inexact(x) else x.astype(jax_dtype(torch.int64))
    return widened(cast(x, jax_dtype(dtype)))


def _sum_like(function: Callable[..., Array]) -> Callable[..., Array]:
    def reduce(
        x: Array, dim: Dims = None, keepdim: bool = False, dtype: torch.dtype | None = None
    ) -> Array:
        return function(_summable(x, dtype), _axes(x, dim), keepdims=keepdim)

    return reduce


def _max_like(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda x, dim=None, keepdim=False: function(x, _axes(x, dim), keepdims=keepdim)


lowers("sum sum.dim_IntList")(_sum_like(jnp.sum))
lowers("mean mean.dim")(_sum_like(jnp.mean))
lowers("prod prod.dim_int")(_sum_like(jnp.prod))
lowers("amax max")(_max_like(jnp.max))
lowers("amin min")(_max_like(jnp.min))
lowers("argmax")(_max_like(jnp.argmax))
lowers("argmin")(_max_like(jnp.argmin))
lowers("cumsum")(with_axis(lambda x, dim, dtype=None: jnp.cumsum(_summable(x, dtype), dim)))
lowers("cumprod")(with_axis(lambda x, dim, dtype=None: jnp.cumprod(_summable(x, dtype), dim)))
lowers("logcumsumexp")(with_axis(lambda x, dim: jax.lax.cumlogsumexp(widened(x), dim % x.ndim)))
lowers("_softmax")(with_axis(lambda x, dim, _: jax.nn.softmax(widened(x), dim) if x.size else x))
lowers("_log_softmax")(
    with_axis(lambda x, dim, _: jax.nn.log_softmax(widened(x), dim) if x.size else x)
)


@lowers("any any.dim any.dims")
def _any(x: Array, dim: Dims = None, keepdim: bool = False) -> Array:
    return jnp.any(x, dim if x.ndim else None, keepdims=keepdim)


@lowers("var.correction")
def _variance(x: Array, dim: Any = None, correction: Any = None, keepdim: bool = False) -> Array:
    x, axes = widened(x), _axes(x, dim)
    deviations = x - x.mean(axes, keepdims=True)
    squares = (deviations * deviations.conj()).real.sum(axes, keepdims=keepdim)
    count = x.size // squares.size if squares.size else 0
    return squares / jnp.maximum(jnp.asarray(count) - (1 if correction is None else correction), 0)


@lowers("std.correction")
def _deviation(x: Array, *args: Any, **kwargs: Any) -> Array:
    """Its slope at 0 is 0, as in PyTorch."""
    return _power_of_size(_variance(x, *args, **kwargs), 0.5)


@lowers("std_mean.correction")
def _deviation_and_mean(
    x: Array, dim: Dims = None, correction: float | None = None, keepdim: bool = False
) -> tuple[Array, Array]:
    return _deviation(x, dim, correction, keepdim), widened(x).mean(_axes(x, dim), keepdims=keepdim)


@lowers("_safe_softmax")
@with_axis
def _masked_softmax(x: Array, dim: int, dtype: torch.dtype | None = None) -> Array:
    """Attention's. A row that is all masked gives zeros, and no gradient."""
    x = _summable(x, dtype)
    is_masked = (x == -jnp.inf).all(dim, keepdims=True)
    return jnp.where(is_masked, 0, jax.nn.softmax(jnp.where(is_masked, 0, x), dim)) if x.size else x


def _running_extreme(is_as_good: Callable[..., Array], x: Array, dim: int) -> tuple[Array, Array]:
    """The last of equal values gets the whole gradient, and NaN beats all others."""

    def better(old: tuple[Array, Array], new: tuple[Array, Array]) -> tuple[Array, ...]:
        is_replaced = is_as_good(new[0], old[0]) | (new[0] != new[0])
        return tuple(jnp.where(is_replaced, b, a) for a, b in zip(old, new, strict=True))

    places = jax.lax.broadcasted_iota(jnp.int32, x.shape, dim % x.ndim)
    index = jax.lax.associative_scan(better, (jax.lax.stop_gradient(x), places), axis=dim % x.ndim)[
        1
    ]
    return jnp.take_along_axis(x, index, dim), index


lowers("cummax")(with_axis(functools.partial(_running_extreme, jnp.greater_equal)))
lowers("cummin")(with_axis(functools.partial(_running_extreme, jnp.less_equal)))
lowers("_is_all_true")(jnp.all)
lowers("_is_any_true")(jnp.any)


def _extreme(
    find: Callable[..., Array], x: Array, dim: int, keepdim: bool = False
) -> tuple[Array, ...]:
    """The first of equal values gets the whole gradient."""
    index = find(x, dim, keepdims=True)
    results = jnp.take_along_axis(x, index, dim), index
    return results if keepdim else tuple(result.squeeze(dim) for result in results)


lowers("max.dim")(with_axis(functools.partial(_extreme, jnp.argmax)))
lowers("min.dim")(with_axis(functools.partial(_extreme, jnp.argmin)))


@lowers("sort sort.stable")
@with_axis
def _sort(
    x: Array, dim: int = -1, descending: bool = False, stable: bool | None = None
) -> tuple[Array, Array]:
    order = jnp.argsort(x, dim, descending=descending)
    return jnp.take_along_axis(x, order, dim), order


@lowers("topk")
@with_axis
def _top(
    x: Array, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Array, Array]:
    keys = jnp.moveaxis(jax.lax.stop_gradient(x), dim, -1)
    if is_inexact(x):  # XLA orders a NaN by its sign, and PyTorch puts it above infinity.
        keys = jnp.where(keys != keys, jnp.nan, keys)
    if not largest:
        keys = -keys if is_inexact(x) else ~keys
    order = jnp.moveaxis(jax.lax.top_k(keys, k)[1], -1, dim)
    return jnp.take_along_axis(x, order, dim), order


@lowers("linalg_vector_norm")
def _norm(
    x: Array,
    ord: float = 2,
    dim: Dims = None,
    keepdim: bool = False,
    dtype: torch.dtype | None = None,
) -> Array:
    """Its slope at 0 is 0, as in PyTorch, where that of its parts would be NaN."""
    sizes, axes = absolute(_summable(x, dtype)), _axes(x, dim)
    if ord == math.inf:
        return sizes.max(axes, keepdims=keepdim, initial=0)
    if ord == -math.inf:
        return sizes.min(axes, keepdims=keepdim)
    if ord == 0:
        return (sizes != 0).sum(axes, keepdims=keepdim)
    return _power_of_size(_power_of_size(sizes, ord).sum(axes, keepdims=keepdim), 1 / ord)


def _power_of_size(x: Array, power: float) -> Array:
    if power in (1, 2):
        return x ** int(power)
    return jnp.where(x == 0, 0 if power > 0 else jnp.inf, jnp.where(x == 0, 1, x) ** power)


@lowers("_cdist_forward")
def _distances(x: Array, y: Array, p: float, compute_mode: int | None = None) -> Array:
    return _norm(x[..., None, :] - y[..., None, :, :], p, -1)


@lowers("_pdist_forward")
def _pair_distances(x: Array, p: float = 2) -> Array:
    first, second = jnp.triu_indices(len(x), 1)
    return _norm(x[first] - x[second], p, -1)


# By PyTorch's number: no scaling, by the root of the length, and by the length.
_FORWARD_NORMS, _INVERSE_NORMS = ("backward", "ortho", "forward"), ("forward", "ortho", "backward")


@lowers("_fft_r2c")
def _real_transform(x: Array, dim: Sequence[int], normalization: int, onesided: bool) -> Array:
    transform = jnp.fft.rfftn if onesided else jnp.fft.fftn
    return transform(x, axes=dim, norm=_FORWARD_NORMS[normalization])


@lowers("_fft_c2r")
def _real_inverse(x: Array, dim: Sequence[int], normalization: int, last_size: int) -> Array:
    sizes = [*(x.shape[axis] for axis in dim[:-1]), last_size]
    return jnp.fft.irfftn(x, sizes, dim, _INVERSE_NORMS[normalization])


@lowers("_fft_c2c")
def _complex_transform(x: Array, dim: Sequence[int], normalization: int, forward: bool) -> Array:
    transform, norms = (
        (jnp.fft.fftn, _FORWARD_NORMS) if forward else (jnp.fft.ifftn, _INVERSE_NORMS)
    )
    return transform(x, axes=dim, norm=norms[normalization])
