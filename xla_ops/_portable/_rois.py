"""What the portable RoI operators share: reading boxes, and visiting the pixels of their bins."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from xla_ops._arrays import compute_dtype
from xla_ops._checks import split_image_shape
from xla_ops._kernel import Dim, Params
from xla_ops._portable._exact import product
from xla_ops._portable._loops import State, for_tiles, largest, repeat, rows_at, with_rows


class Span(NamedTuple):
    """One axis of a tile of boxes, each `[T, 1]`: their ends on their map, and its size."""

    low: jax.Array
    high: jax.Array
    extent: jax.Array


class Taps(NamedTuple):
    """The pixels that each bin reads along one axis."""

    # How many each bin needs.
    steps: jax.Array
    # step -> (pixel, weight), each [T, P]. A pixel of weight 0 is not read.
    at: Callable[[jax.Array], tuple[jax.Array, jax.Array]]
    # [T, P]. A bin's sum is divided by the product of its two, if that is above 0.
    divisor: jax.Array


# (span, number of bins, params) -> taps
Geometry = Callable[[Span, int, Params], Taps]


@dataclass(frozen=True)
class Maps:
    """All feature maps as one table `[N, pixels, slots, C]`.

    A position-sensitive operator has a slot for each bin, and the others have one.
    """

    params: Params
    position_sensitive: bool = False

    @property
    def images(self) -> Dim:
        return self.params["map_shapes"][0][0]

    @property
    def planes(self) -> list[tuple[Dim, Dim]]:
        channels_last = self.params["channels_last"]
        return [split_image_shape(s, channels_last)[1:] for s in self.params["map_shapes"]]

    @property
    def starts(self) -> list[Dim]:
        """Where the pixels of each map begin, and where the last ends."""
        return [0, *itertools.accumulate(height * width for height, width in self.planes)]

    @property
    def slots(self) -> int:
        return math.prod(self.params["output_size"]) if self.position_sensitive else 1

    @property
    def channels(self) -> Dim:
        shape = self.params["map_shapes"][0]
        return split_image_shape(shape, self.params["channels_last"])[0] // self.slots

    @property
    def block(self) -> tuple[Dim, ...]:
        """The shape of one box's result, with channels last."""
        return *self.params["output_size"], self.channels

    def channels_to_last(self, array: jax.Array) -> jax.Array:
        return array if self.params["channels_last"] else jnp.moveaxis(array, 1, -1)

    def channels_from_last(self, array: jax.Array) -> jax.Array:
        return array if self.params["channels_last"] else jnp.moveaxis(array, -1, 1)

    def zeros(self, dtype: Any) -> jax.Array:
        # JAX refuses to index an empty axis, so a batch of none gets one image that nothing reads.
        images = 1 if self.images == 0 else self.images
        return jnp.zeros((images, self.starts[-1], self.slots, self.channels), dtype)

    def join(self, maps: Sequence[jax.Array]) -> jax.Array:
        if self.images == 0:
            return self.zeros(maps[0].dtype)
        parts = [
            self.channels_to_last(level).reshape(self.images, h * w, self.channels, self.slots)
            for level, (h, w) in zip(maps, self.planes, strict=True)
        ]
        return jnp.concatenate(parts, 1).swapaxes(2, 3)

    def split(self, table: jax.Array) -> list[jax.Array]:
        table, depth = table[: self.images].swapaxes(2, 3), self.channels * self.slots
        return [
            self.channels_from_last(
                table[:, start : start + h * w].reshape(self.images, h, w, depth)
            )
            for start, (h, w) in zip(self.starts, self.planes, strict=False)
        ]


