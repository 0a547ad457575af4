"""The region proposal network of an R-CNN."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional

from torch_bridge import ops
from torch_bridge._detectors.boxes import anchors_by_level, decoded, encoded, is_large, take
from torch_bridge._detectors.canvas import Canvas
from torch_bridge._detectors.truth import (
    BACKGROUND,
    GroundTruth,
    matches,
    mean_of,
    qualities,
    sample,
)

if TYPE_CHECKING:
    from torchvision.models.detection.rpn import RegionProposalNetwork

# `[N, K]` logits, `[N, K, 4]` codes and `[K, 4]` anchors.
Level = tuple[Tensor, Tensor, Tensor]


def predict(
    rpn: "RegionProposalNetwork", features: dict[str, Tensor], canvas: Canvas
) -> list[Level]:
    maps = [*features.values()]
    anchors = anchors_by_level(rpn.anchor_generator, maps, canvas.pixels)
    return [
        (
            logits.permute(0, 2, 3, 1).flatten(1),
            codes.permute(0, 2, 3, 1).unflatten(3, (-1, 4)).flatten(1, 3),
            own,
        )
        for logits, codes, own in zip(*rpn.head(maps), anchors, strict=True)
    ]


def propose(
    rpn: "RegionProposalNetwork", levels: list[Level], canvas: Canvas, mode: str
) -> tuple[Tensor, Tensor]:
    """`[N, K, 4]` boxes, and flags of those that are no padding."""
    parts = []
    for number, (logits, codes, anchors) in enumerate(levels):
        count = torch.sym_min(rpn._pre_nms_top_n[mode], logits.shape[1])
        best, chosen = logits.detach().topk(count, 1)
        boxes = decoded(rpn.box_coder, take(codes.detach(), chosen), anchors[chosen])
        parts.append((canvas.clipped(boxes), best.sigmoid(), torch.full_like(chosen, number)))
    boxes, scores, numbers = (torch.cat(column, 1) for column in zip(*parts, strict=True))
    limit, offered = rpn._post_nms_top_n[mode], scores.shape[1]
    kept = ops.padded_nms(
        boxes,
        scores,
        rpn.nms_thresh,
        idxs=numbers,
        max_output_size=limit if isinstance(offered, torch.SymInt) else min(limit, offered),
        valid=is_large(boxes, rpn.min_size) & (scores >= rpn.score_thresh),
    )
    return kept.take(boxes), kept.mask


def box_loss(codes: Tensor, wanted: Tensor, is_object: Tensor, is_used: Tensor) -> Tensor:
    errors = functional.smooth_l1_loss(codes, wanted, reduction="none", beta=1 / 9).sum(2)
    return mean_of(torch.where(is_object, errors, 0), is_used)


def losses(
    rpn: "RegionProposalNetwork", levels: list[Level], truth: GroundTruth
) -> dict[str, Tensor]:
    logits, codes, anchors = (
        torch.cat(column, axis)
        for column, axis in zip(zip(*levels, strict=True), (1, 1, 0), strict=True)
    )
    match = matches(rpn.proposal_matcher, qualities(truth, anchors))
    chosen, is_used = sample(rpn.fg_bg_sampler, match >= 0, match == BACKGROUND)
    match, logits, codes = (take(array, chosen) for array in (match, logits, codes))
    is_object = is_used & (match >= 0)
    wanted = encoded(
        rpn.box_coder, take(truth.boxes, match.clamp(min=0)), anchors[chosen], is_object
    )
    errors = functional.binary_cross_entropy_with_logits(
        logits, is_object.to(logits.dtype), reduction="none"
    )
    return {
        "loss_objectness": mean_of(errors, is_used),
        "loss_rpn_box_reg": box_loss(codes, wanted, is_object, is_used),
    }
