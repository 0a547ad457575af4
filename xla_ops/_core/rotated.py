"""The geometry of rotated boxes, for the plain forms.

ffi/box_iou_rotated/geometry.h explains the IoU.
"""

import math
from collections.abc import Sequence

from xla_ops._core.arrays import Array, Namespace


def rotation(xp: Namespace, degrees: Array) -> tuple[Array, Array]:
    """The cosine and sine of a few turns at most, exact at multiples of 90 degrees."""
    quarters = xp.round(degrees * (1 / 90))
    x = (degrees - quarters * 90) * (math.pi / 180)
    square, cos, sin = x * x, 1.0, 1.0
    for n in range(16 if x.dtype.itemsize == 8 else 10, 0, -2):
        cos = 1 - square * (1 / (n * (n - 1))) * cos
        sin = 1 - square * (1 / (n * (n + 1))) * sin
    sin, quadrant = sin * x, quarters - 4 * xp.floor(quarters / 4)
    is_odd, is_back = (quadrant == 1) | (quadrant == 3), quadrant >= 2
    along, across = xp.where(is_odd, -sin, cos), xp.where(is_odd, cos, sin)
    return xp.where(is_back, -along, along), xp.where(is_back, -across, across)


def rotated_columns(xp: Namespace, boxes: Array) -> list[Array]:
    """x, y, the half sides, the angle and the area, which is NaN if anything is not finite."""
    is_finite = (abs(boxes) < math.inf).all(-1) & (abs(boxes[..., 2] * boxes[..., 3]) < math.inf)
    x, y, width, height, degrees = (xp.where(is_finite, boxes[..., i], 0) for i in range(5))
    is_empty = width * height < 1e-14
    halves = (xp.where(is_empty, 0, abs(side) / 2) for side in (width, height))
    area = xp.where(is_finite, xp.where(is_empty, 0, width * height), math.nan)
    return [x, y, *halves, xp.fmod(degrees, 360), area]


def _area_within(
    xp: Namespace, xs: Sequence[Array], ys: Sequence[Array], w: Array, h: Array
) -> Array:
    """Of the polygon with these corners, within `[-w, w] x [-h, h]`."""

    def clamped(value: Array, limit: Array) -> Array:
        return xp.minimum(xp.maximum(value, -limit), limit)

    (x0, x1), (y0, y1) = ((xp.stack(at), xp.stack([*at[1:], at[0]])) for at in (xs, ys))
    enter, leave, slope = clamped(y0, h), clamped(y1, h), (x1 - x0) / (y1 - y0)
    a, b = x0 + (enter - y0) * slope, x1 + (leave - y1) * slope
    low, high = xp.minimum(a, b), xp.maximum(a, b)
    start, stop = clamped(low, w), clamped(high, w)
    left, within = xp.minimum(high, -w) - xp.minimum(low, -w), stop - start
    right = xp.maximum(high, w) - xp.maximum(low, w)
    length, moment = left + within + right, (right - left) * w + within * ((start + stop) / 2)
    terms = (leave - enter) * xp.where(length > 0, moment / length, start)
    terms = xp.where((leave != enter) & (terms == terms), terms, 0)
    return (terms[0] + terms[2]) + (terms[1] + terms[3])


def rotated_iou(xp: Namespace, a: Sequence[Array], b: Sequence[Array]) -> Array:
    """Each is from `rotated_columns`, and they are broadcast."""
    (w, h, area), (other_w, other_h, other_area) = ((c[2], c[3], c[5]) for c in (a, b))
    dx, dy, (cos, sin) = b[0] - a[0], b[1] - a[1], rotation(xp, a[4])
    x, y = dx * cos - dy * sin, dx * sin + dy * cos
    cos, sin = rotation(xp, b[4] - a[4])
    ux, uy, vx, vy = other_w * cos, -other_w * sin, other_h * sin, other_h * cos
    xs, ys = (
        [centre + (u - v), centre + (u + v), centre - (u - v), centre - (u + v)]
        for centre, u, v in ((x, ux, vx), (y, uy, vy))
    )
    meet = (abs(x) < w + (abs(ux) + abs(vx))) & (abs(y) < h + (abs(uy) + abs(vy)))
    meet = meet & (abs(x * cos - y * sin) < other_w + (w * abs(cos) + h * abs(sin)))
    meet = meet & (abs(x * sin + y * cos) < other_h + (w * abs(sin) + h * abs(cos)))
    overlap = _area_within(xp, xs, ys, w, h)
    overlap = xp.where(meet & (overlap > 0), xp.minimum(overlap, xp.minimum(area, other_area)), 0)
    both = (area - overlap) + other_area
    return overlap / xp.where(both == 0, 1, both)


def pairwise_rotated_iou(xp: Namespace, first: Array, second: Array) -> Array:
    rows, columns = first[..., :, None, :], second[..., None, :, :]
    return rotated_iou(xp, rotated_columns(xp, rows), rotated_columns(xp, columns))


def samples_near_map(
    xp: Namespace, origin: Array, size: Array, grid: Array, *frame: Array
) -> tuple[Array, Array]:
    """A range that holds those of a bin's samples along an axis that can be on the map.

    `frame` is the box's centre, the map's width and height, and the direction of the axis.
    """
    x, y, width, height, dx, dy = frame
    middle = (width / 2 - x) * dx + (height / 2 - y) * dy
    reach = (width * abs(dx) + height * abs(dy)) / 2
    reach = reach + 3 + (abs(x) + abs(y) + abs(origin) + abs(size) + reach) * 2**-20
    is_many = (grid > 16) & (size > 0)
    begin, end = ((middle + side - origin) * (grid / size) for side in (-reach, reach))
    begin = xp.minimum(xp.where(is_many & (begin > 1), begin - 1, 0), grid)
    return begin, xp.maximum(xp.where(is_many & (end + 1 < grid), end + 1, grid), begin)