class Tile:
    """Some boxes, and the pixels that their bins read."""

    def __init__(self, rois: jax.Array, maps: Maps, geometry: Geometry) -> None:
        params, index, corners = maps.params, jnp.trunc(rois[:, 0]), rois[:, 1:]
        has_image = (index >= 0) & (index < jnp.asarray(maps.images))
        is_padding, level = index == -1, jnp.zeros(index.shape, jnp.int32)
        if len(maps.planes) > 1:
            area = product(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
            bounds = jnp.asarray(params["area_bounds"], rois.dtype)
            level = (area[:, None] >= bounds).sum(1, dtype=jnp.int32) - 1
            has_no_map = (level < 0) | (level >= len(maps.planes))
            is_padding |= has_image & jnp.isfinite(corners).all(1) & has_no_map

        def of_level(values: Sequence[Any], dtype: Any = jnp.int32) -> jax.Array:
            return jnp.stack([jnp.asarray(v, dtype) for v in values]).take(level, mode="clip")[
                :, None
            ]

        scales = params["scales"] if "scales" in params else [params["spatial_scale"]]
        corners = product(corners, of_level(scales, rois.dtype))
        on_map = has_image & ~is_padding & (jnp.abs(corners) <= 2**24).all(1)
        x1, y1, x2, y2 = jnp.split(jnp.where(on_map[:, None], corners, 0), 4, axis=1)
        height, width = (of_level(sizes) for sizes in zip(*maps.planes, strict=True))
        rows, columns = params["output_size"]

        self.down = geometry(Span(y1, y2, height), rows, params)
        self.across = geometry(Span(x1, x2, width), columns, params)
        self.on_map = on_map[:, None, None, None]
        # The result of a box that is not on a map.
        self.fill = jnp.where(is_padding, 0, jnp.nan).astype(rois.dtype)[:, None, None, None]
        self._image = jnp.where(on_map, index, 0).astype(jnp.int32)[:, None, None]
        self._start, self._width = of_level(maps.starts[:-1])[..., None], width[..., None]
        self._slot = jnp.arange(rows * columns, dtype=jnp.int32).reshape(rows, columns) % maps.slots

    @property
    def divisor(self) -> jax.Array:
        both = self.down.divisor[:, :, None] * self.across.divisor[:, None]
        return jnp.maximum(both, 1)[..., None]

    def each_row(self, step: Callable[[jax.Array, State], State], state: State) -> State:
        return repeat(largest(self.down.steps), step, state)

    def each_in_row(self, row: jax.Array, step: Callable[..., State], state: State) -> State:
        """Calls `step(place in the table, weight [T, PH, PW, 1], state)` for each column."""
        y, y_weight = self.down.at(row)

        def visit(column: jax.Array, state: State) -> State:
            x, x_weight = self.across.at(column)
            pixel = self._start + y[:, :, None] * self._width + x[:, None]
            weight = (y_weight[:, :, None] * x_weight[:, None])[..., None]
            return step((self._image, pixel, self._slot), jnp.where(self.on_map, weight, 0), state)

        return repeat(largest(self.across.steps), visit, state)


# (rois, maps) -> a Tile, or whatever visits pixels as one does
MakeTile = Callable[[jax.Array, Maps], Any]


def upright(geometry: Geometry) -> MakeTile:
    return lambda rois, maps: Tile(rois, maps, geometry)


def map_tiles(
    rois: jax.Array,
    maps: Maps,
    make_tile: MakeTile,
    pool: Callable[[Tile, jax.Array], Sequence[jax.Array]],
    dtypes: Sequence[Any],
) -> list[jax.Array]:
    """Collects the results of `pool(tile, zeros)`, each `[T, PH, PW, C]`, over all boxes."""

    def step(indices: jax.Array, results: list[jax.Array]) -> list[jax.Array]:
        tile = make_tile(rows_at(rois, indices, -1), maps)
        blocks = pool(tile, jnp.zeros((len(indices), *maps.block), rois.dtype))
        return [with_rows(r, indices, block) for r, block in zip(results, blocks, strict=True)]

    results = [jnp.zeros((rois.shape[0], *maps.block), dtype) for dtype in dtypes]
    results = for_tiles(rois.shape[0], math.prod(maps.block), step, results)
    return [maps.channels_from_last(result) for result in results]


@dataclass(frozen=True)
class WeightedMean:
    """An operator whose bins are weighted means of pixels, and its transpose."""

    make_tile: MakeTile
    position_sensitive: bool = False

    def forward(self, operands: Sequence[jax.Array], params: Params) -> list[jax.Array]:
        rois, maps = operands[0].astype(compute_dtype(*operands)), self._maps(params)
        table = maps.join(operands[1:])

        def add_pixel(place: Any, weight: jax.Array, total: jax.Array) -> jax.Array:
            return total + jnp.where(weight != 0, weight * table[place].astype(rois.dtype), 0)

        def pool(tile: Tile, zeros: jax.Array) -> list[jax.Array]:
            total = tile.each_row(lambda i, s: s + tile.each_in_row(i, add_pixel, zeros), zeros)
            return [jnp.where(tile.on_map, total / tile.divisor, tile.fill)]

        return map_tiles(rois, maps, self.make_tile, pool, [table.dtype])

    def backward(self, operands: Sequence[jax.Array], params: Params) -> list[jax.Array]:
        rois, maps = operands[0].astype(compute_dtype(*operands)), self._maps(params)
        grad = maps.channels_to_last(operands[1])

        def step(indices: jax.Array, table: jax.Array) -> jax.Array:
            tile = self.make_tile(rows_at(rois, indices, -1), maps)
            share = rows_at(grad, indices).astype(rois.dtype) / tile.divisor

            def spread(place: Any, weight: jax.Array, table: jax.Array) -> jax.Array:
                return table.at[place].add(jnp.where(weight != 0, weight * share, 0))

            return tile.each_row(lambda i, table: tile.each_in_row(i, spread, table), table)

        table = for_tiles(rois.shape[0], math.prod(maps.block), step, maps.zeros(rois.dtype))
        return maps.split(table.astype(grad.dtype))

    def _maps(self, params: Params) -> Maps:
        return Maps(params, self.position_sensitive)
