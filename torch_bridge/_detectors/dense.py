"""What RetinaNet and FCOS share: a head that scores every class at every anchor."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from torch_bridge import ops
from torch_bridge._detectors.boxes import anchors_by_level, take
from torch_bridge._detectors.canvas import Canvas

if TYPE_CHECKING:
    from torchvision.models.detection.fcos import FCOS
    from torchvision.models.detection.retinanet import RetinaNet


def predict(detector: "RetinaNet | FCOS", canvas: Canvas) -> tuple[dict[str, Tensor], list[Tensor]]:
    """The head's outputs, and each level's anchors."""
    maps = [*canvas.maps_from(detector.backbone).values()]
    return detector.head(maps), anchors_by_level(detector.anchor_generator, maps, canvas.pixels)


def best_detections(
    detector: "RetinaNet | FCOS",
    canvas: Canvas,
    limit: int,
    scores: Tensor,
    codes: Tensor,
    levels: list[Tensor],
    decode: Callable[[Tensor, Tensor], Tensor],
) -> dict[str, Tensor]:
    """Each level offers its best candidates, and NMS chooses among all of those."""
    parts, start, classes = [], 0, scores.shape[2]
    for anchors in levels:
        rows = torch.arange(anchors.shape[0], device=anchors.device) + start
        own = scores.index_select(1, rows).flatten(1)
        best, chosen = own.topk(torch.sym_min(detector.topk_candidates, own.shape[1]), 1)
        boxes = decode(take(codes, start + chosen // classes), anchors[chosen // classes])
        parts.append((canvas.clipped(boxes), best, chosen % classes))
        start = start + anchors.shape[0]
    boxes, best, labels = (torch.cat(column, 1) for column in zip(*parts, strict=True))
    kept = ops.padded_nms(
        boxes,
        best,
        detector.nms_thresh,
        idxs=labels,
        max_output_size=limit,
        score_threshold=detector.score_thresh,
    )
    found = {"boxes": boxes, "scores": best, "labels": labels}
    return {name: kept.take(array) for name, array in found.items()} | {"count": kept.count}
