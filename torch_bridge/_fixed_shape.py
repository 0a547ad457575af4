"""A torchvision Faster or Mask R-CNN with results of fixed shape."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from torch_bridge import ops

# torchvision drops detections with a shorter side.
_LEAST_SIDE = 1e-2


def _clipped(boxes: Tensor, size: Any) -> Tensor:
    x1, y1, x2, y2 = boxes.unbind(-1)
    height, width = size
    return torch.stack(
        [x1.clamp(0, width), y1.clamp(0, height), x2.clamp(0, width), y2.clamp(0, height)], -1
    )


def _is_large(boxes: Tensor, side: float) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0] >= side) & (boxes[..., 3] - boxes[..., 1] >= side)


def _decoded(coder: Any, codes: Tensor, boxes: Tensor) -> Tensor:
    """`[N, K, 4 * classes]` codes for `[N, K, 4]` boxes give `[N, K, classes, 4]`."""
    decoded = coder.decode_single(codes.flatten(0, 1), boxes.flatten(0, 1))
    return decoded.reshape(*codes.shape[:2], codes.shape[2] // 4, 4)


def _resampling(low: Tensor, high: Tensor, side: int, pixels: int) -> Tensor:
    """`[..., pixels, side]` weights that stretch a mask over whole pixels `low` to `high`."""
    low, high = low.trunc()[..., None], high.trunc()[..., None]
    pixel = torch.arange(pixels, dtype=low.dtype, device=low.device)
    length = (high - low + 1).clamp(min=1)
    at = (torch.full_like(length, side) / length * (pixel - low + 0.5) - 0.5).clamp(0, side - 1)
    distance = (at[..., None] - torch.arange(side, dtype=low.dtype, device=low.device)).abs()
    return torch.where(((pixel >= low) & (pixel <= high))[..., None], (1 - distance).relu(), 0)


def _pasted(masks: Tensor, boxes: Tensor, size: Any) -> Tensor:
    """As torchvision pastes them: with a border of zeros, in boxes enlarged to match."""
    side = masks.shape[-1] + 2
    centre = (boxes[..., 2:] + boxes[..., :2]) * 0.5
    half = (boxes[..., 2:] - boxes[..., :2]) * 0.5 * (side / (side - 2))
    low, high = (centre - half).detach(), (centre + half).detach()
    across, down = (_resampling(low[..., i], high[..., i], side, size[1 - i]) for i in (0, 1))
    return down.to(masks.dtype) @ functional.pad(masks, [1] * 4) @ across.to(masks.dtype).mT


class FixedShapeDetector(nn.Module):
    """See `fixed_shape`."""

    def __init__(self, detector: Any, max_detections: int, paste_masks: bool) -> None:
        super().__init__()
        self.detector, self.max_detections, self.paste_masks = detector, max_detections, paste_masks
        self.eval()

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        if self.training:
            raise RuntimeError("fixed_shape: the module only detects. Train the detector itself")
        if not isinstance(images, Tensor) or images.dim() != 4 or not images.is_floating_point():
            raise ValueError("fixed_shape: images must be one floating tensor [N, C, H, W]")
        padded, size = self._prepared(images)
        features = self.detector.backbone(padded)
        features = {"0": features} if isinstance(features, Tensor) else features
        proposals, is_proposal = self._proposals(list(features.values()), padded, size)
        found = self._detections(features, proposals, is_proposal, size)
        boxes, (height, width) = found["boxes"], images.shape[2:]
        across, down = width / size[1], height / size[0]
        ratios = zip(boxes.unbind(-1), (across, down, across, down), strict=True)
        found["boxes"] = torch.stack([column * ratio for column, ratio in ratios], -1)
        if self.detector.roi_heads.has_mask():
            masks = self._masks(features, boxes, found["labels"], size)
            masks = _pasted(masks, found["boxes"], (height, width)) if self.paste_masks else masks
            found["masks"] = masks[:, :, None]
        return found

    def _prepared(self, images: Tensor) -> tuple[Tensor, Any]:
        """Normalised, resized and padded, with their size before the padding."""
        transform, sides = self.detector.transform, images.shape[2:]
        scale = min(transform.min_size[-1] / min(sides), transform.max_size / max(sides))
        size = [int(side * scale) for side in sides]
        if transform.fixed_size is not None:
            size = list(transform.fixed_size[::-1])
        resized = functional.interpolate(transform.normalize(images), size, mode="bilinear")
        below, right = (-side % transform.size_divisible for side in size)
        return functional.pad(resized, (0, right, 0, below)), size

    def _anchors(self, level: int, features: Tensor, padded: Tensor) -> Tensor:
        y, x = (
            torch.arange(cells, device=features.device) * (side // cells)
            for cells, side in zip(features.shape[2:], padded.shape[2:], strict=True)
        )
        y, x = torch.meshgrid(y, x, indexing="ij")
        shapes = self.detector.rpn.anchor_generator.cell_anchors[level].to(features)
        return (torch.stack([x, y, x, y], -1)[:, :, None] + shapes).flatten(0, 2)

    def _proposals(self, maps: list[Tensor], padded: Tensor, size: Any) -> tuple[Tensor, Tensor]:
        rpn, parts = self.detector.rpn, []
        for level, (logits, codes) in enumerate(zip(*rpn.head(maps), strict=True)):
            logits = logits.detach().permute(0, 2, 3, 1).flatten(1)
            codes = codes.detach().permute(0, 2, 3, 1).reshape(*logits.shape, 4)
            best, chosen = logits.topk(min(rpn.pre_nms_top_n(), logits.shape[1]), 1)
            codes = codes.gather(1, chosen[..., None].expand(-1, -1, 4))
            boxes = _decoded(
                rpn.box_coder, codes, self._anchors(level, maps[level], padded)[chosen]
            )
            parts.append(
                (_clipped(boxes[:, :, 0], size), best.sigmoid(), torch.full_like(chosen, level))
            )
        boxes, scores, levels = (torch.cat(column, 1) for column in zip(*parts, strict=True))
        kept = ops.padded_nms(
            boxes,
            scores,
            rpn.nms_thresh,
            idxs=levels,
            max_output_size=min(rpn.post_nms_top_n(), scores.shape[1]),
            valid=_is_large(boxes, rpn.min_size) & (scores >= rpn.score_thresh),
        )
        return kept.take(boxes), kept.mask

    @staticmethod
    def _pooled(pool: Any, features: Any, boxes: Tensor, valid: Tensor, size: Any) -> Tensor:
        maps = [level for name, level in features.items() if name in pool.featmap_names]
        scales = [2.0 ** round(math.log2(int(level.shape[2]) / int(size[0]))) for level in maps]
        settings = pool.sampling_ratio, False, pool.canonical_scale, pool.canonical_level
        pooled = ops.multiscale_roi_align(
            maps, boxes, pool.output_size, scales, *settings, valid=valid
        )
        return pooled.flatten(0, 1)

    def _detections(self, features: Any, proposals: Tensor, valid: Tensor, size: Any) -> Any:
        heads = self.detector.roi_heads
        pooled = self._pooled(heads.box_roi_pool, features, proposals, valid, size)
        logits, codes = (
            t.unflatten(0, valid.shape) for t in heads.box_predictor(heads.box_head(pooled))
        )
        # Class 0 is the background.
        boxes = _clipped(_decoded(heads.box_coder, codes, proposals)[:, :, 1:], size)
        scores = logits.softmax(-1)[:, :, 1:]
        labels = torch.arange(1, logits.shape[2], device=logits.device).expand_as(scores).flatten(1)
        valid = (valid[..., None] & _is_large(boxes, _LEAST_SIDE)).flatten(1)
        boxes, scores = boxes.flatten(1, 2), scores.flatten(1)
        kept = ops.padded_nms(
            boxes,
            scores,
            heads.nms_thresh,
            idxs=labels,
            max_output_size=self.max_detections,
            score_threshold=heads.score_thresh,
            valid=valid,
        )
        found = {"boxes": boxes, "scores": scores, "labels": labels}
        return {name: kept.take(array) for name, array in found.items()} | {"count": kept.count}

    def _masks(self, features: Any, boxes: Tensor, labels: Tensor, size: Any) -> Tensor:
        heads = self.detector.roi_heads
        pooled = self._pooled(heads.mask_roi_pool, features, boxes, labels > 0, size)
        logits = heads.mask_predictor(heads.mask_head(pooled))
        own = logits.gather(1, labels.reshape(-1, 1, 1, 1).expand(-1, 1, *logits.shape[2:]))
        masks = own[:, 0].sigmoid().unflatten(0, labels.shape)
        return torch.where((labels > 0)[..., None, None], masks, 0)


def fixed_shape(
    detector: nn.Module, *, max_detections: int | None = None, paste_masks: bool = True
) -> FixedShapeDetector:
    """Wraps a torchvision Faster or Mask R-CNN. It shares its weights, and puts it in eval mode.

    The module takes images `[N, C, H, W]`. It gives a dict of `boxes` `[N, D, 4]`, `scores` and
    `labels` `[N, D]`, `count` `[N]`, and perhaps `masks` `[N, D, 1, H, W]`, all padded with zeros.

    Args:
        detector: The stock model.
        max_detections: `D`. The detector's `detections_per_img` by default.
        paste_masks: Otherwise each mask stays in its box's frame, as `[N, D, 1, 28, 28]`.
    """
    heads: Any = getattr(detector, "roi_heads", None)
    if not all(hasattr(detector, part) for part in ("transform", "backbone", "rpn", "roi_heads")):
        raise TypeError(f"fixed_shape takes a Faster or Mask R-CNN, got {type(detector).__name__}")
    if heads.has_keypoint():
        raise TypeError("fixed_shape takes a Faster or Mask R-CNN, got one with a keypoint head")
    limit = heads.detections_per_img if max_detections is None else max_detections
    return FixedShapeDetector(detector, limit, paste_masks)
