"""MONAI's NMS, in two and three dimensions. Its `batched_nms` calls that."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_bridge import ops
from torch_bridge._accelerate.choice import FULL_FLOATS, is_plain
from torch_bridge._accelerate.patches import Adapter
from torch_bridge._accelerate.site import Site
from torch_bridge._accelerate.suppression import float32_at_most
from torch_bridge._typing import Args

_MODULE = "monai.data.box_utils"
# Stock adds float32's epsilon to each union, which changes none that is this large.
_LARGE = 5
_MOST_SMALL = 4096


def _small_boxes_agree(boxes: Tensor, threshold: float, stock_iou: Callable[..., Tensor]) -> bool:
    """Whether that epsilon decides no pair of them."""
    if not 1 < len(boxes) <= _MOST_SMALL:
        return len(boxes) <= 1
    cuboids = boxes
    if boxes.shape[1] == 4:
        cuboids = torch.nn.functional.pad(boxes.view(-1, 2, 2), (0, 1)).flatten(1)
        cuboids[:, 5] = 1
    for rows in torch.arange(len(boxes), device=boxes.device).split(256):
        ours = ops.box_iou_volumetric(cuboids[rows], cuboids) > threshold
        differs = ours != (stock_iou(boxes[rows], boxes) > threshold)
        if differs.diagonal_scatter(differs.new_zeros(len(rows)), int(rows[0])).any():
            return False
    return True


def _nms(
    boxes: Any, scores: Any, nms_thresh: float, max_proposals: int, box_overlap_metric: Any
) -> Any:
    theirs = sys.modules[_MODULE]
    is_usual = theirs.TO_REMOVE == 0 and torch.float32 == theirs.COMPUTE_DTYPE
    if not (is_usual and box_overlap_metric is theirs.box_iou and 0 <= nms_thresh <= 1):
        return NotImplemented
    if not all(isinstance(x, (Tensor, np.ndarray)) for x in (boxes, scores)):
        return NotImplemented
    if boxes.shape[1:] not in ((4,), (6,)) or scores.shape != boxes.shape[:1] or not len(boxes):
        return NotImplemented
    given = theirs.convert_data_type(boxes, Tensor)[0]
    ranks = theirs.convert_to_dst_type(scores, given)[0]
    if not (is_plain(given) and is_plain(ranks) and given.dtype in FULL_FLOATS):
        return NotImplemented
    corners, threshold = given.detach().float().contiguous(), nms_thresh
    if given.dtype == torch.float64:  # It compares a float32 IoU in float64.
        ranks = ranks.unique(return_inverse=True)[1] if not ranks.isnan().any() else None
        threshold = float32_at_most(nms_thresh)
    low, high = corners.chunk(2, 1)
    sizes = (high - low).prod(1)
    # Stock raises for the others.
    if ranks is None or not ((high >= low).all() and (sizes < 1e37).all()):
        return NotImplemented
    if not _small_boxes_agree(corners[sizes < _LARGE], threshold, theirs.box_iou):
        return NotImplemented
    suppress = ops.padded_nms if corners.shape[1] == 4 else ops.padded_nms_volumetric
    limit = min(max_proposals, len(corners)) if max_proposals >= 1 else None
    indices, count = suppress(corners, ranks.detach(), threshold, max_output_size=limit)
    return theirs.convert_to_dst_type(indices[:count], boxes, dtype=torch.int64)[0]


def _samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
    for rank, limit in ((2, -1), (3, 9)):
        yield (2 + 3 * rand(20, 2, rank)).cumsum(1).flatten(1), rand(20), 0.2, limit


def _adapt(site: Site) -> None:
    is_unpatched = site.unpatched("box_iou", "box_area")
    site.swap("non_max_suppression", _nms, _samples, is_unpatched)


ADAPTER = Adapter("monai", "1.6", {_MODULE: _adapt})
