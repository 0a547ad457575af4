"""`mask_nms` for PyTorch."""

import functools

from torch import Tensor

from torch_bridge._core.library import define, define_from
from torch_bridge.ops._nms import NmsResult, kept_indices
from xla_ops.extend.builtin import MASK_NMS

_op = define(
    "mask_nms(Tensor masks, Tensor scores, float iou_threshold, Tensor? idxs) -> Tensor",
    functools.partial(kept_indices, MASK_NMS),
    MASK_NMS,
    is_trimmed=True,
)
_padded_op = define_from(MASK_NMS, "padded_mask_nms")


def mask_nms(
    masks: Tensor, scores: Tensor, iou_threshold: float, idxs: Tensor | None = None
) -> Tensor:
    """NMS of masks by their `mask_iou`.

    Args:
        masks: `[K, H, W]`, boolean.
        scores: `[K]`. Among equal scores the lower index comes first.
        iou_threshold: An IoU above this drops a mask.
        idxs: `[K]` class ids. A mask drops only masks of its own class.

    Returns:
        The int64 indices of the kept masks, by falling score.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> masks = torch.tensor([[[True, False]], [[True, False]], [[False, True]]])
        >>> scores = torch.tensor([0.8, 0.9, 0.7])
        >>> ops.mask_nms(masks, scores, 0.5).tolist()
        [1, 2]
    """
    return _op(masks, scores, iou_threshold, idxs)


def padded_mask_nms(
    masks: Tensor,
    scores: Tensor,
    iou_threshold: float,
    *,
    idxs: Tensor | None = None,
    max_output_size: int | None = None,
    score_threshold: float | None = None,
    valid: Tensor | None = None,
) -> NmsResult:
    """NMS of masks by their `mask_iou`, with a result of fixed shape.

    Args:
        masks: `[..., K, H, W]`, boolean.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        iou_threshold: An IoU above this drops a mask.
        idxs: `[..., K]` class ids. A mask drops only masks of its own class.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        score_threshold: Only masks with a score above this take part.
        valid: `[..., K]` flags. Only the masks marked take part.

    Returns:
        `(indices, count)` in int64, padded with -1. Gather with its `take`: `array[indices]` would
        read the last row for the padding.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> masks = torch.tensor([[[True, False]], [[True, False]], [[False, True]]])
        >>> scores = torch.tensor([0.8, 0.9, 0.7])
        >>> ops.padded_mask_nms(masks, scores, 0.5).indices.tolist()
        [1, 2, -1]
    """
    limits = max_output_size, score_threshold, valid
    return NmsResult(*_padded_op(masks, scores, iou_threshold, idxs, *limits))
