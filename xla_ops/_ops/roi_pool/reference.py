"""The whole-pixel bins of `roi_pool` and `ps_roi_pool`, and the maxima of the first."""

import functools
import math
from collections.abc import Sequence

from xla_ops._ops.roi import Pooling
from xla_ops._ops.roi.placement import Boxes
from xla_ops._ops.roi.reference import Axis, Bins, Table
from xla_ops.extend.arrays import INDEX, Array, Arrays, Dim, Namespace
from xla_ops.extend.checks import in_compute_type


def round_away_from_zero(xp: Namespace, x: Array) -> Array:
    whole = xp.astype(x, INDEX)
    rest = x - xp.astype(whole, x.dtype)
    return whole + xp.astype(rest >= 0.5, INDEX) - xp.astype(rest <= -0.5, INDEX)


def _tap(xp: Namespace, step: Array, begin: Array, end: Array, size: Array) -> tuple[Array, Array]:
    return begin + step, xp.astype(begin + step < end, size.dtype)


def _axis(
    left_out: int, xp: Namespace, _: Pooling, low: Array, high: Array, side: Array, bins: int
) -> Axis:
    start, stop = round_away_from_zero(xp, low), round_away_from_zero(xp, high)
    size = xp.quotient(xp.astype(xp.clip(stop - start + (1 - left_out), 1), low.dtype), bins)
    numbers = xp.astype(xp.arange(bins, low), low.dtype)
    begin, end = (
        xp.minimum(xp.clip(start + xp.astype(offset, INDEX), 0), side - left_out)
        for offset in (xp.floor(numbers * size), xp.ceil((numbers + 1) * size))
    )
    return Axis(end - begin, xp.astype(end - begin, low.dtype), _tap, (begin, end, size))


def pixel_bins(left_out: int, table: Table, rois: Array) -> Bins:
    """`ps_roi_pool` leaves out the pixel at a box's end, and the map's last row and column."""
    return Bins(functools.partial(_axis, left_out), table, rois)


def maxima(xp: Namespace, pooling: Pooling, rois: Array, input: Array) -> list[Array]:
    table = Table(xp, pooling)
    pixels = table.joined([input])

    def compare(
        row: Array, pixel: Array, _: Array, pixels: Array, best: Array, argmax: Array
    ) -> Arrays:
        here, pixel = xp.astype(pixels[row], best.dtype), xp.astype(pixel[..., None], "int32")
        wins = (row != 0)[..., None] & ((here > best) | (argmax < 0) & (here == here))
        return xp.where(wins, here, best), xp.where(wins, pixel, argmax)

    def pool(rois: Array) -> list[Array]:
        bins = pixel_bins(0, table, rois)
        zeros = xp.full((rois.shape[0], *table.block), 0, bins.boxes.corners)
        best, argmax = bins.visit(compare, [zeros, xp.astype(zeros, "int32") - 1], pixels)
        return [xp.astype(bins.boxes.filled(best), input.dtype), argmax]

    return [xp.permute(x, 0, 3, 1, 2) for x in xp.map_tiles(pool, rois, math.prod(table.block))]


def _places(xp: Namespace, shape: Sequence[Dim], rois: Array, argmax: Array) -> Array:
    """Of the maxima among all elements of the input, or the place after those for none."""
    (images, channels, height, width), index = shape, in_compute_type(xp, rois)[0][:, :1]
    count, pixels = (xp.full((), n, xp.astype(argmax, INDEX)) for n in (images, height * width))
    has_image = (index > -1) & (xp.clip(index, 0) < count)
    planes = xp.astype(xp.where(has_image, index, 0), INDEX) * channels + xp.arange(channels, rois)
    is_found = has_image[..., None, None] & (argmax >= 0) & (argmax < pixels)
    return xp.where(is_found, planes[..., None, None] * pixels + argmax, count * channels * pixels)


def at_argmax(xp: Namespace, _: Pooling, rois: Array, input: Array, argmax: Array) -> list[Array]:
    return [xp.extended(input.flatten(), 0, 1)[_places(xp, input.shape, rois, argmax)]]


def scatter_to_maxima(
    xp: Namespace, pooling: Pooling, rois: Array, grad: Array, argmax: Array
) -> Arrays:
    (terms,), (shape,) = in_compute_type(xp, grad), pooling.map_shapes
    argmax = xp.where(Boxes(xp, rois, pooling).on_map[:, None, None, None], argmax, -1)
    zeros = xp.full((math.prod(shape) + 1, 1), 0, terms)
    sums = xp.add_rows(zeros, _places(xp, shape, rois, argmax), terms[..., None])
    return [xp.astype(xp.narrow(sums, 0, 0, math.prod(shape)).reshape(shape), grad.dtype)]
