"""SSD and SSDlite."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from torch_bridge import ops
from torch_bridge._detectors.boxes import decoded, encoded, take
from torch_bridge._detectors.canvas import Canvas
from torch_bridge._detectors.truth import GroundTruth, matches, mean_of, qualities

if TYPE_CHECKING:
    from torchvision.models.detection._utils import Matcher
    from torchvision.models.detection.ssd import SSD

SKIPPED = {"proposal_matcher": ("SSDMatcher", "__call__")}


class _ImageList(NamedTuple):
    tensors: Tensor
    image_sizes: list[Any]


def _predict(detector: "SSD", canvas: Canvas) -> tuple[Tensor, Tensor, Tensor]:
    maps = [*canvas.maps_from(detector.backbone).values()]
    outputs = detector.head(maps)
    (anchors,) = detector.anchor_generator(_ImageList(canvas.pixels, [canvas.resized]), maps)
    return outputs["cls_logits"], outputs["bbox_regression"], anchors


def detect(detector: "SSD", canvas: Canvas, limit: int) -> dict[str, Tensor]:
    logits, codes, anchors = _predict(detector, canvas)
    boxes = canvas.clipped(decoded(detector.box_coder, codes, anchors))
    # Each class offers its best boxes. Class 0 is the background.
    count = torch.sym_min(detector.topk_candidates, logits.shape[1])
    scores, chosen = logits.softmax(2)[:, :, 1:].topk(count, 1)
    boxes, scores, labels, _, count = ops.multiclass_nms(
        take(boxes, chosen.flatten(1)).unflatten(1, chosen.shape[1:]),
        scores,
        detector.nms_thresh,
        score_threshold=detector.score_thresh,
        max_output_size=limit,
    )
    return {"boxes": boxes, "scores": scores, "labels": labels + 1, "count": count}


def _matches(matcher: "Matcher", truth: GroundTruth, anchors: Tensor) -> Tensor:
    """Each target also claims its best anchor. Of two claims, the later wins."""
    quality = qualities(truth, anchors)
    rows, columns = (torch.arange(n, device=anchors.device) for n in quality.shape[1:])
    claims = (quality.argmax(2, keepdim=True) == columns) & truth.valid[..., None]
    claimant = torch.where(claims, rows[:, None], -1).amax(1)
    return torch.where(claimant >= 0, claimant, matches(matcher, quality))


def losses(detector: "SSD", canvas: Canvas, truth: GroundTruth) -> dict[str, Tensor]:
    logits, codes, anchors = _predict(detector, canvas)
    match = _matches(detector.proposal_matcher, truth, anchors)
    is_matched, rows = match >= 0, match.clamp(min=0)
    wanted = encoded(detector.box_coder, take(truth.boxes, rows), anchors, is_matched)
    labels = torch.where(is_matched, take(truth.labels_below(logits.shape[2]), rows), 0)
    errors = functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
    errors, is_object = errors.view(labels.shape), labels > 0
    # The background's worst anchors count too. If they run out, stock counts objects again.
    ranks = torch.where(is_object, -math.inf, errors.detach()).argsort(1, True).argsort(1)
    is_hard = ranks < detector.neg_to_pos_ratio * is_object.sum(1, keepdim=True)
    counted = errors * is_object + errors * is_hard
    return {
        "bbox_regression": mean_of(
            functional.smooth_l1_loss(codes, wanted, reduction="none").sum(2), is_matched
        ),
        "classification": counted.sum() / is_matched.sum().clamp(min=1),
    }
