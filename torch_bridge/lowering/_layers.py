"""Products, convolutions and normalisation."""

import itertools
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


def _by_blocks(x: Array, weight: Array, bias: Array | None, window: Window) -> Array:
    """A transposed convolution whose kernel is whole strides: each pixel adds a block for each.

    Spreading the input out makes the weight's gradient tens of times as slow on XLA's CPU backend.
    """
    rank, steps, pixels = x.ndim - 2, window.stride, jnp.moveaxis(x, 1, -1)
    counts = [kernel // step for kernel, step in zip(weight.shape[2:], steps, strict=True)]
    blocks = []
    for place in itertools.product(*map(range, counts)):
        part = weight[:, :, *(slice(i * s, (i + 1) * s) for i, s in zip(place, steps, strict=True))]
        pads = [(i, count - 1 - i) for i, count in zip(place, counts, strict=True)]
        product = _matmul(pixels, jax.lax.collapse(jnp.moveaxis(part, 1, -1), 1))
        blocks.append(jnp.pad(product, [(0, 0), *pads, (0, 0)]))
    y = sum(blocks[1:], blocks[0])
    sides = [side * step for side, step in zip(y.shape[1:-1], steps, strict=True)]
    y = y.reshape(*y.shape[:-1], *steps, weight.shape[1])
    y = y.transpose(0, -1, *(1 + axis + k * rank for axis in range(rank) for k in (0, 1)))
    ends = zip(window.padding, window.output_padding, sides, strict=True)
    y = y.reshape(*y.shape[:2], *sides)[..., *(slice(p, n - p + more) for p, more, n in ends)]
    return by_channel(y, None, bias)


@lowers("convolution")
@at_convolution_precision()
def _convolution(x: Array, weight: Array, bias: Array | None, *settings: Any) -> Array:
    stride, padding, dilation, transposed, output_padding, groups = settings
    stride, padding, dilation, output_padding = (
        each_axis(sizes, x.ndim - 2) for sizes in (stride, padding, dilation, output_padding)
    )
    if not transposed and groups == 1 and set(weight.shape[2:]) == {1} and not any(padding):
        # A product reads the weight as it lies, where XLA's convolution would transpose it.
        pixels = jnp.moveaxis(x[:, :, *(slice(None, None, step) for step in stride)], 1, -1)
        return jnp.moveaxis(_linear(pixels, weight.reshape(weight.shape[:2]), bias), -1, 1)
    window = Window(stride, padding, dilation, transposed, output_padding, groups)
    if transposed and groups == 1 and max(dilation) == 1 < max(stride):
        axes = zip(weight.shape[2:], stride, padding, output_padding, strict=True)
        if all(kernel in (step, 2 * step) and more <= pad for kernel, step, pad, more in axes):
            return _by_blocks(x, weight, bias, window)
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
