"""The IoU of rotated boxes."""

from __future__ import annotations

import functools

import jax

from xla_ops._ops.paired_iou_rotated import PAIRED_IOU_ROTATED, broadcast_pairs
from xla_ops._ops.rotated import Overlap, OverlapMode, bind_overlap, pairwise_rotated_iou
from xla_ops.extend.arrays import Array, Arrays, Namespace, Spec
from xla_ops.extend.checks import Implementation, bad_shape, compute_type_of, in_compute_type
from xla_ops.extend.jax.arrays import ArrayInput, as_box_rows, in_given_precision
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Bound, Operand, Operator, Rules, Settings

OP = "box_iou_rotated"


def pairwise_shapes(op: str, columns: int, _: Settings, boxes1: Spec, boxes2: Spec) -> list[Spec]:
    batch = tuple(boxes1.shape)[:-2]
    for name, boxes in (("boxes1", boxes1), ("boxes2", boxes2)):
        if len(boxes.shape) < 2 or tuple(boxes.shape) != (*batch, boxes.shape[-2], columns):
            raise bad_shape(
                op, name, f"[{', '.join(map(str, [*batch, 'K', columns]))}]", boxes.shape
            )
    return [Spec((*batch, boxes1.shape[-2], boxes2.shape[-2]), compute_type_of(boxes1, boxes2))]


def _reference(xp: Namespace, overlap: Overlap, boxes1: Array, boxes2: Array) -> list[Array]:
    first, second = in_compute_type(xp, boxes1, boxes2)
    return [pairwise_rotated_iou(xp, first, second, overlap.over_first)]


def jvp_by_pairs(
    paired: Operator, launch: Launch, settings: Settings, boxes: Arrays, _: Arrays, dots: Arrays
) -> Arrays:
    """The derivatives are those of the paired form, which has a backward kernel."""

    def of_pairs(*boxes: Array) -> Arrays:
        rows, columns = in_compute_type(launch.xp, *boxes)
        pairs = broadcast_pairs(launch.xp, paired, rows[..., :, None, :], columns[..., None, :, :])
        return launch(paired, settings, *pairs)

    return launch.xp.push_forward(of_pairs, boxes, dots)


_BOXES = Operand("boxes1", "... N 5"), Operand("boxes2", "... M 5")


def _bind(xp: Namespace, boxes1: Array, boxes2: Array, mode: OverlapMode = "iou") -> Bound:
    return bind_overlap(OP, boxes1, boxes2, mode)


BOX_IOU_ROTATED = Operator(
    OP,
    _BOXES,
    (Operand("iou", "... N M"),),
    functools.partial(pairwise_shapes, OP, 5),
    _reference,
    _bind,
    ("over_first",),
    derivative=Rules(functools.partial(jvp_by_pairs, PAIRED_IOU_ROTATED)),
)


@jitted
@in_given_precision
def box_iou_rotated(
    boxes1: ArrayInput,
    boxes2: ArrayInput,
    *,
    mode: OverlapMode = "iou",
    implementation: Implementation = None,
) -> jax.Array:
    """The IoU of each pair of rotated boxes. Both sets get `paired_iou_rotated`'s gradients.

    Args:
        boxes1: `[..., N, 5]` as `(cx, cy, w, h, degrees)`, anticlockwise on the screen.
        boxes2: `[..., M, 5]`, with the same leading axes.
        mode: `"iof"` divides the overlap by the area of the box from `boxes1`, not by the union.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[..., N, M]` in float32, or in float64 if either input is. It is NaN beside a box that is
        not finite, and otherwise 0 beside one whose area is under 1e-14.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> flat, upright = jnp.array([[5.0, 5, 6, 2, 0]]), jnp.array([[5.0, 5, 6, 2, 90]])
        >>> round(xla_ops.box_iou_rotated(flat, upright).item(), 4)
        0.2
    """
    operands = as_box_rows(boxes1, 5), as_box_rows(boxes2, 5)
    return InJax(OP, implementation).call(BOX_IOU_ROTATED, *operands, mode)[0]
