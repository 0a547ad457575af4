"""`grid_sample`."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from torch_bridge.lowering._table import lowers, widened

_BILINEAR, _NEAREST, _BICUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)


def _onto_map(at: Array, side: int, padding: int, align_corners: bool) -> Array:
    if padding == _REFLECTION:
        low, span = (0, side - 1) if align_corners else (-0.5, side)
        if span == 0:
            return jnp.zeros_like(at)
        folded = jnp.abs(at - low) % (2 * span)
        at = low + jnp.where(folded < span, folded, 2 * span - folded)
    if padding == _ZEROS:
        return at
    return jnp.where(at <= 0, 0, jnp.where(at >= side - 1, side - 1, at))


def _cubic(distance: Array, is_near: bool) -> Array:
    """Keys's kernel with a = -0.75."""
    if is_near:
        return (1.25 * distance - 2.25) * distance**2 + 1
    return -0.75 * (((distance - 5) * distance + 8) * distance - 4)


def _taps(
    grid: Array, side: int, mode: int, padding: int, aligned: bool
) -> list[tuple[Array, Any]]:
    """The pixels that each sample reads along one axis, with their weights."""
    at = (grid + 1) / 2 * (side - 1) if aligned else ((grid + 1) * side - 1) / 2
    onto_map = functools.partial(_onto_map, side=side, padding=padding, align_corners=aligned)
    if mode == _NEAREST:
        return [(jnp.round(onto_map(at)), 1)]
    at = at if mode == _BICUBIC else onto_map(at)
    low = jnp.floor(at)
    share = at - low
    if mode == _BILINEAR:
        return [(low, 1 - share), (low + 1, share)]
    distances = 1 + share, share, 1 - share, 2 - share
    return [(onto_map(low + i), _cubic(d, i in (0, 1))) for i, d in enumerate(distances, -1)]


@lowers("grid_sampler_2d grid_sampler_3d")
def _grid_sample(x: Array, grid: Array, mode: int, padding: int, align_corners: bool) -> Array:
    sides: Sequence[int] = x.shape[2:]
    points = widened(grid).reshape(grid.shape[0], math.prod(grid.shape[1:-1]), len(sides))
    table = jnp.moveaxis(widened(x).reshape(*x.shape[:2], math.prod(sides)), 1, 2)
    axes = [
        _taps(points[..., -1 - i], n, mode, padding, align_corners) for i, n in enumerate(sides)
    ]
    total: Any = 0
    for corner in itertools.product(*axes):
        place: Any = 0
        on_map: Any = True
        for (pixel, _), side in zip(corner, sides, strict=True):
            on_map &= (pixel >= 0) & (pixel < side)
            place = place * side + pixel.clip(0, side - 1).astype(jnp.int32)
        pixels = jnp.where(on_map[..., None], jnp.take_along_axis(table, place[..., None], 1), 0)
        total += jnp.asarray(math.prod(weight for _, weight in corner))[..., None] * pixels
    return jnp.moveaxis(total, 2, 1).reshape(*x.shape[:2], *grid.shape[1:-1])
