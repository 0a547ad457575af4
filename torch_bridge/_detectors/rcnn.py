"""Faster, Mask and Keypoint R-CNN."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional

from torch_bridge import ops
from torch_bridge._detectors import keypoints, masks, proposals
from torch_bridge._detectors.boxes import decoded, encoded, is_large, take
from torch_bridge._detectors.canvas import Canvas
from torch_bridge._detectors.regions import Regions
from torch_bridge._detectors.truth import (
    IGNORED,
    GroundTruth,
    matches,
    mean_of,
    most_positives,
    qualities,
    sample,
)

if TYPE_CHECKING:
    from torchvision.models.detection.generalized_rcnn import GeneralizedRCNN

SKIPPED = {
    "rpn": ("RegionProposalNetwork", "forward"),
    "rpn.anchor_generator": ("AnchorGenerator", "forward"),
    "roi_heads": ("RoIHeads", "forward"),
}
for _stage in ("rpn", "roi_heads"):
    SKIPPED[f"{_stage}.box_coder"] = "BoxCoder", "encode decode"
    SKIPPED[f"{_stage}.proposal_matcher"] = "Matcher", "__call__"
    SKIPPED[f"{_stage}.fg_bg_sampler"] = "BalancedPositiveNegativeSampler", "__call__"
for _task in ("box", "mask", "keypoint"):
    SKIPPED[f"roi_heads.{_task}_roi_pool"] = "MultiScaleRoIAlign", "forward"
# torchvision drops detections with a shorter side.
_LEAST_SIDE = 1e-2


def _box_head(regions: Regions, boxes: Tensor, is_used: Tensor) -> list[Tensor]:
    """`[N, K, C]` logits and `[N, K, 4 C]` codes."""
    return [rows.unflatten(0, is_used.shape) for rows in regions.predict("box", boxes, is_used)]


def detect(detector: "GeneralizedRCNN", canvas: Canvas, limit: int) -> dict[str, Tensor]:
    heads, features = detector.roi_heads, canvas.maps_from(detector.backbone)
    levels = proposals.predict(detector.rpn, features, canvas)
    regions = Regions(heads, features, canvas)
    offered, is_offered = proposals.propose(detector.rpn, levels, canvas, "testing")
    logits, codes = _box_head(regions, offered, is_offered)
    # Class 0 is the background.
    boxes = canvas.clipped(decoded(heads.box_coder, codes, offered).unflatten(2, (-1, 4))[:, :, 1:])
    boxes, scores, labels, _, count = ops.multiclass_nms(
        boxes,
        logits.softmax(-1)[:, :, 1:],
        heads.nms_thresh,
        score_threshold=heads.score_thresh,
        max_output_size=limit,
        valid=is_offered[..., None] & is_large(boxes, _LEAST_SIDE),
    )
    found = {"boxes": boxes, "scores": scores, "labels": labels + 1, "count": count}
    if heads.has_mask():
        found["masks"] = masks.detect(regions, boxes, labels + 1)
    if heads.has_keypoint():
        found |= keypoints.detect(regions, boxes, labels >= 0)
    return found


def losses(detector: "GeneralizedRCNN", canvas: Canvas, truth: GroundTruth) -> dict[str, Tensor]:
    heads, features = detector.roi_heads, canvas.maps_from(detector.backbone)
    levels = proposals.predict(detector.rpn, features, canvas)
    regions = Regions(heads, features, canvas)
    first_stage = proposals.losses(detector.rpn, levels, truth)
    boxes, is_box = proposals.propose(detector.rpn, levels, canvas, "training")
    # The targets are proposals too.
    boxes = torch.cat([boxes, truth.boxes.to(boxes.dtype)], 1)
    match = matches(heads.proposal_matcher, qualities(truth, boxes))
    is_box, rows = torch.cat([is_box, truth.valid], 1) & (match != IGNORED), match.clamp(min=0)
    is_object = is_box & (match >= 0) & (take(truth.labels, rows) > 0)
    chosen, is_used = sample(heads.fg_bg_sampler, is_object, is_box & ~is_object)
    boxes, rows, is_object = (take(x, chosen) for x in (boxes, rows, is_object))
    is_object = is_object & is_used
    logits, codes = _box_head(regions, boxes, is_used)
    labels = torch.where(is_object, take(truth.labels_below(logits.shape[2]), rows), 0)
    errors = functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
    own = codes.gather(2, 4 * labels[..., None] + torch.arange(4, device=labels.device))
    wanted = encoded(heads.box_coder, take(truth.boxes, rows).to(boxes.dtype), boxes, is_object)
    found = {
        "loss_classifier": mean_of(errors, is_used.flatten()),
        "loss_box_reg": proposals.box_loss(own, wanted, is_object, is_used),
    }
    # The objects come first in a sample.
    room = max(most_positives(heads.fg_bg_sampler), 1)
    boxes, rows, labels, is_object = (x[:, :room] for x in (boxes, rows, labels, is_object))
    if heads.has_mask():
        found["loss_mask"] = masks.loss(regions, truth, boxes, rows, labels)
    if heads.has_keypoint():
        found["loss_keypoint"] = keypoints.loss(regions, truth, boxes, rows, is_object)
    return found | first_stage
