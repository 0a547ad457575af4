"""`nms_volumetric` for PyTorch."""

import functools

from torch import Tensor

from torch_bridge._core.library import define, define_from
from torch_bridge.ops._nms import NmsResult, kept_indices
from xla_ops.extend.builtin import NMS_VOLUMETRIC

_op = define(
    "nms_volumetric(Tensor boxes, Tensor scores, float iou_threshold, Tensor? idxs) -> Tensor",
    functools.partial(kept_indices, NMS_VOLUMETRIC),
    NMS_VOLUMETRIC,
    is_trimmed=True,
)
_padded_op = define_from(NMS_VOLUMETRIC, "padded_nms_volumetric")


def nms_volumetric(
    boxes: Tensor, scores: Tensor, iou_threshold: float, idxs: Tensor | None = None
) -> Tensor:
    """NMS of boxes in three dimensions.

    Args:
        boxes: `[K, 6]` as `(x1, y1, z1, x2, y2, z2)`.
        scores: `[K]`. Among equal scores the lower index comes first.
        iou_threshold: An IoU above this drops a box.
        idxs: `[K]` class ids. A box drops only boxes of its own class.

    Returns:
        The int64 indices of the kept boxes, by falling score.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = torch.tensor([[0.0, 0, 0, 4, 4, 4], [0, 0, 0, 4, 4, 5], [0, 0, 4, 4, 4, 8]])
        >>> scores = torch.tensor([0.8, 0.9, 0.7])
        >>> ops.nms_volumetric(boxes, scores, 0.5).tolist()
        [1, 2]
    """
    return _op(boxes, scores, iou_threshold, idxs)


def padded_nms_volumetric(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    *,
    idxs: Tensor | None = None,
    max_output_size: int | None = None,
    score_threshold: float | None = None,
    valid: Tensor | None = None,
) -> NmsResult:
    """NMS of boxes in three dimensions, with a result of fixed shape.

    Args:
        boxes: `[..., K, 6]` as `(x1, y1, z1, x2, y2, z2)`.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        iou_threshold: An IoU above this drops a box.
        idxs: `[..., K]` class ids. A box drops only boxes of its own class.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        score_threshold: Only boxes with a score above this take part.
        valid: `[..., K]` flags. Only the boxes marked take part.

    Returns:
        `(indices, count)` in int64, padded with -1. Gather with its `take`: `array[indices]` would
        read the last row for the padding.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = torch.tensor([[0.0, 0, 0, 4, 4, 4], [0, 0, 0, 4, 4, 5], [0, 0, 4, 4, 4, 8]])
        >>> scores = torch.tensor([0.8, 0.9, 0.7])
        >>> ops.padded_nms_volumetric(boxes, scores, 0.5).indices.tolist()
        [1, 2, -1]
    """
    limits = max_output_size, score_threshold, valid
    return NmsResult(*_padded_op(boxes, scores, iou_threshold, idxs, *limits))
