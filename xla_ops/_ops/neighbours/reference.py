"""The settings of sampling, balls and neighbours, and their reference forms: full searches."""

import math
from dataclasses import dataclass

import numpy as np

from xla_ops._ops.points import (
    columns_of,
    first_of,
    rows_or_zeros,
    squared_length,
    takes_part,
    values_at,
)
from xla_ops.extend.arrays import INDEX, Array, Arrays, Dim, Namespace
from xla_ops.extend.checks import in_compute_type
from xla_ops.extend.operator import Settings


@dataclass(unsafe_hash=True)
class Wanted(Settings):
    length: Dim


@dataclass(unsafe_hash=True)
class Ball(Wanted):
    radius: float
    min_radius: float


def sample_furthest(xp: Namespace, wanted: Wanted, points: Array, valid: Array | None) -> Arrays:
    *batch, size, _ = points.shape
    shape, (points,) = (math.prod(batch), size + 1), in_compute_type(xp, points)
    places, part = xp.arange(size + 1, points), takes_part(xp, points, valid)

    def with_spare(x: Array, value: float) -> Array:
        return xp.extended(x, -1, 1, value).reshape(shape)

    def proceeds(turn: Array, gaps: Array, *rest: Array) -> Array:
        return (turn < rest[-1]) & (gaps >= 0).any()

    def take(turn: Array, gaps: Array, indices: Array, places: Array, *rest: Array) -> Arrays:
        widest = xp.amax(gaps, 1)[:, None]
        best = xp.amin(xp.where(gaps == widest, places, places[-1]), 1)[:, None]
        squared = squared_length(xp, *(x - values_at(xp, x, best) for x in rest[:3]))
        gaps = xp.where(places == best, -1, xp.minimum(gaps, squared))
        return turn + 1, gaps, xp.where((places == turn) & (widest >= 0), best, indices)

    # A gap is the squared distance from the nearest sample, or -1 for a point that is out.
    gaps = with_spare(xp.where(part, xp.full((), math.inf, points), -1), -1)
    columns = (with_spare(xp.where(part, x, 0), 0) for x in columns_of(xp, points))
    state = xp.full((), 0, places), gaps, xp.full(shape, -1, places)
    *_, indices = xp.loop(
        proceeds, take, state, (places, *columns, xp.full((), wanted.length, places))
    )
    return [first_of(xp, indices, wanted.length, -1).reshape(*batch, wanted.length)]


def _squared_distances(xp: Namespace, points: Array, queries: Array) -> Array:
    pairs = zip(columns_of(xp, points), columns_of(xp, queries), strict=True)
    return squared_length(
        xp, *(p.reshape(*p.shape[:-1], 1, p.shape[-1]) - q[..., None] for p, q in pairs)
    )


def distances_to(xp: Namespace, points: Array, queries: Array, indices: Array) -> Array:
    """Those of `knn`, as a smooth function once its indices are known."""
    real = "float64" if "float64" in map(xp.type_name, (points, queries)) else "float32"
    *batch, count, k = indices.shape
    near = rows_or_zeros(xp, xp.astype(points, real), indices.reshape(*batch, count * k))
    apart = near.reshape(*batch, count, k, 3) - xp.astype(queries, real).reshape(
        *batch, count, 1, 3
    )
    columns = columns_of(xp, apart)
    squared = xp.where(indices < 0, math.inf, squared_length(xp, *map(xp.fixed, columns)))
    has_slope = (squared > 0) & (squared < math.inf)
    smooth = xp.sqrt(squared_length(xp, *(xp.where(has_slope, x, 1) for x in columns)))
    return xp.where(has_slope, smooth, squared)


def find_nearest(xp: Namespace, wanted: Wanted, *operands: Array) -> Arrays:
    (points, queries), valid = in_compute_type(xp, *map(xp.fixed, operands[:2])), operands[2]
    # A distance can overflow, so those that take no part are put last, to lose that tie too.
    is_out = xp.astype(~takes_part(xp, points, valid), INDEX)
    order, inside = xp.argsort(is_out), (1 - is_out).sum(-1)[..., None, None]
    points, places = xp.rows(points, order), xp.arange(points.shape[-2], points)

    def of_tile(queries: Array) -> Arrays:
        is_in = (places < inside) & takes_part(xp, queries)[..., None]
        nearest = xp.argsort(xp.where(is_in, _squared_distances(xp, points, queries), math.inf))
        return [first_of(xp, xp.where(is_in, nearest, -1), wanted.length, -1)]

    (found,) = xp.map_tiles(of_tile, queries, points.shape[-2])
    flat = found.reshape(*found.shape[:-2], found.shape[-2] * wanted.length)
    indices = rows_or_zeros(xp, order.reshape(*order.shape, 1) + 1, flat).reshape(found.shape) - 1
    return [indices, distances_to(xp, operands[0], operands[1], indices)]


def find_in_balls(xp: Namespace, ball: Ball, *operands: Array) -> Arrays:
    (points, queries), valid = in_compute_type(xp, *operands[:2]), operands[2]
    with np.errstate(over="ignore", under="ignore"):
        radii = np.array([ball.min_radius, ball.radius], xp.type_name(points))
        least, below = (xp.full((), x, points) for x in (radii * radii).tolist())
    size, part = points.shape[-2], takes_part(xp, points, valid)
    places = xp.arange(size, points)
    past = xp.full((), size, places)

    def of_tile(queries: Array) -> Arrays:
        squared = _squared_distances(xp, points, queries)
        is_in = (squared == 0) | ((squared >= least) & (squared < below))
        first = xp.sort(xp.where(is_in & part.reshape(*part.shape[:-1], 1, size), places, past))
        return [first_of(xp, xp.where(first < past, first, -1), ball.length, -1)]

    (indices,) = xp.map_tiles(of_tile, queries, size)
    return [indices, xp.astype(xp.astype(indices >= 0, INDEX).sum(-1), INDEX)]
