"""`paired_iou_rotated` for PyTorch."""

from typing import Literal

import torch
from torch import Tensor

from torch_bridge._core.nonlinear import define_nonlinear
from xla_ops.extend.builtin import PAIRED_IOU_ROTATED, broadcast_pairs

_op = define_nonlinear(PAIRED_IOU_ROTATED)


@torch.fx.wrap
def paired_iou_rotated(
    boxes1: Tensor, boxes2: Tensor, *, mode: Literal["iou", "iof"] = "iou"
) -> Tensor:
    """The IoU of each rotated box with its partner, for a loss. Both sets get gradients.

    Args:
        boxes1: `[..., 5]` as `(cx, cy, w, h, degrees)`, anticlockwise on the screen.
        boxes2: `[..., 5]`. The two are broadcast.
        mode: `"iof"` divides the overlap by the area of the box from `boxes1`, not by the union.

    Returns:
        `[...]` values, as `box_iou_rotated` gives them. The angle's gradient is for one degree.
        Boxes that are apart, empty or not finite get a gradient of 0.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> flat, upright = torch.tensor([5.0, 5, 6, 2, 0]), torch.tensor([5.0, 5, 6, 2, 90])
        >>> round(ops.paired_iou_rotated(flat, upright).item(), 4)
        0.2
    """
    return _op(*broadcast_pairs(torch, PAIRED_IOU_ROTATED, boxes1, boxes2), mode)  # type: ignore[arg-type]
