"""Mask R-CNN's masks."""

import torch
from torch import Tensor
from torch.nn import functional

from torch_bridge import ops
from torch_bridge._detectors.canvas import Canvas, is_inside
from torch_bridge._detectors.regions import Regions
from torch_bridge._detectors.truth import GroundTruth, mean_of


def _logits(regions: Regions, boxes: Tensor, labels: Tensor) -> Tensor:
    """`[N K, 1, M, M]`, each for its box's own class."""
    logits = regions.predict("mask", boxes, labels > 0)
    return logits.gather(1, labels.reshape(-1, 1, 1, 1).expand(-1, 1, *logits.shape[2:]))


def detect(regions: Regions, boxes: Tensor, labels: Tensor) -> Tensor:
    masks = _logits(regions, boxes, labels).sigmoid().unflatten(0, labels.shape)
    return torch.where((labels > 0)[..., None, None, None], masks, 0)


def pasted(masks: Tensor, boxes: Tensor, canvas: Canvas) -> Tensor:
    images = ops.paste_masks(masks, boxes, canvas.given)
    if canvas.fits is None:
        return images
    return torch.where(is_inside(canvas.sizes, canvas.given)[:, None, None], images, 0)


def _sources(canvas: Canvas, axis: int) -> Tensor:
    """`[N, L]`: for each row (axis 0) or column of the canvas, the one that it shows of a mask.

    Past an image's end the last is repeated, as `roi_align` would read that image on its own.
    """
    places = torch.arange(canvas.resized[axis], device=canvas.sizes.device)
    if canvas.chosen is None:
        return places.minimum((canvas.sizes[:, axis, None].long() - 1).clamp(min=0))
    line = torch.arange(canvas.given[axis], dtype=torch.float32, device=places.device)
    lines = (
        functional.interpolate(line[None, None], size[axis])[0, 0][places.clamp(max=size[axis] - 1)]
        for size in canvas.choices
    )
    return torch.stack([*lines]).long()[canvas.chosen]


def _on_canvas(masks: Tensor, canvas: Canvas) -> Tensor:
    if canvas.fits is None and canvas.chosen is None:
        return functional.interpolate(masks.byte().float(), canvas.resized)
    rows = _sources(canvas, 0)[:, None, :, None]
    masks = masks.gather(2, rows.expand(-1, masks.shape[1], -1, masks.shape[3]))
    masks = masks.gather(3, _sources(canvas, 1)[:, None, None].expand(*masks.shape[:3], -1))
    return masks.byte().float()


def loss(
    regions: Regions, truth: GroundTruth, boxes: Tensor, rows: Tensor, labels: Tensor
) -> Tensor:
    """`rows` numbers each box's target. Label 0 marks padding."""
    logits = _logits(regions, boxes, labels)
    masks = _on_canvas(truth.field("masks", *regions.canvas.given), regions.canvas)
    first = torch.arange(masks.shape[0], device=masks.device)[:, None] * masks.shape[1]
    boxes = boxes.to(torch.promote_types(boxes.dtype, torch.float32))
    rois = torch.cat(
        [torch.where(labels > 0, first + rows, -1)[..., None].to(boxes.dtype), boxes], 2
    )
    wanted = ops.roi_align(
        masks.flatten(0, 1)[:, None].to(boxes.dtype), rois.flatten(0, 1), logits.shape[2:]
    )
    errors = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    return mean_of(errors.mean((1, 2, 3)), labels.flatten() > 0)
