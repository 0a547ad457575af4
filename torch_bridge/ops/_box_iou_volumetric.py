"""`box_iou_volumetric` for PyTorch."""

from torch import Tensor

from torch_bridge._core.autograd import by_autograd
from torch_bridge._core.launch import launch_in_aten
from torch_bridge._core.library import define
from torch_bridge._core.schemas import schema_of
from xla_ops.extend.builtin import BOX_IOU_VOLUMETRIC
from xla_ops.extend.launch import Launch


def _iou(launch: Launch, *boxes: Tensor) -> Tensor:
    return launch.call(BOX_IOU_VOLUMETRIC, *boxes)[0]


_derivatives = by_autograd(lambda args, _: [_iou(launch_in_aten, *args)], ("boxes1", "boxes2"))
_op = define(schema_of(BOX_IOU_VOLUMETRIC), _iou, BOX_IOU_VOLUMETRIC, derivatives=_derivatives)


def box_iou_volumetric(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """The IoU of each pair of boxes in three dimensions. Both sets get gradients.

    Args:
        boxes1: `[..., N, 6]` as `(x1, y1, z1, x2, y2, z2)`.
        boxes2: `[..., M, 6]`, with the same leading axes.

    Returns:
        `[..., N, M]` in float32, or in float64 if either input is. Two empty boxes give NaN.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> cube, half = torch.tensor([[0.0, 0, 0, 2, 2, 2]]), torch.tensor([[0.0, 0, 1, 2, 2, 2]])
        >>> ops.box_iou_volumetric(cube, half).tolist()
        [[0.5]]
    """
    return _op(boxes1, boxes2)
