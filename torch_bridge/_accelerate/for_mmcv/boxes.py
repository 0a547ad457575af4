"""mmcv's kinds of NMS and its rotated IoU."""

import importlib
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from torch_bridge import ops
from torch_bridge._accelerate.suppression import as_sorted, ranks_of
from torch_bridge._core.namespace import TORCH, compute_dtype
from torch_bridge._typing import Kwargs
from xla_ops.extend.builtin import upright_iou

_SOFT_METHODS = {1: "linear", 2: "gaussian"}


def in_degrees(boxes: Tensor, clockwise: bool = True) -> Tensor:
    """The last column, from radians to degrees anticlockwise."""
    boxes = boxes.to(compute_dtype(boxes))
    return torch.cat([boxes[..., :-1], boxes[..., -1:] * math.degrees(-1 if clockwise else 1)], -1)


def _with_offset(boxes: Tensor, offset: int) -> Tensor:
    """With offset 1, a box includes the pixel at its far corner."""
    if not offset:
        return boxes
    return torch.cat([boxes[:, :2], boxes[:, 2:].to(compute_dtype(boxes)) + offset], 1)


def _just_below(threshold: float, boxes: Tensor) -> float:
    """For the functions that drop a box whose IoU equals their float32 threshold."""
    real = np.float64 if boxes.dtype == torch.float64 else np.float32
    return float(np.nextafter(real(np.float32(threshold)), real(-1)) if threshold else -1)


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    return ops.nms(_with_offset(boxes, offset), as_sorted(scores), float(np.float32(iou_threshold)))


def _naive_soft_nms(
    boxes: Tensor, scores: Tensor, threshold: float, least: float
) -> tuple[Tensor, Tensor]:
    """An overlap sets a score to 0. The first box is taken whatever its score."""
    kept = ops.nms(boxes, scores, _just_below(threshold, boxes))
    if least <= 0:
        lowered = torch.zeros_like(scores).index_copy_(0, kept, scores[kept])
        lowered, order = lowered.sort(descending=True, stable=True)
        return order, lowered
    kept = torch.cat([kept[:1], kept[1:][scores[kept[1:]] >= least]])
    return kept, scores[kept]


def softnms(
    boxes: Tensor,
    scores: Tensor,
    dets: Tensor,
    iou_threshold: float,
    sigma: float,
    min_score: float,
    method: int,
    offset: int,
) -> Tensor:
    """Writes the kept boxes and their lowered scores into `dets`."""
    boxes, scores = boxes.detach(), scores.detach()
    arrays = _with_offset(boxes, offset), scores, iou_threshold
    if (
        method in _SOFT_METHODS
    ):  # The operator takes the first box whatever its score, as mmcv does.
        settings = sigma, min_score, _SOFT_METHODS[method], None
        kept, lowered = torch.ops.xla_ops.soft_nms(*arrays, *settings)
    else:
        kept, lowered = _naive_soft_nms(*arrays, min_score)
    dets[: len(kept)] = torch.cat([boxes[kept], lowered[:, None]], 1)
    return kept


def nms_match(dets: Tensor, iou_threshold: float) -> list[list[int]]:
    """For each kept box, itself and then those that it dropped, by falling score."""
    boxes, scores = dets[:, :4].to(compute_dtype(dets)), as_sorted(dets[:, 4])
    kept = ops.nms(boxes, scores, threshold := _just_below(iou_threshold, boxes))
    groups = [[index] for index in kept.tolist()]
    order = scores.argsort(descending=True)
    for dropped in order[~torch.isin(order, kept)].split(256):
        iou = upright_iou(TORCH, boxes[dropped, None].unbind(2), boxes[kept].unbind(1))
        first = torch.where(iou > threshold, 2, iou.nan_to_num()).argmax(1)
        for index, group in zip(dropped.tolist(), first.tolist(), strict=True):
            groups[group].append(index)
    return groups


def nms_rotated(
    dets: Tensor,
    scores: Tensor,
    order: Tensor,
    dets_sorted: Tensor,
    labels: Tensor,
    iou_threshold: float,
    multi_label: bool,
) -> Tensor:
    """mmcv's kernels take no notice of the labels."""
    boxes = in_degrees(dets[:, :5])
    threshold = _just_below(iou_threshold, boxes) if boxes.is_cpu else iou_threshold
    return ops.nms_rotated(boxes, ranks_of(order), threshold)


def batched_nms(
    boxes: Tensor, scores: Tensor, idxs: object, nms_cfg: Kwargs | None, class_agnostic: object
) -> tuple[Tensor, Tensor]:
    """Half types go through float32.

    Stock moves each class's boxes apart, which in a half type rounds them onto one another.
    """
    if nms_cfg is None or {boxes.dtype, scores.dtype}.isdisjoint((torch.float16, torch.bfloat16)):
        return NotImplemented
    widened = (x.to(compute_dtype(boxes, scores)) for x in (boxes, scores))
    stock = importlib.import_module("mmcv.ops.nms").batched_nms
    found, kept = stock(*widened, idxs, nms_cfg, class_agnostic)
    return found.to(torch.promote_types(boxes.dtype, scores.dtype)), kept


def box_iou_rotated(
    boxes1: Tensor, boxes2: Tensor, ious: Tensor, mode_flag: int, aligned: bool
) -> None:
    overlaps: Callable[..., Tensor] = ops.paired_iou_rotated if aligned else ops.box_iou_rotated
    pair = (in_degrees(boxes.detach()[:, :5]) for boxes in (boxes1, boxes2))
    ious.copy_(overlaps(*pair, mode="iof" if mode_flag else "iou").view_as(ious))


def paired_iou(box1: Tensor, box2: Tensor) -> Tensor:
    return ops.paired_iou_rotated(in_degrees(box1), in_degrees(box2)).to(box1.dtype)
