"""The IoU of 3-d boxes that turn about z. They run on the kernels of rotated boxes."""

from __future__ import annotations

import functools

import jax

from xla_ops._ops.box_iou_rotated import jvp_by_pairs, pairwise_shapes
from xla_ops._ops.paired_iou_rotated import broadcast_pairs, paired_shapes
from xla_ops._ops.rotated import iou_3d
from xla_ops.extend.arrays import Array, Arrays, Namespace
from xla_ops.extend.checks import Implementation, in_compute_type
from xla_ops.extend.jax.arrays import ArrayInput, as_box_rows, in_given_precision
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Bound, Nonlinear, Operand, Operator, Rules, Settings

PAIRED, PAIRWISE = "paired_iou_3d", "box_iou_3d"


def _bind(xp: Namespace, boxes1: Array, boxes2: Array) -> Bound:
    return Settings(), boxes1, boxes2


def _of_each_pair(xp: Namespace, _: Settings, *boxes: Array) -> Arrays:
    first, second = in_compute_type(xp, *boxes)
    return [iou_3d(xp, first[..., :, None, :], second[..., None, :, :])]


PAIRED_IOU_3D = Operator(
    PAIRED,
    (Operand("boxes1", "... 7"), Operand("boxes2", "... 7")),
    (Operand("iou", "..."),),
    functools.partial(paired_shapes, PAIRED, 7),
    lambda xp, _, *boxes: [iou_3d(xp, *boxes)],
    _bind,
    derivative=Nonlinear(has_kernel=True),
)
BOX_IOU_3D = Operator(
    PAIRWISE,
    (Operand("boxes1", "... N 7"), Operand("boxes2", "... M 7")),
    (Operand("iou", "... N M"),),
    functools.partial(pairwise_shapes, PAIRWISE, 7),
    _of_each_pair,
    _bind,
    derivative=Rules(functools.partial(jvp_by_pairs, PAIRED_IOU_3D)),
)


@jitted
@in_given_precision
def box_iou_3d(
    boxes1: ArrayInput, boxes2: ArrayInput, *, implementation: Implementation = None
) -> jax.Array:
    """The IoU of each pair of 3-d boxes. Both sets get `paired_iou_3d`'s gradients.

    Args:
        boxes1: `[..., N, 7]` as `(x, y, z, dx, dy, dz, yaw)`: the centre, the sides, and radians
            from x towards y.
        boxes2: `[..., M, 7]`, with the same leading axes.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[..., N, M]` in float32, or in float64 if either input is. It is NaN beside a box that is
        not finite, and otherwise 0 beside an empty one.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = jnp.array([[0.0, 0, 0, 4, 2, 2, 0], [0, 0, 0, 4, 2, 1, 0]])
        >>> xla_ops.box_iou_3d(boxes, boxes).tolist()
        [[1.0, 0.5], [0.5, 1.0]]
    """
    operands = as_box_rows(boxes1, 7), as_box_rows(boxes2, 7)
    return InJax(PAIRWISE, implementation).call(BOX_IOU_3D, *operands)[0]


@jitted
@in_given_precision
def paired_iou_3d(
    boxes1: ArrayInput, boxes2: ArrayInput, *, implementation: Implementation = None
) -> jax.Array:
    """The IoU of each 3-d box with its partner, for a loss. Both sets get gradients.

    Args:
        boxes1: `[..., 7]` as `(x, y, z, dx, dy, dz, yaw)`: the centre, the sides, and radians
            from x towards y.
        boxes2: `[..., 7]`. The two are broadcast.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[...]` values, as `box_iou_3d` gives them. Boxes that are apart, empty or not finite get a
        gradient of 0.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = jnp.array([[0.0, 0, 0, 4, 2, 2, 0], [0, 0, 0, 4, 2, 1, 0]])
        >>> xla_ops.paired_iou_3d(boxes, boxes[0]).tolist()
        [1.0, 0.5]
    """
    given = as_box_rows(boxes1, 7), as_box_rows(boxes2, 7)
    operands = broadcast_pairs(InJax.xp, PAIRED_IOU_3D, *given)
    return InJax(PAIRED, implementation).call(PAIRED_IOU_3D, *operands)[0]
