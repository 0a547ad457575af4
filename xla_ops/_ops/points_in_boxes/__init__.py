"""The 3-d box that holds each point."""

from __future__ import annotations

import math

import jax

from xla_ops._ops.points import VALID, as_valid, batch_of, columns_of, row_count
from xla_ops._ops.rotated import DEGREES_PER_YAW, rotation
from xla_ops.extend.arrays import INDEX, Array, Arrays, Namespace, Spec
from xla_ops.extend.checks import Implementation, in_compute_type
from xla_ops.extend.jax.arrays import ArrayInput, as_box_rows, in_given_precision
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Bound, Operand, Operator, Role, Settings

OP = "points_in_boxes"


def _shapes(_: Settings, points: Spec, boxes: Spec, valid: Spec | None) -> list[Spec]:
    row_count(OP, "boxes", boxes, batch_of(OP, points, valid), 7)
    return [Spec(tuple(points.shape)[:-1], INDEX)]


def _reference(xp: Namespace, _: Settings, *operands: Array) -> Arrays:
    (points, boxes), valid = in_compute_type(xp, *operands[:2]), operands[2]
    *batch, count, _columns = boxes.shape
    # A spare box holds nothing.
    boxes = xp.extended(boxes, -2, 1).reshape(*batch, 1, count + 1, 7)
    x, y, z, length, width, height, yaw = columns_of(xp, boxes, 7)
    cos, sin = rotation(xp, xp.fmod(xp.product(yaw, DEGREES_PER_YAW), 360))
    is_finite, places = (abs(boxes) < math.inf).all(-1), xp.arange(count + 1, boxes)

    def of_tile(points: Array) -> Arrays:
        dx, dy, dz = (
            p[..., None] - c for p, c in zip(columns_of(xp, points), (x, y, z), strict=True)
        )
        u, v = xp.product(dx, cos) - xp.product(dy, sin), xp.product(dx, sin) + xp.product(dy, cos)
        holds = (abs(u) < length * 0.5) & (abs(v) < width * 0.5) & (abs(dz) <= height * 0.5)
        first = xp.amin(xp.where(holds & is_finite, places, places[-1]), -1)
        return [xp.where(first == places[-1], -1, first)]

    (owners,) = xp.map_tiles(of_tile, points, count + 1)
    return [owners if valid is None else xp.where(valid, owners, -1)]


def _bind(xp: Namespace, points: Array, boxes: Array, valid: Array | None) -> Bound:
    return Settings(), points, boxes, valid


POINTS_IN_BOXES = Operator(
    OP,
    (Operand("points", "... N 3", Role.FIXED), Operand("boxes", "... M 7", Role.FIXED), VALID),
    (Operand("indices", "... N", Role.INTEGERS),),
    _shapes,
    _reference,
    _bind,
)


@jitted
@in_given_precision
def points_in_boxes(
    points: ArrayInput,
    boxes: ArrayInput,
    *,
    valid: ArrayInput | None = None,
    implementation: Implementation = None,
) -> jax.Array:
    """The first box that holds each point. A box's sides are open, and its top and bottom closed.

    Args:
        points: `[..., N, 3]`. Leading axes are separate clouds.
        boxes: `[..., M, 7]` as `(x, y, z, dx, dy, dz, yaw)`: the centre, the sides, and radians
            from x towards y. One that is not finite holds nothing.
        valid: `[..., N]` flags. The other points take no part, and nor does one that is not finite.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[..., N]` indices in int32, and -1 for a point that is in no box.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> points = jnp.array([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> xla_ops.points_in_boxes(points, jnp.array([[4.0, 0, 0, 7, 1, 1, 0]])).tolist()
        [-1, 0, 0]
    """
    args = as_box_rows(points, 3), as_box_rows(boxes, 7), as_valid(OP, valid)
    return InJax(OP, implementation).call(POINTS_IN_BOXES, *args)[0]
