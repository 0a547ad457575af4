"""`soft_nms` for PyTorch."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_bridge._core.launch import InTorch
from torch_bridge._core.library import define
from torch_bridge.ops._nms import NmsResult, check_one_image
from xla_ops._door import Launch, registry

_RECORD = registry.operators["soft_nms"]


def _padded(launch: Launch, boxes: Tensor, scores: Tensor, *decay: Any) -> tuple[Tensor, ...]:
    indices, count, kept = launch(_RECORD, _RECORD.settings(*decay), boxes, scores)
    return indices, kept, count


def _kept(launch: InTorch, boxes: Tensor, scores: Tensor, *settings: Any) -> tuple[Tensor, ...]:
    check_one_image(_RECORD, boxes)
    *decay, max_output_size = settings
    limit = None if max_output_size is None else torch.sym_min(max_output_size, boxes.shape[0])
    indices, kept, count = _padded(launch, boxes, scores, *decay, limit)
    return tuple(launch.trimmed(_RECORD, count, indices, kept))


_ARGUMENTS = (
    "Tensor boxes, Tensor scores, float iou_threshold, float sigma, float min_score, str method,"
    " SymInt? max_output_size"
)
_RESULTS = "Tensor indices, Tensor kept_scores"
_op = define(f"soft_nms({_ARGUMENTS}) -> ({_RESULTS})", _kept, _RECORD, is_trimmed=True)
_padded_op = define(
    f"padded_soft_nms({_ARGUMENTS}) -> ({_RESULTS}, Tensor count)", _padded, _RECORD
)


class SoftNmsResult(NamedTuple):
    """Boxes in the order taken. `indices` is padded with -1 and `scores` with 0, after `count`."""

    indices: Tensor
    scores: Tensor
    count: Tensor  # type: ignore[assignment]

    @property
    def mask(self) -> Tensor:
        return self.indices >= 0

    def take(self, array: Tensor, fill: Any = 0) -> Tensor:
        """As `NmsResult.take`."""
        return NmsResult(self.indices, self.count).take(array, fill)


def soft_nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float = 0.3,
    *,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    max_output_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Takes the best box, lowers the scores of those that it overlaps, and repeats.

    Args:
        boxes: `[K, 4]` as `(x1, y1, x2, y2)`.
        scores: `[K]`. Among equal scores the lower index comes first.
        iou_threshold: From this IoU up, `"linear"` multiplies a score by `1 - IoU`.
        sigma: `"gaussian"` multiplies every score by `exp(-IoU^2 / sigma)`.
        min_score: After each round, boxes with a score below this are dropped.
        method: `"linear"` or `"gaussian"`.
        max_output_size: The search stops at this many boxes.

    Returns:
        The int64 indices in the order taken, and their lowered scores, which get no gradient.
    """
    return _op(boxes, scores, iou_threshold, sigma, min_score, method, max_output_size)


def padded_soft_nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float = 0.3,
    *,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    max_output_size: int | None = None,
) -> SoftNmsResult:
    """`soft_nms` with a result of fixed shape. Leading axes are separate images."""
    settings = iou_threshold, sigma, min_score, method, max_output_size
    return SoftNmsResult(*_padded_op(boxes, scores, *settings))
