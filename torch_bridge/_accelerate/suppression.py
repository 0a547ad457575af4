"""The details in which the libraries' kinds of NMS differ from ours: thresholds and ties."""

import numpy as np
import torch
from torch import Tensor

from torch_bridge import ops

_LARGEST = float(np.finfo(np.float32).max)


def as_torchvision_compares(threshold: float, boxes: Tensor) -> float:
    """Its CPU kernel compares an IoU with a float64 threshold, and its CUDA one with a float32."""
    if not abs(threshold) < _LARGEST or (boxes.is_cpu and boxes.dtype == torch.float64):
        return threshold
    nearest = np.float32(threshold)
    is_above = boxes.is_cpu and float(nearest) > threshold
    return float(np.nextafter(nearest, np.float32(-np.inf)) if is_above else nearest)


def ranks_of(order: Tensor) -> Tensor:
    """Scores with no ties, under which boxes are visited in this order."""
    dtype = torch.float32 if len(order) <= 2**24 else torch.float64
    falling = torch.arange(len(order), 0, -1, dtype=dtype, device=order.device)
    return torch.empty_like(falling).index_copy_(0, order, falling)


def as_sorted(scores: Tensor) -> Tensor:
    """For stock that sorts its scores. The sort is not stable, so it decides among equal ones."""
    return ranks_of(scores.argsort(descending=True))


def kept_by_class(boxes: Tensor, scores: Tensor, idxs: Tensor, threshold: float) -> Tensor:
    """In the order of stock that marks the survivors of each class, and then sorts them."""
    kept = ops.batched_nms(boxes, scores, idxs, threshold).sort().values
    return kept[scores[kept].argsort(descending=True)]
