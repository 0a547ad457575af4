"""`box_iou_rotated` for PyTorch."""

from typing import Literal

from torch import Tensor

from torch_bridge._core.library import define
from xla_ops._door import Launch, registry

_RECORD = registry.operators["box_iou_rotated"]


def _iou(launch: Launch, boxes1: Tensor, boxes2: Tensor, mode: str = "iou") -> Tensor:
    return launch(_RECORD, _RECORD.settings.of(_RECORD.name, mode), boxes1, boxes2)[0]


_op = define(
    'box_iou_rotated(Tensor boxes1, Tensor boxes2, str mode="iou") -> Tensor', _iou, _RECORD
)
# torchvision's gives float32 for float64 too.
define(
    "box_iou_rotated.as_torchvision(Tensor boxes1, Tensor boxes2) -> Tensor",
    lambda launch, *boxes: launch.xp.astype(_iou(launch, *boxes), "float32"),
    _RECORD,
)


def box_iou_rotated(
    boxes1: Tensor, boxes2: Tensor, *, mode: Literal["iou", "iof"] = "iou"
) -> Tensor:
    """The IoU of each pair of rotated boxes. They get no gradient: `paired_iou_rotated` gives one.

    Args:
        boxes1: `[..., N, 5]` as `(cx, cy, w, h, degrees)`, anticlockwise on the screen.
        boxes2: `[..., M, 5]`, with the same leading axes.
        mode: `"iof"` divides the overlap by the area of the box from `boxes1`, not by the union.

    Returns:
        `[..., N, M]` in float32, or in float64 if either input is. It is NaN beside a box that is
        not finite, and otherwise 0 beside one whose area is under 1e-14.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> flat, upright = torch.tensor([[5.0, 5, 6, 2, 0]]), torch.tensor([[5.0, 5, 6, 2, 90]])
        >>> round(ops.box_iou_rotated(flat, upright).item(), 4)
        0.2
    """
    return _op(boxes1, boxes2, mode)
