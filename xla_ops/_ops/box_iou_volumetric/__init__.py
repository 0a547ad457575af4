"""The IoU of boxes in three dimensions."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import jax

from xla_ops._ops.box_iou_rotated import pairwise_shapes
from xla_ops.extend.arrays import Array, Namespace
from xla_ops.extend.checks import Implementation
from xla_ops.extend.jax.arrays import ArrayInput, as_box_rows, in_given_precision
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Bound, Nonlinear, Operand, Operator, Settings

OP = "box_iou_volumetric"


def volumetric_iou(xp: Namespace, a: Sequence[Array], b: Sequence[Array]) -> Array:
    """Each is (x1, y1, z1, x2, y2, z2), and they are broadcast."""
    sides = (xp.minimum(a[i + 3], b[i + 3]) - xp.maximum(a[i], b[i]) for i in range(3))
    # The frameworks' `clip` have different slopes at 0.
    overlap = functools.reduce(xp.product, (xp.where(side <= 0, 0, side) for side in sides))
    first, second = (
        functools.reduce(xp.product, (c[i + 3] - c[i] for i in range(3))) for c in (a, b)
    )
    return overlap / (first + second - overlap)


def _reference(xp: Namespace, _: Settings, boxes1: Array, boxes2: Array) -> list[Array]:
    rows = [boxes1[..., :, None, i] for i in range(6)]
    return [volumetric_iou(xp, rows, [boxes2[..., None, :, i] for i in range(6)])]


def _bind(xp: Namespace, boxes1: Array, boxes2: Array) -> Bound:
    return Settings(), boxes1, boxes2


BOX_IOU_VOLUMETRIC = Operator(
    OP,
    (Operand("boxes1", "... N 6"), Operand("boxes2", "... M 6")),
    (Operand("iou", "... N M"),),
    functools.partial(pairwise_shapes, OP, 6),
    _reference,
    _bind,
    derivative=Nonlinear(),
)


@jitted
@in_given_precision
def box_iou_volumetric(
    boxes1: ArrayInput, boxes2: ArrayInput, *, implementation: Implementation = None
) -> jax.Array:
    """The IoU of each pair of boxes in three dimensions. Both sets get gradients.

    Args:
        boxes1: `[..., N, 6]` as `(x1, y1, z1, x2, y2, z2)`.
        boxes2: `[..., M, 6]`, with the same leading axes.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[..., N, M]` in float32, or in float64 if either input is. Two empty boxes give NaN.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> cube, half = jnp.array([[0.0, 0, 0, 2, 2, 2]]), jnp.array([[0.0, 0, 1, 2, 2, 2]])
        >>> xla_ops.box_iou_volumetric(cube, half).tolist()
        [[0.5]]
    """
    operands = as_box_rows(boxes1, 6), as_box_rows(boxes2, 6)
    return InJax(OP, implementation).call(BOX_IOU_VOLUMETRIC, *operands)[0]
