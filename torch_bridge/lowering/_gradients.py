"""PyTorch's backward operators, which its autograd calls on the jax device."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from torch_bridge._core.overloads import overloads_named
from torch_bridge._typing import Function, Ints, Scalar
from torch_bridge.lowering import _resizing
from torch_bridge.lowering._layers import by_channel
from torch_bridge.lowering._table import lowers, table, widened, with_axis


def _pulled_back(function: Callable[..., Array], grad: Array, *inputs: Array) -> Sequence[Array]:
    result, pullback = jax.vjp(function, *map(widened, inputs))
    return pullback(grad.astype(result.dtype))


def _forward(name: str) -> Function:
    return table[overloads_named(name)[0]]


def _of_input(name: str, grad: Array, x: Array, *args: object, **kwargs: object) -> Array:
    return _pulled_back(lambda x: _forward(name)(x, *args, **kwargs), grad, x)[0]


for _name in ("avg_pool2d", "avg_pool3d", "gelu"):
    lowers(f"{_name}_backward")(functools.partial(_of_input, _name))


def _adaptive_average(rank: int, grad: Array, x: Array) -> Array:
    return _of_input(f"_adaptive_avg_pool{rank}d", grad, x, grad.shape[-rank:])


def _to_maxima(rank: int, grad: Array, x: Array, *settings: Any) -> Array:
    """The last setting is the index of each maximum in its plane."""
    planes, pixels = math.prod(x.shape[:-rank]), math.prod(x.shape[-rank:])
    grad, places = (a.reshape(planes, math.prod(a.shape[-rank:])) for a in (grad, settings[-1]))
    sums = jnp.zeros((planes, pixels), widened(grad).dtype)
    return jax.vmap(lambda row, at, more: row.at[at].add(more))(sums, places, grad).reshape(x.shape)


def _of_grid_sample(
    name: str, grad: Array, x: Array, grid: Array, *settings: int
) -> Sequence[Array]:
    return _pulled_back(lambda x, grid: _forward(name)(x, grid, *settings[:3]), grad, x, grid)


for _rank in (2, 3):
    lowers(f"_adaptive_avg_pool{_rank}d_backward")(functools.partial(_adaptive_average, _rank))
    lowers(f"max_pool{_rank}d_with_indices_backward adaptive_max_pool{_rank}d_backward")(
        functools.partial(_to_maxima, _rank)
    )
    lowers(f"grid_sampler_{_rank}d_backward")(
        functools.partial(_of_grid_sample, f"grid_sampler_{_rank}d")
    )


def _of_resizing(name: str, grad: Array, size: Ints, shape: Ints, *settings: object) -> Array:
    return _of_input(name, grad, jnp.zeros(shape, grad.dtype), size, *settings)


for _name in _resizing.NAMES:
    lowers(f"{_name}_backward")(functools.partial(_of_resizing, _name))


@lowers("convolution_backward")
def _convolution(
    grad: Array, x: Array, weight: Array, _: object, *settings: object
) -> tuple[Array, ...]:
    def convolve(x: Array, weight: Array) -> Array:
        return _forward("convolution")(x, weight, None, *settings[:-1])

    of_bias = widened(grad).sum([0, *range(2, grad.ndim)])
    return *_pulled_back(convolve, grad, x, weight), of_bias


@lowers("threshold_backward")
def _threshold(grad: Array, x: Array, threshold: Scalar) -> Array:
    return jnp.where(x <= threshold, 0, grad)


@lowers("softshrink_backward hardshrink_backward")
def _shrink(grad: Array, x: Array, reach: Scalar) -> Array:
    return jnp.where(abs(x) <= reach, 0, grad)


@lowers("_softmax_backward_data")
def _softmax(grad: Array, y: Array, dim: int, _: object) -> Array:
    """dx = y (g - sum(g y))"""
    terms = widened(grad) * y
    return terms - y * with_axis(jnp.sum)(terms, dim, keepdims=True)


@lowers("_log_softmax_backward_data")
def _log_softmax(grad: Array, y: Array, dim: int, _: object) -> Array:
    """dx = g - exp(y) sum(g)"""
    return grad - jnp.exp(widened(y)) * with_axis(jnp.sum)(widened(grad), dim, keepdims=True)


@lowers("native_layer_norm_backward")
def _layer_norm(
    grad: Array, x: Array, shape: Ints, mean: Array, scale: Array, *rest: Array | None
) -> tuple[Array, Array, Array]:
    """With y = (x - mean) scale and h = g weight: dx = scale (h - mean(h) - y mean(h y))."""
    outer, inner = range(x.ndim - len(shape)), range(x.ndim - len(shape), x.ndim)
    grad, y = widened(grad), (widened(x) - mean) * scale
    of_y = grad if rest[0] is None else grad * rest[0]
    of_x = of_y - of_y.mean(inner, keepdims=True) - y * (of_y * y).mean(inner, keepdims=True)
    return of_x * scale, (grad * y).sum(outer), grad.sum(outer)


@lowers("native_batch_norm_backward")
def _batch_norm(
    grad: Array, x: Array, weight: Array | None, *rest: Any
) -> tuple[Array, Array, Array]:
    """As for layer norm, with means over each channel. In eval mode, dx = scale g weight."""
    old_mean, old_variance, mean, scale, training, eps, _ = rest
    if not training:
        mean, scale = old_mean, jax.lax.rsqrt(widened(old_variance) + eps)
    axes, count = [0, *range(2, x.ndim)], x.shape[0] * math.prod(x.shape[2:])
    grad, y = widened(grad), by_channel(by_channel(widened(x), None, -mean), scale, None)
    of_weight, of_bias = (grad * y).sum(axes), grad.sum(axes)
    if training:
        grad = grad - by_channel(y, of_weight / count, of_bias / count)
    return by_channel(grad, scale if weight is None else scale * weight, None), of_weight, of_bias
