"""Products, convolutions and normalisation."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from torch_bridge._typing import Scalar
from torch_bridge.lowering._precision import at_convolution_precision
from torch_bridge.lowering._table import each_axis, is_inexact, lowers, widened
from xla_ops.extend.builtin import Window, float_convolution


@lowers("mm bmm")
def _matmul(x: Array, y: Array) -> Array:
    sums = jnp.promote_types(x.dtype, jnp.float32) if is_inexact(x) else None
    return jnp.matmul(x, y, preferred_element_type=sums)


@lowers("addmm")
def _add_product(bias: Array, x: Array, y: Array, beta: Scalar = 1, alpha: Scalar = 1) -> Array:
    product = _matmul(x, y) if alpha == 1 else alpha * _matmul(x, y)
    return product if beta == 0 else product + (bias if beta == 1 else beta * widened(bias))


@lowers("linear")
def _linear(x: Array, weight: Array, bias: Array | None = None) -> Array:
    product = _matmul(x, weight.T)
    return product if bias is None else product + bias


@lowers("convolution")
@at_convolution_precision()
def _convolution(x: Array, weight: Array, bias: Array | None, *settings: Any) -> Array:
    stride, padding, dilation, transposed, output_padding, groups = settings
    stride, padding, dilation, output_padding = (
        each_axis(sizes, x.ndim - 2) for sizes in (stride, padding, dilation, output_padding)
    )
    window = Window(stride, padding, dilation, transposed, output_padding, groups)
    return float_convolution(x, weight, bias, window, None)


def _standardised(x: Array, axes: Sequence[int], eps: float) -> tuple[Array, Array, Array]:
    """With the mean and the variance, whose axes stay."""
    x = widened(x)
    mean = x.mean(axes, keepdims=True)
    variance = jnp.square(x - mean).mean(axes, keepdims=True)
    return (x - mean) * jax.lax.rsqrt(variance + eps), mean, variance


def by_channel(x: Array, weight: Array | None, bias: Array | None) -> Array:
    shape = (-1, *[1] * (x.ndim - 2))
    x = x if weight is None else x * weight.reshape(shape)
    return x if bias is None else x + bias.reshape(shape)


@lowers("native_layer_norm")
def _layer_norm(
    x: Array, shape: Sequence[int], weight: Array | None, bias: Array | None, eps: float
) -> tuple[Array, Array, Array]:
    y, mean, variance = _standardised(x, range(x.ndim - len(shape), x.ndim), eps)
    y = y if weight is None else y * weight
    return y if bias is None else y + bias, mean, jax.lax.rsqrt(variance + eps)


@lowers("native_group_norm")
def _group_norm(
    x: Array, weight: Array | None, bias: Array | None, *sizes: Any
) -> tuple[Array, Array, Array]:
    images, channels, pixels, groups, eps = sizes
    y, mean, variance = _standardised(
        x.reshape(images, groups, channels // groups * pixels), [2], eps
    )
    return (
        by_channel(y.reshape(x.shape), weight, bias),
        mean[..., 0],
        jax.lax.rsqrt(variance[..., 0] + eps),
    )


@lowers("_native_batch_norm_legit_no_training")
def _frozen_batch_norm(
    x: Array, weight: Array | None, bias: Array | None, *statistics: Any
) -> tuple[Array, None, None]:
    mean, variance, _, eps = map(widened, jax.lax.stop_gradient(statistics[:2]) + statistics[2:])
    scale = jax.lax.rsqrt(variance + eps) * (1 if weight is None else weight)
    return by_channel(by_channel(widened(x), None, -mean), scale, bias), None, None


@lowers("_native_batch_norm_legit.no_stats")
def _batch_norm(
    x: Array, weight: Array | None, bias: Array | None, training: bool, _: float, eps: float
) -> tuple[Array, Array, Array]:
    y, mean, variance = _standardised(x, [0, *range(2, x.ndim)], eps)
    return by_channel(y, weight, bias), mean.ravel(), jax.lax.rsqrt(variance.ravel() + eps)


@lowers("_native_batch_norm_legit_functional")
def _running_batch_norm(
    x: Array, weight: Array | None, bias: Array | None, *rest: Any
) -> tuple[Array | None, ...]:
    old_mean, old_variance, training, momentum, eps = rest
    if not training:
        return *_frozen_batch_norm(x, weight, bias, *rest[:2], momentum, eps), *rest[:2]
    y, mean, variance = _standardised(x, [0, *range(2, x.ndim)], eps)
    mean, variance, count = mean.ravel(), variance.ravel(), x.shape[0] * math.prod(x.shape[2:])
    running = [
        jax.lax.stop_gradient((1 - momentum) * widened(old) + momentum * new)
        for old, new in ((old_mean, mean), (old_variance, variance * count / (count - 1)))
    ]
    return by_channel(y, weight, bias), mean, jax.lax.rsqrt(variance + eps), *running
