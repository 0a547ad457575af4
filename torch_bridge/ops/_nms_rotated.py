"""`nms_rotated` for PyTorch."""

import functools

from torch import Tensor

from torch_bridge._core.library import define
from torch_bridge.ops._nms import NmsResult, define_padded, kept_indices
from xla_ops._door import registry

_RECORD = registry.operators["nms_rotated"]
_op = define(
    "nms_rotated(Tensor boxes, Tensor scores, float iou_threshold, Tensor? idxs) -> Tensor",
    functools.partial(kept_indices, _RECORD),
    _RECORD,
    is_trimmed=True,
)
_padded_op = define_padded(_RECORD)


def nms_rotated(
    boxes: Tensor, scores: Tensor, iou_threshold: float, idxs: Tensor | None = None
) -> Tensor:
    """`nms` of `[K, 5]` boxes `(cx, cy, w, h, degrees)`, or `batched_nms` if `idxs` is given."""
    return _op(boxes, scores, iou_threshold, idxs)


def padded_nms_rotated(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    *,
    idxs: Tensor | None = None,
    max_output_size: int | None = None,
    score_threshold: float | None = None,
    valid: Tensor | None = None,
) -> NmsResult:
    """`padded_nms` of `[..., K, 5]` rotated boxes."""
    limits = max_output_size, score_threshold, valid
    return NmsResult(*_padded_op(boxes, scores, iou_threshold, idxs, *limits))
