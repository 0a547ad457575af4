"""`nms_rotated` for PyTorch."""

import functools

from torch import Tensor

import xla_ops
from torch_bridge._aten.kernels import FORMS
from torch_bridge._aten.nms import suppress
from torch_bridge._library import define
from torch_bridge.ops._nms import NmsResult, define_padded, kept_indices, refusing_vmap
from xla_ops._nms import NMS_ROTATED

_OP = "nms_rotated"

FORMS[NMS_ROTATED] = functools.partial(suppress, rotated=True)

_op = define(
    f"{_OP}(Tensor boxes, Tensor scores, float iou_threshold, Tensor? idxs) -> Tensor",
    functools.partial(kept_indices, NMS_ROTATED),
    vmap=refusing_vmap(_OP),
)
_padded_op = define_padded(_OP, NMS_ROTATED, xla_ops.nms_rotated)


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
