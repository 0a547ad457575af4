"""The integer products' references. GPUs and ATen lack integer convolution, so it goes by taps."""

import math

from xla_ops._ops.bilinear import as_table, read_or_zero
from xla_ops._ops.out_dtype.settings import Product, Window
from xla_ops.extend.arrays import Array, Arrays, Namespace


def multiply(
    xp: Namespace, product: Product, input: Array, weight: Array, bias: Array | None
) -> Arrays:
    input, weight = xp.astype(input, product.dtype), xp.astype(weight, product.dtype)
    sums = input @ (xp.permute(weight, 1, 0) if product.transposed else weight)
    return [sums if bias is None else sums + bias]


def convolve(
    xp: Namespace, window: Window, input: Array, weight: Array, bias: Array | None
) -> list[Array]:
    (images, _, *extents), (groups, outputs, channels, *kernel) = input.shape, weight.shape
    sides, taps = window.out_sides(input.shape, weight.shape), math.prod(kernel)
    maps = xp.astype(input, window.dtype).reshape(images, groups, channels, math.prod(extents))
    factors = xp.astype(weight, window.dtype).reshape(groups, outputs, channels, taps)
    table = as_table(xp, xp.permute(maps, 0, 1, 3, 2))
    pixel = xp.arange(math.prod(sides), input).reshape(1, 1, -1)

    def of_tap(tap: Array | int) -> Array:
        place, on_map = 0, pixel >= 0
        for axis, extent in enumerate(extents):
            stride, pad, dilation, _ = window.along(axis - 3)
            out = pixel // math.prod(sides[axis + 1 :]) % sides[axis]
            shift = tap // math.prod(kernel[axis + 1 :]) % kernel[axis] * dilation - pad
            at = (out - shift) // stride if window.transposed else out * stride + shift
            if window.transposed:
                on_map = on_map & (at * stride == out - shift)
            place, on_map = place * extent + at, on_map & (at >= 0) & (at < extent)
        read = read_or_zero(xp, table, place, on_map)
        return xp.pick(factors, 3, tap) @ xp.permute(read, 0, 1, 3, 2)

    sums = xp.total(taps, of_tap).reshape(images, groups * outputs, *sides)
    return [sums if bias is None else sums + bias[:, None, None, None]]
