"""`box_iou_rotated` for PyTorch."""

from collections.abc import Sequence

import torch
from torch import Tensor

import xla_ops
from torch_bridge._aten.exact import compute_dtype
from torch_bridge._aten.kernels import FORMS
from torch_bridge._launch import Launch, as_floats
from torch_bridge._library import define
from torch_bridge._vmap import vmap_as_leading_axis
from xla_ops._box_iou_rotated import OP, ROTATED_IOU
from xla_ops._kernel import Params
from xla_ops._rotated_geometry import pairwise_rotated_iou


def _iou(launch: Launch, boxes1: Tensor, boxes2: Tensor) -> Tensor:
    return launch(ROTATED_IOU, [as_floats(boxes1), as_floats(boxes2)], {})[0]


def _in_aten(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    first, second = (boxes.detach().to(compute_dtype(*operands)) for boxes in operands)
    return [pairwise_rotated_iou(torch, first, second)]


FORMS[ROTATED_IOU] = _in_aten

_ARGUMENTS = "(Tensor boxes1, Tensor boxes2) -> Tensor"
_op = define(OP + _ARGUMENTS, _iou, vmap=vmap_as_leading_axis, in_jax=xla_ops.box_iou_rotated)
# torchvision's gives float32 for float64 too.
define(
    f"{OP}.as_torchvision{_ARGUMENTS}",
    lambda *args: _iou(*args).float(),
    vmap=vmap_as_leading_axis,
    in_jax=xla_ops.box_iou_rotated,
)


def box_iou_rotated(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """The IoU of each pair of rotated boxes. They get no gradient.

    Args:
        boxes1: `[..., N, 5]` as `(cx, cy, w, h, degrees)`, anticlockwise on the screen.
        boxes2: `[..., M, 5]`, with the same leading axes.

    Returns:
        `[..., N, M]` in float32, or in float64 if either input is. It is NaN beside a box that is
        not finite, and otherwise 0 beside one whose area is under 1e-14.
    """
    return _op(boxes1, boxes2)
