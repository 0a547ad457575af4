"""RetinaNet."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional

from torch_bridge._detectors.boxes import decoded, encoded, overlap_losses, take
from torch_bridge._detectors.canvas import Canvas
from torch_bridge._detectors.dense import best_detections, predict
from torch_bridge._detectors.truth import IGNORED, GroundTruth, focal_losses, matches, qualities

if TYPE_CHECKING:
    from torchvision.models.detection.retinanet import RetinaNet, RetinaNetRegressionHead

SKIPPED = {
    "anchor_generator": ("AnchorGenerator", "forward"),
    "proposal_matcher": ("Matcher", "__call__"),
    "head": ("RetinaNetHead", "compute_loss"),
    "head.classification_head": ("RetinaNetClassificationHead", "compute_loss"),
    "head.regression_head": ("RetinaNetRegressionHead", "compute_loss"),
}
_CODE_LOSSES: dict[str, Callable[..., Tensor]] = {
    "l1": functional.l1_loss,
    "smooth_l1": functional.smooth_l1_loss,
}


def detect(detector: "RetinaNet", canvas: Canvas, limit: int) -> dict[str, Tensor]:
    outputs, levels = predict(detector, canvas)
    scores, codes = outputs["cls_logits"].sigmoid(), outputs["bbox_regression"]

    def decode(codes: Tensor, anchors: Tensor) -> Tensor:
        return decoded(detector.box_coder, codes, anchors)

    return best_detections(detector, canvas, limit, scores, codes, levels, decode)


def _box_losses(
    head: "RetinaNetRegressionHead", codes: Tensor, anchors: Tensor, wanted: Tensor, used: Tensor
) -> Tensor:
    if (kind := head._loss_type) in ("giou", "diou", "ciou"):
        return overlap_losses(kind, decoded(head.box_coder, codes, anchors), wanted, used)
    wanted = encoded(head.box_coder, wanted, anchors, used)
    return torch.where(used, _CODE_LOSSES[kind](codes, wanted, reduction="none").sum(2), 0)


def losses(detector: "RetinaNet", canvas: Canvas, truth: GroundTruth) -> dict[str, Tensor]:
    outputs, levels = predict(detector, canvas)
    logits, codes, anchors = outputs["cls_logits"], outputs["bbox_regression"], torch.cat(levels)
    match = matches(detector.proposal_matcher, qualities(truth, anchors))
    is_object, rows = match >= 0, match.clamp(min=0)
    labels, wanted = take(truth.labels_below(logits.shape[2]), rows), take(truth.boxes, rows)
    each = {
        "classification": torch.where(match == IGNORED, 0, focal_losses(logits, labels, is_object)),
        "bbox_regression": _box_losses(
            detector.head.regression_head, codes, anchors, wanted, is_object
        ),
    }
    objects = is_object.sum(1).clamp(min=1)
    return {name: (loss.sum(1) / objects).mean() for name, loss in each.items()}
