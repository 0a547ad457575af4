"""Mask R-CNN's masks."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from torch_bridge import ops
from torch_bridge._detectors.boxes import centres, sides
from torch_bridge._detectors.canvas import Canvas, is_inside
from torch_bridge._detectors.regions import Regions
from torch_bridge._detectors.truth import Truth, mean_of


def _logits(regions: Regions, boxes: Tensor, labels: Tensor) -> Tensor:
    """`[N K, 1, M, M]`, each for its box's own class."""
    logits = regions.predict("mask", boxes, labels > 0)
    return logits.gather(1, labels.reshape(-1, 1, 1, 1).expand(-1, 1, *logits.shape[2:]))


def detect(regions: Regions, boxes: Tensor, labels: Tensor) -> Tensor:
    masks = _logits(regions, boxes, labels).sigmoid().unflatten(0, labels.shape)
    return torch.where((labels > 0)[..., None, None, None], masks, 0)


def _resampling(low: Tensor, high: Tensor, side: int, pixels: int) -> Tensor:
    """`[..., pixels, side]` weights that stretch a mask over whole pixels `low` to `high`."""
    low, high = low.trunc()[..., None], high.trunc()[..., None]
    pixel = torch.arange(pixels, dtype=low.dtype, device=low.device)
    length = (high - low + 1).clamp(min=1)
    at = (torch.full_like(length, side) / length * (pixel - low + 0.5) - 0.5).clamp(0, side - 1)
    distance = (at[..., None] - torch.arange(side, dtype=low.dtype, device=low.device)).abs()
    return torch.where(((pixel >= low) & (pixel <= high))[..., None], (1 - distance).relu(), 0)


def _pasted_with_gradient(masks: Tensor, boxes: Tensor, size: Any) -> Tensor:
    """`paste_masks` as two matrix products, since that operator passes no gradient."""
    side, boxes = masks.shape[-1] + 2, boxes.detach()[:, :, None]
    half = sides(boxes) / 2 * (side / (side - 2))
    low, high = centres(boxes) - half, centres(boxes) + half
    across, down = (_resampling(low[..., i], high[..., i], side, size[1 - i]) for i in (0, 1))
    return down.to(masks.dtype) @ functional.pad(masks, [1] * 4) @ across.to(masks.dtype).mT


def pasted(masks: Tensor, boxes: Tensor, canvas: Canvas) -> Tensor:
    paste = _pasted_with_gradient if masks.requires_grad else ops.paste_masks
    images = paste(masks, boxes, canvas.given)
    if canvas.fits is None:
        return images
    return torch.where(is_inside(canvas.sizes, canvas.given)[:, None, None], images, 0)


def _on_canvas(masks: Tensor, canvas: Canvas) -> Tensor:
    if canvas.fits is None:
        return functional.interpolate(masks.byte().float(), canvas.resized)
    # Each image's last row and column are repeated, as `roi_align` would read them on their own.
    for axis in (2, 3):
        last = (canvas.sizes[:, axis - 2, None].long() - 1).clamp(min=0)
        kept = torch.arange(masks.shape[axis], device=masks.device).minimum(last)[:, None]
        masks = masks.gather(axis, kept.unsqueeze(5 - axis).expand_as(masks))
    return masks.byte().float()


def loss(regions: Regions, truth: Truth, boxes: Tensor, rows: Tensor, labels: Tensor) -> Tensor:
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
