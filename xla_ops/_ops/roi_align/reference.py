"""Where `roi_align` samples. A sample takes two steps: the pixel at or before it, and the next."""

import functools

from xla_ops._ops.roi import Pooling
from xla_ops._ops.roi.reference import Axis, Bins
from xla_ops.extend.arrays import INDEX, Array, Namespace


def position(xp: Namespace, sample: Array, origin: Array, size: Array, grid: Array) -> Array:
    along = xp.product(xp.astype(sample, size.dtype) + 0.5, size)
    return origin + xp.quotient(along, xp.clip(grid, 1))


def neighbour(xp: Namespace, at: Array, extent: Array, side: Array) -> tuple[Array, Array]:
    """One of the two pixels around a position, and its weight."""
    is_near, at = (at >= -1) & (at <= extent), xp.minimum(xp.clip(at, 0), extent - 1)
    fraction = at - xp.floor(at)
    weight = xp.where(side == 0, 1 - fraction, fraction)
    return xp.astype(at, INDEX) + side, xp.where(is_near, weight, 0)


def _tap(xp: Namespace, step: Array, begin: Array, end: Array, *rest: Array) -> tuple[Array, Array]:
    sample, (*spacing, extent) = begin + step // 2, rest
    pixel, weight = neighbour(xp, position(xp, sample, *spacing), extent, step % 2)
    return pixel, xp.where(sample < end, weight, 0)


def bilinear_axis(
    xp: Namespace, pooling: Pooling, low: Array, high: Array, side: Array, bins: int
) -> Axis:
    shift, extent = 0.5 if pooling.aligned else 0.0, xp.astype(side, low.dtype)
    start = low - shift
    length = (high - shift) - start
    size = xp.quotient(length if pooling.aligned else xp.clip(length, 1), bins)
    origin = start + xp.product(xp.astype(xp.arange(bins, low), low.dtype), size)
    begin, grid = xp.zeros_like(origin), xp.full_like(origin, max(pooling.sampling_ratio, 0))
    end = grid
    if pooling.sampling_ratio <= 0:
        # A huge box has too many samples to visit those off the map.
        grid = grid + xp.clip(xp.ceil(size), 0)
        density, rounding = xp.where(grid > 1, grid / size, 0), 2 + (abs(origin) + grid) * 2**-20
        begin = xp.minimum(xp.clip((-1 - origin) * density - rounding, 0), grid)
        end = xp.minimum((extent - origin) * density + rounding, grid)
    begin, end = xp.astype(begin, INDEX), xp.astype(end, INDEX)
    return Axis(2 * (end - begin), grid, _tap, (begin, end, origin, size, grid, extent))


bilinear_bins = functools.partial(Bins, bilinear_axis)
