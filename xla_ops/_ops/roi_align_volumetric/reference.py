"""As in `roi/reference.py`, one loop visits a voxel of every bin at each step."""

import math
from collections.abc import Callable

from xla_ops._ops.roi import Pooling
from xla_ops._ops.roi.placement import Boxes
from xla_ops._ops.roi_align.reference import bilinear_axis
from xla_ops.extend.arrays import Array, Namespace
from xla_ops.extend.checks import in_compute_type


def _spread(x: Array, axis: int) -> Array:
    """From `[K, bins]` to its place in `[K, PD, PH, PW]`."""
    return (
        x[:, :, None, None] if axis == 0 else x[:, None, :, None] if axis == 1 else x[:, None, None]
    )


class _Bins:
    """They read a table with a row of channels for each voxel, after one of zeros."""

    def __init__(self, xp: Namespace, pooling: Pooling, rois: Array) -> None:
        self.xp, self.boxes = xp, (boxes := Boxes(xp, rois, pooling))
        self.sides = [xp.full((1, 1), n, boxes.image) for n in pooling.map_shapes[0][2:]]
        ends = [(boxes.corners[:, i : i + 1], boxes.corners[:, i + 3 : i + 4]) for i in (2, 1, 0)]
        self.axes = [
            bilinear_axis(xp, pooling, *both, side, bins)
            for both, side, bins in zip(ends, self.sides, pooling.output_size, strict=True)
        ]

    def divisor(self) -> Array:
        samples = math.prod(_spread(axis.divisor, i) for i, axis in enumerate(self.axes))
        return self.xp.clip(samples, 1)[..., None]

    def visit(self, step: Callable[..., Array], state: Array, constant: Array) -> Array:
        """Calls `step(row, weight, constant, state)` on `[K, PD, PH, PW]`, voxel by voxel."""
        xp, at, each = self.xp, self.axes[0].at, 2 + len(self.axes[0].state)

        def body(index: Array, state: Array, *rest: Array) -> tuple[Array, Array]:
            end, constant, row, on_map, *axes = rest
            weight, digits = 1, index
            for i in range(3):
                steps, side, *own = axes[i * each : (i + 1) * each]
                pixel, share = at(xp, digits % steps, *own)
                row, weight = row * side + _spread(pixel, i), weight * _spread(share, i)
                digits = digits // steps
            weight = xp.where(on_map & (index < end), weight, 0)
            return index + 1, step(xp.where(weight != 0, row + 1, 0), weight, constant, state)

        steps = [xp.amax(xp.extended(axis.steps.flatten(), 0, 1), 0) for axis in self.axes]
        constants = [steps[0] * steps[1] * steps[2], constant]
        constants += [x[:, None, None, None] for x in (self.boxes.image, self.boxes.on_map)]
        for count, side, axis in zip(steps, self.sides, self.axes, strict=True):
            constants += [xp.clip(count, 1), side.reshape(1, 1, 1, 1), *axis.state]
        start = [xp.full((), 0, steps[0]), state]
        return xp.loop(lambda index, _, end, *rest: index < end, body, start, constants)[1]


def forward(xp: Namespace, pooling: Pooling, rois: Array, input: Array) -> list[Array]:
    images, channels, *sides = input.shape
    rows = xp.permute(input, 0, 2, 3, 4, 1).reshape(images * math.prod(sides), channels)
    table, block = (
        xp.concatenate([xp.full((1, channels), 0, rows), rows]),
        (*pooling.output_size, channels),
    )

    def add(row: Array, weight: Array, table: Array, sums: Array) -> Array:
        return sums + weight[..., None] * xp.astype(table[row], sums.dtype)

    def pool(rois: Array) -> list[Array]:
        bins = _Bins(xp, pooling, rois)
        sums = bins.visit(add, xp.full((rois.shape[0], *block), 0, bins.boxes.corners), table)
        return [xp.astype(bins.boxes.filled(sums / bins.divisor()), table.dtype)]

    return [xp.permute(xp.map_tiles(pool, rois, math.prod(block))[0], 0, 4, 1, 2, 3)]


def backward(xp: Namespace, pooling: Pooling, rois: Array, grad: Array) -> list[Array]:
    (images, channels, *sides), (rois,) = pooling.map_shapes[0], in_compute_type(xp, rois)

    def add(row: Array, weight: Array, shares: Array, sums: Array) -> Array:
        return xp.add_rows(sums, row, weight[..., None] * shares)

    def scatter(sums: Array, rois: Array, grad: Array) -> Array:
        bins = _Bins(xp, pooling, rois)
        shares = xp.astype(xp.permute(grad, 0, 2, 3, 4, 1), sums.dtype) / bins.divisor()
        return bins.visit(add, sums, xp.tiled(shares, shares.shape))

    voxels, each = images * math.prod(sides), channels * math.prod(pooling.output_size)
    sums = xp.fold_tiles(scatter, xp.full((voxels + 1, channels), 0, rois), (rois, grad), each)
    gradient = xp.narrow(xp.astype(sums, grad.dtype), 0, 1, voxels)
    return [xp.permute(gradient.reshape(images, *sides, channels), 0, 4, 1, 2, 3)]
