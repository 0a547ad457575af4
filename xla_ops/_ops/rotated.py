"""The geometry of rotated boxes, for the reference forms.

ffi/box_iou_rotated/geometry.h explains the IoU. Here it has derivatives too: nothing is divided by
a length that can be small beside what the quotient is then multiplied by.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from xla_ops.extend.arrays import Array, Namespace
from xla_ops.extend.checks import check_choice
from xla_ops.extend.operator import Bound, Settings

OverlapMode = Literal["iou", "iof"]
# A 3-d box's yaw is in radians, and turns the other way.
DEGREES_PER_YAW = -180 / math.pi


@dataclass(unsafe_hash=True)
class Overlap(Settings):
    # Left out for "iou", as in the programs that were stored before there was a choice.
    over_first: bool | None


def bind_overlap(op: str, boxes1: Array, boxes2: Array, mode: OverlapMode) -> Bound:
    check_choice(op, "mode", mode, get_args(OverlapMode))
    return Overlap(mode == "iof" or None), boxes1, boxes2


def rotation(xp: Namespace, degrees: Array, rest: Array | None = None) -> tuple[Array, Array]:
    """The cosine and sine of a few turns at most and a tiny `rest`, exact at right angles."""
    quarters = xp.round(xp.fixed(degrees) * (1 / 90))
    x = degrees - quarters * 90
    x = (x if rest is None else x + rest) * (math.pi / 180)
    square, cos, sin = x * x, 1.0, 1.0
    for n in range(16 if x.dtype.itemsize == 8 else 10, 0, -2):
        cos = 1 - square * (1 / (n * (n - 1))) * cos
        sin = 1 - square * (1 / (n * (n + 1))) * sin
    sin, quadrant = sin * x, quarters - 4 * xp.floor(quarters / 4)
    is_odd, is_back = (quadrant == 1) | (quadrant == 3), quadrant >= 2
    along, across = xp.where(is_odd, -sin, cos), xp.where(is_odd, cos, sin)
    return xp.where(is_back, -along, along), xp.where(is_back, -across, across)


def _rotation_between(xp: Namespace, start: Array, stop: Array) -> tuple[Array, Array]:
    """With what the difference lost in rounding, as in ffi/runtime/angles.h."""
    a, b = xp.fixed(start), xp.fixed(stop)
    part = (b - a) - b
    return rotation(xp, stop - start, (b - ((b - a) - part)) - (a + part))


def _with_value(xp: Namespace, x: Array, value: Array) -> Array:
    """It keeps its derivatives."""
    return value + (x - xp.fixed(x))


def rotated_columns(xp: Namespace, boxes: Array) -> list[Array]:
    """x, y, the half sides, the angle and the area, which is NaN if anything is not finite."""
    given = xp.fixed(boxes)
    is_finite = (abs(given) < math.inf).all(-1) & (abs(given[..., 2] * given[..., 3]) < math.inf)
    columns = (xp.where(is_finite, xp.pick(boxes, boxes.ndim - 1, i), 0) for i in range(5))
    x, y, width, height, degrees = columns
    is_empty, is_negative = xp.fixed(width * height) < 1e-14, xp.fixed(width) < 0
    halves = (xp.where(is_empty, 0, xp.where(is_negative, -s, s) * 0.5) for s in (width, height))
    area = xp.where(is_finite, xp.where(is_empty, 0, width * height), math.nan)
    return [x, y, *halves, _with_value(xp, degrees, xp.fmod(xp.fixed(degrees), 360)), area]


def _edge_integrals(
    xp: Namespace, x0: Array, y0: Array, x1: Array, y1: Array, *box: Array
) -> Array:
    """Of x clamped to `[-w, w]` over y clamped to `[-h, h]`, where `box` is `(w, h)`."""

    def clamped(value: Array, limit: Array) -> Array:
        return xp.minimum(xp.maximum(value, -limit), limit)

    w, h = box
    enter, leave = clamped(y0, h), clamped(y1, h)
    slope = (x1 - x0) / xp.where(xp.fixed(leave) == xp.fixed(enter), 1, y1 - y0)
    slope = xp.where(xp.fixed(leave) == xp.fixed(enter), 0, slope)
    a, b = x0 + (enter - y0) * slope, x1 + (leave - y1) * slope
    low, high = xp.minimum(a, b), xp.maximum(a, b)
    start, stop = clamped(low, w), clamped(high, w)
    # The mean lies between the two, nearer to the end beyond which more of the edge lies.
    within, right = stop - start, xp.maximum(high, w) - xp.maximum(low, w)
    is_across = (xp.fixed(within) > 0) & (
        (xp.fixed(low) <= -xp.fixed(w)) | (xp.fixed(high) >= xp.fixed(w))
    )
    share = xp.where(is_across, (right + within * 0.5) / xp.where(is_across, high - low, 1), 0.5)
    terms = (leave - enter) * (start + within * share)
    return xp.where(xp.isnan(xp.fixed(terms)), 0, terms)


def _overlap(xp: Namespace, a: Sequence[Array], b: Sequence[Array]) -> tuple[Array, Array]:
    """The area that both cover, and whether they meet."""
    (w, h, area), (other_w, other_h, other_area) = ((c[2], c[3], c[5]) for c in (a, b))
    dx, dy, (cos, sin) = b[0] - a[0], b[1] - a[1], rotation(xp, a[4])
    x, y = dx * cos - dy * sin, dx * sin + dy * cos
    cos, sin = _rotation_between(xp, a[4], b[4])
    ux, uy, vx, vy = other_w * cos, -other_w * sin, other_h * sin, other_h * cos

    # The corners go round along a new first axis.
    edge = xp.arange(4, x).reshape(4, *[1] * x.ndim)
    ends: list[Array] = []
    for corner in (edge, (edge + 1) % 4):
        signs = corner < 2, (corner == 1) | (corner == 2)
        u, v = (2 * xp.astype(is_positive, x.dtype) - 1 for is_positive in signs)
        ends += x + (ux * u + vx * v), y + (uy * u + vy * v)
    terms = _edge_integrals(xp, *ends, w, h)
    overlap = (xp.pick(terms, 0, 0) + xp.pick(terms, 0, 2)) + (
        xp.pick(terms, 0, 1) + xp.pick(terms, 0, 3)
    )

    x, y, w, h, other_w, other_h, cos, sin = map(xp.fixed, (x, y, w, h, other_w, other_h, cos, sin))
    meet = abs(x) < w + (other_w * abs(cos) + other_h * abs(sin))
    meet = meet & (abs(y) < h + (other_w * abs(sin) + other_h * abs(cos)))
    meet = meet & (abs(x * cos - y * sin) < other_w + (w * abs(cos) + h * abs(sin)))
    meet = meet & (abs(x * sin + y * cos) < other_h + (w * abs(sin) + h * abs(cos)))
    found, least = xp.fixed(overlap), xp.minimum(xp.fixed(area), xp.fixed(other_area))
    # A sliver's area may be rounded to 0 or below, and it still has a slope.
    meet = meet & (found > -math.inf) & (least > 0)
    overlap = _with_value(xp, overlap, xp.minimum(xp.clip(found, 0), least))
    return xp.where(meet, overlap, 0), meet


def _share(
    xp: Namespace, overlap: Array, meet: Array, first: Array, second: Array, over_first: bool | None
) -> Array:
    whole = first if over_first else (first - overlap) + second
    is_nan = xp.isnan(xp.minimum(xp.fixed(first), xp.fixed(second)))
    return xp.where(is_nan, math.nan, overlap / xp.where(meet, whole, 1))


def rotated_iou(
    xp: Namespace, a: Sequence[Array], b: Sequence[Array], over_first: bool | None = False
) -> Array:
    """Each is from `rotated_columns`, and they are broadcast."""
    return _share(xp, *_overlap(xp, a, b), a[5], b[5], over_first)


def _solid(xp: Namespace, boxes: Array) -> tuple[list[Array], Array, Array, Array]:
    """A 3-d box's footprint, its z, its height and its volume, which is NaN as the area is."""
    x, y, z, dx, dy, dz, yaw = (xp.pick(boxes, boxes.ndim - 1, i) for i in range(7))
    is_finite = (abs(xp.fixed(z)) < math.inf) & (abs(xp.fixed(dx * dy * dz)) < math.inf)
    given = xp.where(is_finite, x, math.nan), y, dx, dy, xp.product(yaw, DEGREES_PER_YAW)
    footprint = rotated_columns(xp, xp.stack(given, -1))
    is_finite, area = ~xp.isnan(xp.fixed(footprint[5])), footprint[5]
    z, dz = xp.where(is_finite, z, 0), xp.where(is_finite & (xp.fixed(dz) > 0), dz, 0)
    return (
        footprint,
        z,
        dz,
        xp.where(is_finite, xp.product(xp.where(is_finite, area, 0), dz), math.nan),
    )


def iou_3d(xp: Namespace, boxes1: Array, boxes2: Array) -> Array:
    """They are broadcast."""
    (a, z, height, volume), (b, other_z, other_height, other_volume) = (
        _solid(xp, boxes) for boxes in (boxes1, boxes2)
    )
    (area, meet), rise, half = _overlap(xp, a, b), other_z - z, other_height * 0.5
    shared = xp.minimum(height * 0.5, rise + half) - xp.maximum(height * -0.5, rise - half)
    value = xp.minimum(xp.fixed(shared), xp.fixed(xp.minimum(height, other_height)))
    meet = meet & (value > 0) & (xp.fixed(volume + other_volume) > 0)
    overlap = xp.product(area, xp.where(meet, _with_value(xp, shared, value), 0))
    return _share(xp, overlap, meet, volume, other_volume, False)


def pairwise_rotated_iou(
    xp: Namespace, first: Array, second: Array, over_first: bool | None = False
) -> Array:
    rows, columns = first[..., :, None, :], second[..., None, :, :]
    return rotated_iou(xp, rotated_columns(xp, rows), rotated_columns(xp, columns), over_first)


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
