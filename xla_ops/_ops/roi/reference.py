"""The RoI operators' reference forms. One loop visits a pixel of every bin at each step, so that no
array is larger than the maps or the result."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xla_ops._ops.roi import Pooling
from xla_ops._ops.roi.placement import Boxes
from xla_ops.extend.arrays import Array, Arrays, Form, Namespace
from xla_ops.extend.checks import in_compute_type


class Table:
    """The maps as a table with a row of channels for each pixel.

    A position-sensitive operator has a row for each bin of each pixel. Row 0 is zeros.
    """

    def __init__(self, xp: Namespace, pooling: Pooling, sensitive: bool = False) -> None:
        self.xp, self.pooling, self.shapes = xp, pooling, pooling.map_shapes
        self.slots = math.prod(pooling.output_size) if sensitive else 1
        self.channels = self.shapes[0][1] // self.slots
        self.block = *pooling.output_size, self.channels
        # The first row of each map, and the number of all.
        sizes = (n * h * w * self.slots for n, _, h, w in self.shapes)
        self.starts = [*itertools.accumulate(sizes, initial=1)]

    def joined(self, maps: Sequence[Array]) -> Array:
        parts = [self.xp.full((1, self.channels), 0, maps[0])]
        for level, (n, _, h, w) in zip(maps, self.shapes, strict=True):
            turned = self.xp.permute(level.reshape(n, self.channels, self.slots, h * w), 0, 3, 2, 1)
            parts.append(turned.reshape(n * h * w * self.slots, self.channels))
        return self.xp.concatenate(parts)

    def split(self, table: Array) -> list[Array]:
        maps = []
        for start, (n, c, h, w) in zip(self.starts, self.shapes, strict=False):
            rows = self.xp.narrow(table, 0, start, n * h * w * self.slots)
            turned = self.xp.permute(rows.reshape(n, h * w, self.slots, self.channels), 0, 3, 2, 1)
            maps.append(turned.reshape(n, c, h, w))
        return maps


class Axis(NamedTuple):
    """The pixels that each bin reads along one axis. Its arrays are `[K, bins]`."""

    # How many each bin needs.
    steps: Array
    # A bin's sum is divided by the product of its two, if that is above 0.
    divisor: Array
    # (xp, step, *state) -> the pixel and its weight. A pixel of weight 0 must not be read.
    at: Callable[..., tuple[Array, Array]]
    state: tuple[Array, ...]


class Bins:
    """Of upright boxes. `geometry(xp, pooling, low, high, extent, bins)` gives an `Axis`."""

    def __init__(self, geometry: Callable[..., Axis], table: Table, rois: Array) -> None:
        xp, pooling, (rows, columns) = table.xp, table.pooling, table.pooling.output_size
        self.xp, self.boxes = xp, (boxes := Boxes(xp, rois, pooling))
        height, width = (boxes.of_level([s[i] for s in table.shapes], boxes.level) for i in (2, 3))
        x1, y1, x2, y2 = (boxes.corners[:, i : i + 1] for i in range(4))
        self.down = geometry(xp, pooling, y1, y2, height[:, None], rows)
        self.across = geometry(xp, pooling, x1, x2, width[:, None], columns)
        first = (
            boxes.of_level(table.starts[:-1], width) + boxes.image * height * width * table.slots
        )
        slot = xp.arange(rows * columns, rois).reshape(rows, columns) % table.slots
        # The row of each bin's pixel 0, how many rows each pixel takes, and the map's width.
        self.frame = (
            first[:, None, None] + slot,
            xp.full((), table.slots, first),
            width[:, None, None],
        )

    def divisor(self) -> Array:
        both = self.down.divisor[:, :, None] * self.across.divisor[:, None]
        return self.xp.clip(both, 1)[..., None]

    @staticmethod
    def tap(
        xp: Namespace, down: Arrays, across: Arrays, *frame: Array
    ) -> tuple[Array, Array, Array]:
        """The row of the table, the pixel and its weight, from what both axes give."""
        (y, y_weight), (x, x_weight), (first, pitch, width) = down, across, frame
        pixel = y[:, :, None] * width + x[:, None]
        return first + pixel * pitch, pixel, y_weight[:, :, None] * x_weight[:, None]

    def visit(self, step: Form, state: Arrays, constant: Array) -> Arrays:
        """Calls `step(row, pixel, weight, constant, *state)` on `[K, PH, PW]`, row by row."""
        xp, at, tap = self.xp, self.down.at, self.tap
        carried, each = len(state), len(self.down.state)

        def body(index: Array, *rest: Array) -> tuple[Array, ...]:
            _, across, constant, on_map, *axes = rest[carried:]
            taps = (
                at(xp, index // across, *axes[:each]),
                at(xp, index % across, *axes[each : 2 * each]),
            )
            row, pixel, weight = tap(xp, *taps, *axes[2 * each :])
            weight = xp.where(on_map, weight, 0)
            return index + 1, *step(
                xp.where(weight != 0, row, 0), pixel, weight, constant, *rest[:carried]
            )

        down, across = (
            xp.amax(xp.extended(a.steps.flatten(), 0, 1), 0) for a in (self.down, self.across)
        )
        constants = down * across, xp.clip(across, 1), constant, self.boxes.on_map[:, None, None]
        return xp.loop(
            lambda index, *rest: index < rest[carried],
            body,
            [xp.full((), 0, across), *state],
            [*constants, *self.down.state, *self.across.state, *self.frame],
        )[1:]


@dataclass(frozen=True)
class WeightedMean:
    """An operator whose bins are weighted means of pixels, and its transpose."""

    make_bins: Callable[[Table, Array], Bins]
    sensitive: bool = False

    @property
    def forms(self) -> tuple[Form, Form]:
        return self.forward, self.backward

    def forward(self, xp: Namespace, pooling: Pooling, rois: Array, *maps: Array) -> list[Array]:
        table = Table(xp, pooling, self.sensitive)
        pixels = table.joined(maps)

        def add(row: Array, _: Array, weight: Array, pixels: Array, sums: Array) -> tuple[Array]:
            return (sums + weight[..., None] * xp.astype(pixels[row], sums.dtype),)

        def pool(rois: Array) -> list[Array]:
            bins = self.make_bins(table, rois)
            zeros = xp.full((rois.shape[0], *table.block), 0, bins.boxes.corners)
            (sums,) = bins.visit(add, [zeros], pixels)
            return [xp.astype(bins.boxes.filled(sums / bins.divisor()), pixels.dtype)]

        return [xp.permute(xp.map_tiles(pool, rois, math.prod(table.block))[0], 0, 3, 1, 2)]

    def backward(self, xp: Namespace, pooling: Pooling, rois: Array, grad: Array) -> list[Array]:
        """A bin is sum(weight * pixel) / divisor, so each pixel gets weight * grad / divisor."""
        table, (rois,) = Table(xp, pooling, self.sensitive), in_compute_type(xp, rois)

        def add(row: Array, _: Array, weight: Array, shares: Array, sums: Array) -> tuple[Array]:
            return (xp.add_rows(sums, row, weight[..., None] * shares),)

        def scatter(sums: Array, rois: Array, grad: Array) -> Array:
            bins = self.make_bins(table, rois)
            shares = xp.astype(xp.permute(grad, 0, 2, 3, 1), sums.dtype) / bins.divisor()
            return bins.visit(add, [sums], xp.tiled(shares, shares.shape))[0]

        zeros = xp.full((table.starts[-1], table.channels), 0, rois)
        sums = xp.fold_tiles(scatter, zeros, (rois, grad), math.prod(table.block))
        return table.split(xp.astype(sums, grad.dtype))
