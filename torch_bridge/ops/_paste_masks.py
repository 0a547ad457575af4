"""`paste_masks` for PyTorch."""

import torch
from torch import Tensor

from torch_bridge._core.autograd import Arguments, Derivatives
from torch_bridge._core.launch import launch_in_aten
from torch_bridge._core.library import Overload, define
from torch_bridge._core.schemas import schema_of
from torch_bridge.ops._rois import size_pair
from xla_ops.extend.builtin import PASTE_BINARY_MASKS, PASTE_MASKS
from xla_ops.extend.checks import Size2d
from xla_ops.extend.launch import Launch


def _paste(launch: Launch, *args: object) -> Tensor:
    return launch.call(PASTE_MASKS if args[-1] is None else PASTE_BINARY_MASKS, *args)[0]


def _gradient(args: Arguments, _: object, grad: Tensor) -> dict[str, Tensor]:
    pasting = PASTE_MASKS.bind(launch_in_aten.xp, *args)[0]
    return {"masks": launch_in_aten(PASTE_MASKS.transpose, pasting, grad, args.boxes)[0]}


def _tangent(args: Arguments, _: object, dots: Arguments) -> Tensor | None:
    if args.threshold is not None:
        return None
    masks = args.boxes.new_zeros(args.masks.shape) if dots.masks is None else dots.masks
    return _op.by_name(args, masks=masks)


_derivatives = Derivatives(_gradient, _tangent, ("boxes",))
_op: Overload = define(schema_of(PASTE_MASKS), _paste, PASTE_MASKS, derivatives=_derivatives)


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
    size = size_pair(PASTE_MASKS.name, "image_size", image_size)
    return _op(masks, boxes, *size, padding, threshold)
