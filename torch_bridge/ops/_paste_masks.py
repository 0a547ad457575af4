"""`paste_masks` for PyTorch."""

from typing import Any

import torch
from torch import Tensor

from torch_bridge._core.autograd import Derivatives
from torch_bridge._core.launch import launch_in_aten
from torch_bridge._core.library import define
from torch_bridge.ops._rois import size_pair
from xla_ops.extend.builtin import operators
from xla_ops.extend.checks import Size2d
from xla_ops.extend.launch import Launch

_RECORD: Any = operators["paste_masks"]
_BINARY = operators["paste_binary_masks"]


def _paste(launch: Launch, masks: Tensor, boxes: Tensor, *settings: Any) -> Tensor:
    pasting = _RECORD.settings(*settings, *masks.shape[-1:])
    return launch(_RECORD if pasting.threshold is None else _BINARY, pasting, masks, boxes)[0]


def _gradient(args: Any, _: Any, grad: Tensor) -> dict[str, Tensor]:
    pasting = _RECORD.settings(*args[2:], args.masks.shape[-1])
    return {"masks": launch_in_aten(_RECORD.derivative.transpose, pasting, grad, args.boxes)[0]}


def _tangent(args: Any, _: Any, dots: Any) -> Tensor | None:
    if args.threshold is not None:
        return None
    masks = args.boxes.new_zeros(args.masks.shape) if dots.masks is None else dots.masks
    return _op.by_name(args, masks=masks)


_op: Any = define(
    "paste_masks(Tensor masks, Tensor boxes, SymInt height, SymInt width, int padding,"
    " float? threshold) -> Tensor",
    _paste,
    _RECORD,
    derivatives=Derivatives(_gradient, _tangent, ("boxes",)),
)


@torch.fx.wrap
def paste_masks(
    masks: Tensor,
    boxes: Tensor,
    image_size: Size2d,
    *,
    padding: int = 1,
    threshold: float | None = None,
) -> Tensor:
    """Resizes each mask to its box in an image of zeros, as torchvision's Mask R-CNN does.

    Args:
        masks: `[..., K, 1, M, M]`.
        boxes: `[..., K, 4]` as `(x1, y1, x2, y2)`. One that is inverted or not finite is left out.
        image_size: `(H, W)`.
        padding: The width of a border of zeros that each mask is given first.
        threshold: With it, the result is `pasted > threshold`, and no float image is made.

    Returns:
        `[..., K, 1, H, W]` in the masks' type, or bool. The masks get a gradient. The boxes are
        cut to whole pixels, so they have none.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> masks, boxes = torch.ones((1, 1, 28, 28)), torch.tensor([[1.0, 0, 3, 2]])
        >>> ops.paste_masks(masks, boxes, (3, 6), threshold=0.5).shape[-2:] == (3, 6)
        True
    """
    size = size_pair(_RECORD.name, "image_size", image_size)
    return _op(masks, boxes, *size, padding, threshold)
