"""`mask_iou` for PyTorch."""

from torch import Tensor

from torch_bridge._core.library import define
from torch_bridge._core.schemas import schema_of
from xla_ops.extend.builtin import MASK_IOU

_op = define(schema_of(MASK_IOU), lambda launch, *masks: launch.call(MASK_IOU, *masks)[0], MASK_IOU)


def mask_iou(masks1: Tensor, masks2: Tensor) -> Tensor:
    """The IoU of each pair of masks, from exact counts of their pixels.

    Args:
        masks1: `[..., N, H, W]`, boolean.
        masks2: `[..., M, H, W]`, with the same leading axes.

    Returns:
        `[..., N, M]` in float32. Two empty masks give 0.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> masks = torch.tensor([[[True, True]], [[True, False]]])
        >>> ops.mask_iou(masks, masks).tolist()
        [[1.0, 0.5], [0.5, 1.0]]
    """
    return _op(masks1, masks2)
