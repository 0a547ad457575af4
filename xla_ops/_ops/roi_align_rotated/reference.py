"""Where `roi_align_rotated` samples. Each axis takes two steps a sample, as in `roi_align`."""

from xla_ops._ops.roi.placement import Boxes
from xla_ops._ops.roi.reference import Axis, Bins, Table
from xla_ops._ops.roi_align.reference import neighbour, position
from xla_ops._ops.rotated import rotation, samples_near_map
from xla_ops.extend.arrays import INDEX, Array, Arrays, Namespace


def _sample(
    xp: Namespace, step: Array, begin: Array, end: Array, *spacing: Array
) -> tuple[Array, ...]:
    """Its position along the box's own axis, whether there is one, and the side of its pixel."""
    return position(xp, begin + step // 2, *spacing), begin + step // 2 < end, step % 2


def _axis(xp: Namespace, length: Array, bins: int, ratio: int, *frame: Array) -> Axis:
    size = xp.quotient(length, bins)
    origin = xp.product(xp.astype(xp.arange(bins, size), size.dtype), size) - length / 2
    grid = xp.full_like(origin, max(ratio, 0)) + (0 if ratio > 0 else xp.clip(xp.ceil(size), 0))
    begin, end = (xp.astype(x, INDEX) for x in samples_near_map(xp, origin, size, grid, *frame))
    return Axis(2 * (end - begin), grid, _sample, (begin, end, origin, size, grid))


class RotatedBins(Bins):
    def __init__(self, table: Table, rois: Array) -> None:
        xp, pooling, (_, _, height, width) = table.xp, table.pooling, table.shapes[0]
        self.xp, self.boxes = xp, (boxes := Boxes(xp, rois, pooling))
        (rows, columns), ratio = pooling.output_size, pooling.sampling_ratio
        x, y, across, down = (boxes.corners[:, i : i + 1] for i in range(4))
        cos, sin = rotation(xp, xp.fmod(boxes.degrees, 360))
        place = x - 0.5, y - 0.5, xp.full(x.shape, width, x), xp.full(x.shape, height, x)
        self.down = _axis(xp, down, rows, ratio, *place, sin, cos)
        self.across = _axis(xp, across, columns, ratio, *place, cos, -sin)
        first = 1 + boxes.image[:, None] * xp.full((), height * width, boxes.image)
        self.frame = tuple(column[..., None] for column in (*place, cos, sin, first))

    @staticmethod
    def tap(
        xp: Namespace, down: Arrays, across: Arrays, *frame: Array
    ) -> tuple[Array, Array, Array]:
        (v, has_row, below), (u, has_column, right) = down, across
        (x, y, width, height, cos, sin, first), v, u = frame, v[:, :, None], u[:, None]
        row, y_weight = neighbour(xp, y + (xp.product(v, cos) - xp.product(u, sin)), height, below)
        column, x_weight = neighbour(
            xp, x + (xp.product(u, cos) + xp.product(v, sin)), width, right
        )
        pixel, counts = (
            row * xp.astype(width, INDEX) + column,
            has_row[:, :, None] & has_column[:, None],
        )
        return first + pixel, pixel, xp.where(counts, y_weight * x_weight, 0)
