"""Resizing and `grid_sample`."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from torch_bridge.lowering._table import lowers, widened

NEAREST = "upsample_nearest1d", "upsample_nearest2d", "upsample_nearest3d"
LINEAR = "upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"


def _axes(x: Array, size: Any, factors: Any) -> list[tuple[int, int, int, float]]:
    """For each spatial axis: it, its length before and after, and the pixels between outputs."""
    axes = []
    for i, side in enumerate(x.shape[2:]):
        factor = factors[i] if i < len(factors or ()) else None
        out = size[i] if size else int(side * factors[i])
        axes.append((i + 2, side, out, 1 / factor if factor else side / out))
    return axes


@lowers(" ".join(f"{name}.vec" for name in NEAREST))
def _nearest(x: Array, size: Any, factors: Any) -> Array:
    for axis, side, out, step in _axes(x, size, factors):
        if out in (side, 2 * side) and step == side / out:
            x = jnp.repeat(x, out // side, axis)
        else:
            pixels = (np.arange(out, dtype=np.float32) * np.float32(step)).astype(np.int32)
            x = jnp.take(x, np.minimum(pixels, side - 1), axis)
    return x


@lowers(" ".join(f"{name}.vec" for name in LINEAR))
def _linear(x: Array, size: Any, align_corners: bool, factors: Any) -> Array:
    x = widened(x).astype(jnp.promote_types(x.dtype, jnp.float32))
    for axis, side, out, step in _axes(x, size, factors):
        if out == side:
            continue
        at, real = np.arange(out, dtype=x.dtype), x.dtype.type
        if align_corners:
            at = at * real((side - 1) / max(out - 1, 1))
        else:
            at = np.maximum(real(step) * (at + 0.5) - 0.5, 0)
        low = np.minimum(at.astype(np.int32), side - 1)
        share = (at - low).clip(0, 1).astype(x.dtype).reshape(-1, *[1] * (x.ndim - axis - 1))
        high = np.minimum(low + 1, side - 1)
        x = (1 - share) * jnp.take(x, low, axis) + share * jnp.take(x, high, axis)
    return x


lowers(" ".join(NEAREST))(lambda x, size, *factors: _nearest(x, size, factors))
lowers(" ".join(LINEAR))(lambda x, size, aligned, *factors: _linear(x, size, aligned, factors))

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
    points = widened(grid).reshape(len(grid), math.prod(grid.shape[1:-1]), len(sides))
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
