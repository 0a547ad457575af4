"""`box_iou_3d` and `paired_iou_3d` for PyTorch."""

import torch
from torch import Tensor

from torch_bridge._core.library import define
from torch_bridge._core.nonlinear import define_nonlinear
from torch_bridge._core.schemas import schema_of
from torch_bridge.ops._box_iou_rotated import derivatives_by_pairs
from xla_ops.extend.builtin import BOX_IOU_3D, PAIRED_IOU_3D, broadcast_pairs

_paired = define_nonlinear(PAIRED_IOU_3D)
_pairwise = define(
    schema_of(BOX_IOU_3D),
    lambda launch, *boxes: launch.call(BOX_IOU_3D, *boxes)[0],
    BOX_IOU_3D,
    derivatives=derivatives_by_pairs(
        lambda _, *pairs: torch.ops.xla_ops._paired_iou_3d_backward(*pairs)
    ),
)


def box_iou_3d(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """The IoU of each pair of 3-d boxes. Both sets get `paired_iou_3d`'s gradients.

    Args:
        boxes1: `[..., N, 7]` as `(x, y, z, dx, dy, dz, yaw)`: the centre, the sides, and radians
            from x towards y.
        boxes2: `[..., M, 7]`, with the same leading axes.

    Returns:
        `[..., N, M]` in float32, or in float64 if either input is. It is NaN beside a box that is
        not finite, and otherwise 0 beside an empty one.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = torch.tensor([[0.0, 0, 0, 4, 2, 2, 0], [0, 0, 0, 4, 2, 1, 0]])
        >>> ops.box_iou_3d(boxes, boxes).tolist()
        [[1.0, 0.5], [0.5, 1.0]]
    """
    return _pairwise(boxes1, boxes2)


@torch.fx.wrap
def paired_iou_3d(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """The IoU of each 3-d box with its partner, for a loss. Both sets get gradients.

    Args:
        boxes1: `[..., 7]` as `(x, y, z, dx, dy, dz, yaw)`: the centre, the sides, and radians
            from x towards y.
        boxes2: `[..., 7]`. The two are broadcast.

    Returns:
        `[...]` values, as `box_iou_3d` gives them. Boxes that are apart, empty or not finite get a
        gradient of 0.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = torch.tensor([[0.0, 0, 0, 4, 2, 2, 0], [0, 0, 0, 4, 2, 1, 0]])
        >>> ops.paired_iou_3d(boxes, boxes[0]).tolist()
        [1.0, 0.5]
    """
    return _paired(*broadcast_pairs(torch, PAIRED_IOU_3D, boxes1, boxes2))  # type: ignore[arg-type]
