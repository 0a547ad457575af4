"""FCOS."""

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional

from torch_bridge._detectors.boxes import areas, centres, overlap_losses, sides, take
from torch_bridge._detectors.canvas import Canvas
from torch_bridge._detectors.dense import best_detections, predict
from torch_bridge._detectors.truth import GroundTruth, focal_losses, mean_of

if TYPE_CHECKING:
    from torchvision.models.detection.fcos import FCOS

SKIPPED = {"anchor_generator": ("AnchorGenerator", "forward"), "head": ("FCOSHead", "compute_loss")}


def detect(detector: "FCOS", canvas: Canvas, limit: int) -> dict[str, Tensor]:
    outputs, levels = predict(detector, canvas)
    scores = (outputs["cls_logits"].sigmoid() * outputs["bbox_ctrness"].sigmoid()).sqrt()
    codes, decode = outputs["bbox_regression"], detector.box_coder.decode
    return best_detections(detector, canvas, limit, scores, codes, levels, decode)


def _matches(radius: float, levels: list[Tensor], truth: GroundTruth) -> tuple[Tensor, Tensor]:
    """Each point takes the smallest box whose middle is near, and whose size suits its level."""
    parts, boxes = [], truth.boxes[:, :, None]
    for number, anchors in enumerate(levels):
        points, stride = centres(anchors), sides(anchors)[:, 0]
        margins = torch.cat([points - boxes[..., :2], boxes[..., 2:] - points], -1)
        least = 0 if number == 0 else 4 * stride
        most = math.inf if number == len(levels) - 1 else 8 * stride
        is_near = (points - centres(boxes)).abs().amax(-1) < radius * stride
        reach = margins.amax(-1)
        parts.append(is_near & (margins.amin(-1) > 0) & (reach > least) & (reach < most))
    # Stock's difference rounds similar areas into a tie, which the first of them wins.
    best, rows = torch.where(
        torch.cat(parts, 2) & truth.valid[..., None], 1e8 - areas(boxes), 0
    ).max(1)
    return best > 0, rows


def losses(detector: "FCOS", canvas: Canvas, truth: GroundTruth) -> dict[str, Tensor]:
    outputs, levels = predict(detector, canvas)
    logits, anchors, coder = outputs["cls_logits"], torch.cat(levels), detector.head.box_coder
    is_object, rows = _matches(detector.center_sampling_radius, levels, truth)
    labels, wanted = take(truth.labels_below(logits.shape[2]), rows), take(truth.boxes, rows)
    found = coder.decode(outputs["bbox_regression"], anchors)
    margins = torch.where(is_object[..., None], coder.encode(anchors, wanted), 1)
    before, after = margins[..., :2], margins[..., 2:]
    across, down = (before.minimum(after) / before.maximum(after)).unbind(2)
    off_centre = functional.binary_cross_entropy_with_logits(
        outputs["bbox_ctrness"][..., 0], (across * down).sqrt(), reduction="none"
    )
    objects = is_object.sum().clamp(min=1)
    return {
        "classification": focal_losses(logits, labels, is_object).sum() / objects,
        "bbox_regression": overlap_losses("giou", found, wanted, is_object).sum() / objects,
        "bbox_ctrness": mean_of(off_centre, is_object),
    }
