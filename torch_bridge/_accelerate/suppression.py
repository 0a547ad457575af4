"""The details in which the libraries' kinds of NMS differ from ours: thresholds and ties."""

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from torch_bridge import ops
from torch_bridge._accelerate.choice import FULL_FLOATS
from torch_bridge._accelerate.site import Site

_LARGEST = float(np.finfo(np.float32).max)


def float32_at_most(value: float) -> float:
    nearest = np.float32(value)
    return float(np.nextafter(nearest, np.float32(-np.inf)) if float(nearest) > value else nearest)


def as_torchvision_compares(threshold: float, boxes: Tensor) -> float:
    """Its CPU kernel compares an IoU with a float64 threshold, and its CUDA one with a float32."""
    if not abs(threshold) < _LARGEST or (boxes.is_cpu and boxes.dtype == torch.float64):
        return threshold
    return float32_at_most(threshold) if boxes.is_cpu else float(np.float32(threshold))


def ranks_of(order: Tensor) -> Tensor:
    """Scores with no ties, under which boxes are visited in this order."""
    count = order.shape[0]
    dtype = torch.float32 if statically_known_true(count <= 2**24) else torch.float64
    falling = torch.arange(count, 0, -1, dtype=dtype, device=order.device)
    return torch.empty_like(falling).index_copy_(0, order, falling)


def as_sorted(scores: Tensor) -> Tensor:
    """For stock that sorts its scores. The sort is not stable, so it decides among equal ones."""
    return ranks_of(scores.argsort(descending=True))


def _sorting_nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    if boxes.dtype not in FULL_FLOATS or boxes.shape[1:] != (4,) or scores.dim() != 1:
        return NotImplemented
    # Stock may drop a box whose IoU is NaN, and we keep it.
    sides = boxes[:, 2:] - boxes[:, :2]
    if not (iou_threshold >= 0 and ((sides > 1e-18) & (sides < 1e18)).all()):
        return NotImplemented
    return ops.nms(boxes, as_sorted(scores), iou_threshold)


def swap_sorting_nms(site: Site, name: str) -> None:
    """For a loop in Python over boxes that it has sorted."""
    site.swap(
        name, _sorting_nms, lambda rand: [(rand(20, 2, 2).cumsum(1).flatten(1), rand(20), 0.2)]
    )


def kept_by_class(boxes: Tensor, scores: Tensor, idxs: Tensor, threshold: float) -> Tensor:
    """In the order of stock that marks the survivors of each class, and then sorts them."""
    kept = ops.batched_nms(boxes, scores, idxs, threshold).sort().values
    return kept[scores[kept].argsort(descending=True)]
