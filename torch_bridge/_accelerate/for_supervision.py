"""supervision's NMS of boxes and of masks, which `Detections.with_nms` calls. Both take NumPy."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_bridge import ops
from torch_bridge._accelerate.patches import Adapter
from torch_bridge._accelerate.site import Site
from torch_bridge._accelerate.suppression import float32_at_most
from torch_bridge._typing import Args

_MOST = 2**24


def _are_moderate(array: Any, shape: tuple[int, ...]) -> bool:
    is_numeric = type(array) is np.ndarray and array.dtype.kind in "iuf" and array.itemsize <= 8
    return is_numeric and array.shape == shape and bool((abs(array.astype(float)) < 1e15).all())


def _is_served(scores: Any, categories: Any, threshold: float, metric: Any) -> bool:
    shape = (np.size(scores),)
    if not (
        getattr(metric, "name", metric) == "IOU" and 0 <= threshold <= 1 and 0 < shape[0] <= _MOST
    ):
        return False
    return _are_moderate(scores, shape) and (categories is None or _are_moderate(categories, shape))


def _ranks_and_classes(scores: np.ndarray, categories: Any) -> tuple[Tensor, Tensor | None]:
    """Stock's sort is not stable, so it decides among equal scores."""
    ranks = np.empty(len(scores), np.float32)
    ranks[scores.argsort()] = np.arange(len(scores))
    classes = None if categories is None else torch.from_numpy(categories.astype(float))
    return torch.from_numpy(ranks), classes


def _as_flags(kept: Tensor, count: int) -> np.ndarray:
    flags = np.zeros(count, bool)
    flags[kept.numpy()] = True
    return flags


def _before_rounding(threshold: float) -> float:
    """The largest float64 whose float32 is not above the threshold."""
    low = float32_at_most(threshold)
    middle = (low + float(np.nextafter(np.float32(low), np.float32(np.inf)))) / 2
    return middle if float(np.float32(middle)) == low else math.nextafter(middle, 0)


def _of_boxes(
    boxes: Any, scores: Any, categories: Any, iou_threshold: float, overlap_metric: Any
) -> Any:
    if not _is_served(scores, categories, iou_threshold, overlap_metric):
        return NotImplemented
    if not _are_moderate(boxes, (len(scores), 4)):
        return NotImplemented
    corners, (ranks, classes) = (
        torch.from_numpy(boxes.astype(float)),
        _ranks_and_classes(scores, categories),
    )
    indices, count = ops.padded_nms(corners, ranks, _before_rounding(iou_threshold), idxs=classes)
    return _as_flags(indices[:count], len(scores))


def _of_masks(predictions: Any, masks: Any, iou_threshold: float, overlap_metric: Any) -> Any:
    if type(predictions) is not np.ndarray or predictions.shape[1:] not in ((5,), (6,)):
        return NotImplemented
    if not (type(masks) is np.ndarray and masks.dtype == bool and masks.ndim == 3):
        return NotImplemented
    has_classes = predictions.shape[1] == 6
    # Stock adds a missing column in float64, and then sorts in that type.
    scores = predictions[:, 4] if has_classes else predictions[:, 4].astype(float)
    categories = predictions[:, 5] if has_classes else None
    if not _is_served(scores, categories, iou_threshold, overlap_metric) or masks[:1].size > _MOST:
        return NotImplemented
    pixels = torch.from_numpy(np.require(masks.ravel(), requirements="W")).view(masks.shape)
    ranks, classes = _ranks_and_classes(scores, categories)
    # Stock divides in float32 or in float64, as the masks' sizes lead it to.
    single = ops.mask_nms(pixels, ranks, float32_at_most(iou_threshold), classes)
    double = ops.mask_nms(pixels, ranks.double(), iou_threshold, classes)
    return _as_flags(single, len(scores)) if single.equal(double) else NotImplemented


def _box_samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
    boxes, scores = rand(20, 2, 2).cumsum(1).flatten(1).numpy(), rand(20).numpy()
    return [(boxes, scores, classes, 0.2) for classes in (None, np.arange(20) % 2)]


def _mask_samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
    predictions = rand(20, 6).numpy()
    predictions[:, 5] = np.arange(20) % 2
    return [(predictions, (rand(20, 3, 4) < 0.5).numpy(), 0.45)]


def _adapt(site: Site) -> None:
    for name, ours, samples, iou, public in (
        ("_box_non_max_suppression_from_arrays", _of_boxes, _box_samples, "box_iou_batch", "box"),
        ("_mask_non_max_suppression", _of_masks, _mask_samples, "mask_iou_batch", "mask"),
    ):
        site.swap(
            name, ours, samples, site.unpatched(iou), shown_as=f"{public}_non_max_suppression"
        )


ADAPTER = Adapter("supervision", "0.34", {"supervision.detection.overlap.nms": _adapt})
