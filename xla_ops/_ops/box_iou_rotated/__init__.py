"""The IoU of rotated boxes."""

from __future__ import annotations

import functools
from typing import Any

import jax

from xla_ops._ops.paired_iou_rotated import PAIRED_IOU_ROTATED, broadcast_pairs
from xla_ops._ops.rotated import Overlap, OverlapMode, pairwise_rotated_iou
from xla_ops.extend.arrays import Array, Namespace, Spec
from xla_ops.extend.checks import Implementation, bad_shape, compute_type_of, in_compute_type
from xla_ops.extend.jax.arrays import ArrayInput, as_box_rows, in_given_precision
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.meshes import explicitly_sharded
from xla_ops.extend.operator import Operand, Operator, Settings

OP = "box_iou_rotated"


def _shapes(_: Settings, boxes1: Spec, boxes2: Spec) -> list[Spec]:
    batch = tuple(boxes1.shape)[:-2]
    for name, boxes in (("boxes1", boxes1), ("boxes2", boxes2)):
        if len(boxes.shape) < 2 or tuple(boxes.shape) != (*batch, boxes.shape[-2], 5):
            raise bad_shape(OP, name, f"[{', '.join([*map(str, batch), 'K', '5'])}]", boxes.shape)
    return [Spec((*batch, boxes1.shape[-2], boxes2.shape[-2]), compute_type_of(boxes1, boxes2))]


def _reference(xp: Namespace, overlap: Overlap, boxes1: Array, boxes2: Array) -> list[Array]:
    first, second = in_compute_type(xp, boxes1, boxes2)
    return [pairwise_rotated_iou(xp, first, second, overlap.over_first)]


_BOXES = Operand("boxes1", "... N 5"), Operand("boxes2", "... M 5")
BOX_IOU_ROTATED = Operator(
    OP,
    _BOXES,
    (Operand("iou", "... N M"),),
    _shapes,
    _reference,
    Overlap,
    ("over_first",),
)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def iou_of_all_pairs(
    implementation: Implementation, overlap: Overlap, boxes1: jax.Array, boxes2: jax.Array
) -> jax.Array:
    return InJax(OP, implementation)(BOX_IOU_ROTATED, overlap, boxes1, boxes2)[0]


@iou_of_all_pairs.defjvp
def _as_paired(implementation: Implementation, overlap: Overlap, boxes: Any, dots: Any) -> Any:
    """Its derivatives are those of `paired_iou_rotated`, which has a backward kernel."""
    iou = iou_of_all_pairs(implementation, overlap, *boxes)
    launch = InJax(OP, implementation, has_forward_mode=True)

    def paired(*boxes: jax.Array) -> jax.Array:
        rows, columns = (x.astype(iou.dtype) for x in boxes)
        pairs = broadcast_pairs(launch.xp, rows[..., :, None, :], columns[..., None, :, :])
        return launch(PAIRED_IOU_ROTATED, overlap, *pairs)[0]

    tangent = jax.jvp(paired, boxes, dots)[1]
    if explicitly_sharded(tangent):  # The kernel's result is split along its batch axes alone.
        tangent = jax.reshard(tangent, jax.typeof(iou).sharding)
    return iou, tangent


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
    return iou_of_all_pairs(implementation, Overlap.of(OP, mode), *operands)
