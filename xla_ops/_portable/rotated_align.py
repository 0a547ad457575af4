"""Where `roi_align_rotated` samples."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from xla_ops._portable._exact import product, quotient
from xla_ops._portable._loops import State, largest, repeat
from xla_ops._portable._rois import Maps
from xla_ops._rotated_geometry import rotation, samples_near_map


class _Axis:
    """One of a box's own axes. Its arrays are `[T, bins]`."""

    def __init__(self, length: jax.Array, bins: int, ratio: int, shadow: Any) -> None:
        self.size = quotient(length, bins)
        self.origin = product(jnp.arange(bins, dtype=length.dtype), self.size) - length / 2
        grid = ratio if ratio > 0 else jnp.ceil(self.size).clip(0)
        self.grid = jnp.broadcast_to(grid, self.origin.shape).astype(length.dtype)
        ends = samples_near_map(jnp, self.origin, self.size, self.grid, *shadow)
        self.begin, self.end = (end.astype(jnp.int32) for end in ends)

    def at(self, step: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The position of a sample, and whether there is one."""
        sample = self.begin + step
        along = product(sample.astype(self.size.dtype) + 0.5, self.size)
        return self.origin + quotient(along, jnp.maximum(self.grid, 1)), sample < self.end


class RotatedTile:
    """As `Tile`, for `[T, 6]` boxes."""

    def __init__(self, rois: jax.Array, maps: Maps) -> None:
        params, index = maps.params, jnp.trunc(rois[:, 0])
        scaled = product(rois[:, 1:5], params["spatial_scale"])
        on_map = (index >= 0) & (index < jnp.asarray(maps.images))
        on_map &= (jnp.abs(scaled) <= 2**24).all(1) & jnp.isfinite(rois[:, 5])
        x, y, width, height = jnp.split(jnp.where(on_map[:, None], scaled, 0), 4, axis=1)
        cos, sin = rotation(jnp, jnp.fmod(jnp.where(on_map, rois[:, 5], 0), 360)[:, None])
        self._extents = [jnp.asarray(size, jnp.int32) for size in maps.planes[0]]
        place = x - 0.5, y - 0.5, *(size.astype(rois.dtype) for size in self._extents[::-1])
        (rows, columns), ratio = params["output_size"], params["sampling_ratio"]

        self._down = _Axis(height, rows, ratio, (*place, sin, cos))
        self._across = _Axis(width, columns, ratio, (*place, cos, -sin))
        self._frame = [column[..., None] for column in (*place[:2], cos, sin)]
        self._image = jnp.where(on_map, index, 0).astype(jnp.int32)[:, None, None]
        self.on_map = on_map[:, None, None, None]
        self.fill = jnp.where(index == -1, 0, jnp.nan).astype(rois.dtype)[:, None, None, None]
        both = self._down.grid[:, :, None] * self._across.grid[:, None]
        self.divisor = jnp.maximum(both, 1)[..., None]

    def each_row(self, step: Callable[[jax.Array, State], State], state: State) -> State:
        return repeat(largest(self._down.end - self._down.begin), step, state)

    def each_in_row(self, row: jax.Array, step: Callable[..., State], state: State) -> State:
        v, has_row = (array[:, :, None] for array in self._down.at(row))
        x, y, cos, sin = self._frame

        def visit(tap: jax.Array, state: State) -> State:
            u, has_column = (array[:, None] for array in self._across.at(tap // 4))
            at = y + (product(v, cos) - product(u, sin)), x + (product(u, cos) + product(v, sin))
            pixel: Any = 0
            weight = (has_row & has_column & self.on_map[..., 0]).astype(u.dtype)
            for where, extent, side in zip(at, self._extents, (tap // 2 % 2, tap % 2), strict=True):
                weight = jnp.where((where >= -1) & (where <= extent), weight, 0)
                where = where.clip(0, extent - 1)
                fraction = where - jnp.floor(where)
                weight *= jnp.where(side == 0, 1 - fraction, fraction)
                pixel = pixel * extent + jnp.minimum(where.astype(jnp.int32) + side, extent - 1)
            return step((self._image, pixel, 0), weight[..., None], state)

        return repeat(4 * largest(self._across.end - self._across.begin), visit, state)
