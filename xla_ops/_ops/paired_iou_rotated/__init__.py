"""The IoU of matching rotated boxes, with gradients."""

from __future__ import annotations

import functools

import jax

from xla_ops._ops.rotated import Overlap, OverlapMode, bind_overlap, rotated_columns, rotated_iou
from xla_ops.extend.arrays import Array, Namespace, Spec
from xla_ops.extend.checks import (
    Implementation,
    bad_argument,
    bad_shape,
    check_shape,
    compute_type_of,
)
from xla_ops.extend.jax.arrays import ArrayInput, as_box_rows, in_given_precision
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Bound, Nonlinear, Operand, Operator, Settings

OP = "paired_iou_rotated"


def paired_shapes(op: str, columns: int, _: Settings, boxes1: Spec, boxes2: Spec) -> list[Spec]:
    if tuple(boxes1.shape)[-1:] != (columns,):
        raise bad_shape(op, "boxes1", f"[..., {columns}]", boxes1.shape)
    check_shape(op, "boxes2", boxes2, boxes1.shape)
    return [Spec(tuple(boxes1.shape)[:-1], compute_type_of(boxes1, boxes2))]


def _reference(xp: Namespace, overlap: Overlap, boxes1: Array, boxes2: Array) -> list[Array]:
    first, second = rotated_columns(xp, boxes1), rotated_columns(xp, boxes2)
    return [rotated_iou(xp, first, second, overlap.over_first)]


def broadcast_pairs(xp: Namespace, paired: Operator, boxes1: Array, boxes2: Array) -> list[Array]:
    if boxes1.shape == boxes2.shape:
        return [boxes1, boxes2]
    op, columns = paired.name, int(paired.operands[0].own_axes[0])
    for name, boxes in (("boxes1", boxes1), ("boxes2", boxes2)):
        if tuple(boxes.shape)[-1:] != (columns,):
            raise bad_shape(op, name, f"[..., {columns}]", boxes.shape)
    if any(
        a != b and a != 1 and b != 1
        for a, b in zip(boxes1.shape[::-1], boxes2.shape[::-1], strict=False)
    ):
        shapes = f"{list(boxes1.shape)} and {list(boxes2.shape)}"
        raise bad_argument(op, "boxes1 and boxes2", "have shapes that broadcast", shapes)
    shape = xp.broadcast_shapes(boxes1.shape, boxes2.shape)
    return [xp.broadcast_to(boxes1, shape), xp.broadcast_to(boxes2, shape)]


def _bind(xp: Namespace, boxes1: Array, boxes2: Array, mode: OverlapMode) -> Bound:
    return bind_overlap(OP, boxes1, boxes2, mode)


PAIRED_IOU_ROTATED = Operator(
    OP,
    (Operand("boxes1", "... 5"), Operand("boxes2", "... 5")),
    (Operand("iou", "..."),),
    functools.partial(paired_shapes, OP, 5),
    _reference,
    _bind,
    ("over_first",),
    derivative=Nonlinear(has_kernel=True),
)


@jitted
@in_given_precision
def paired_iou_rotated(
    boxes1: ArrayInput,
    boxes2: ArrayInput,
    *,
    mode: OverlapMode = "iou",
    implementation: Implementation = None,
) -> jax.Array:
    """The IoU of each rotated box with its partner, for a loss. Both sets get gradients.

    Args:
        boxes1: `[..., 5]` as `(cx, cy, w, h, degrees)`, anticlockwise on the screen.
        boxes2: `[..., 5]`. The two are broadcast.
        mode: `"iof"` divides the overlap by the area of the box from `boxes1`, not by the union.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[...]` values, as `box_iou_rotated` gives them. The angle's gradient is for one degree.
        Boxes that are apart, empty or not finite get a gradient of 0.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> flat, upright = jnp.array([5.0, 5, 6, 2, 0]), jnp.array([5.0, 5, 6, 2, 90])
        >>> round(xla_ops.paired_iou_rotated(flat, upright).item(), 4)
        0.2
    """
    given = as_box_rows(boxes1, 5), as_box_rows(boxes2, 5)
    operands = broadcast_pairs(InJax.xp, PAIRED_IOU_ROTATED, *given)
    return InJax(OP, implementation).call(PAIRED_IOU_ROTATED, *operands, mode)[0]
