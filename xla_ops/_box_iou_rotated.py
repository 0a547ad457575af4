"""`box_iou_rotated`: its kernel's description, and the JAX function."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp

from xla_ops._arrays import ArrayInput, as_box_rows, compute_dtype
from xla_ops._checks import bad_shape, check_float, checked_implementation, compute_type_of
from xla_ops._derivatives import call
from xla_ops._kernel import Kernel, Params, Spec
from xla_ops._rotated_geometry import pairwise_rotated_iou
from xla_ops._rules import RULES, Arrays, Rules

OP = "box_iou_rotated"


def _results(operands: Sequence[Spec], params: Params) -> list[Spec]:
    batch = tuple(operands[0].shape)[:-2]
    for name, boxes in zip(("boxes1", "boxes2"), operands, strict=True):
        check_float(OP, name, boxes)
        if len(boxes.shape) < 2 or tuple(boxes.shape) != (*batch, boxes.shape[-2], 5):
            raise bad_shape(OP, name, f"[{', '.join([*map(str, batch), 'K', '5'])}]", boxes.shape)
    return [Spec((*batch, *(boxes.shape[-2] for boxes in operands)), compute_type_of(operands))]


def _portable(operands: Arrays, params: Params) -> Arrays:
    first, second = (boxes.astype(compute_dtype(*operands)) for boxes in operands)
    return [pairwise_rotated_iou(jnp, first, second)]


# (boxes1, boxes2) -> (iou)
ROTATED_IOU = Kernel(f"xla_ops_{OP}_v1", (), _results, core_rank=2)
RULES[ROTATED_IOU] = Rules(_portable)


def box_iou_rotated(
    boxes1: ArrayInput, boxes2: ArrayInput, *, implementation: str | None = None
) -> jax.Array:
    """The IoU of each pair of rotated boxes. They get no gradient.

    Args:
        boxes1: `[..., N, 5]` as `(cx, cy, w, h, degrees)`, anticlockwise on the screen.
        boxes2: `[..., M, 5]`, with the same leading axes.
        implementation: As for `nms`.

    Returns:
        `[..., N, M]` in float32, or in float64 if either input is. It is NaN beside a box that is
        not finite, and otherwise 0 beside one whose area is under 1e-14.
    """
    operands = jax.lax.stop_gradient([as_box_rows(boxes, 5) for boxes in (boxes1, boxes2)])
    return call(ROTATED_IOU, *operands, implementation=checked_implementation(OP, implementation))[
        0
    ]
