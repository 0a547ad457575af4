"""Ultralytics' deformable attention and NMS."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_bridge import ops
from torch_bridge._accelerate.attention import attend, sample
from torch_bridge._accelerate.patches import Adapter
from torch_bridge._accelerate.site import Site, has_kernels_for


def _attend(
    value: Tensor, value_spatial_shapes: Any, sampling_locations: Tensor, attention_weights: Tensor
) -> Any:
    """Its levels and their points share one axis."""
    points = (
        x.unflatten(3, (len(value_spatial_shapes), -1))
        for x in (sampling_locations, attention_weights)
    )
    return attend(value, value_spatial_shapes, *points)


def _adapt_attention(site: Site) -> None:
    def samples(rand: Callable[..., Tensor]) -> Any:
        value, shapes, *points = sample(rand)
        return [(value, shapes, *(x.flatten(3, 4) for x in points))]

    site.swap("multi_scale_deformable_attn_pytorch", _attend, samples)


def _wanted(scores: Tensor, classes: Any, multi_label: bool) -> Tensor:
    """With one label a box, a box whose best class is not wanted is dropped."""
    labels = torch.arange(scores.shape[2], device=scores.device)
    is_wanted = torch.isin(labels, torch.as_tensor(classes, device=scores.device))
    return is_wanted.expand_as(scores) if multi_label else is_wanted[scores.max(2).indices]


def _detections(
    prediction: Any,
    conf_thres: float,
    iou_thres: float,
    classes: Any,
    agnostic: bool,
    multi_label: bool,
    max_det: int,
    nc: int,
    max_time_img: float,
    max_nms: int,
    max_wh: int,
    rotated: bool,
    end2end: bool,
    return_idxs: bool,
) -> Any:
    """From `[B, 4 + nc + extra, N]`, rows of (corners, score, class, extra) for each image.

    There is no time limit, so no image is dropped.
    """
    table = prediction[0] if isinstance(prediction, (list, tuple)) else prediction
    is_in_range = 0 <= conf_thres <= 1 and 0 <= iou_thres <= 1
    if rotated or end2end or not (is_in_range and has_kernels_for(table)) or table.shape[-1] == 6:
        return NotImplemented
    end = 4 + nc if nc else table.shape[1]
    centres, reach = table[:, :2], table[:, 2:4] / 2
    scores, extra = table[:, 4:end].mT, table[:, end:].mT
    found = ops.multiclass_nms(
        torch.cat([centres - reach, centres + reach], 1).mT,
        scores,
        iou_thres,
        score_threshold=torch.tensor(conf_thres, dtype=table.dtype, device="cpu").item(),
        max_output_size=min(max_det, max_nms),
        max_candidates=max_nms,
        multi_label=bool(multi_label),
        class_agnostic=bool(agnostic or not max_wh),
        valid=None if classes is None else _wanted(scores, classes, multi_label),
    )
    extra = extra.take_along_dim(found.indices.clamp(min=0)[..., None], 1)
    rows = torch.cat(
        [found.boxes, found.scores[..., None], found.labels[..., None].float(), extra], 2
    )
    counts = found.count.tolist()
    # Callers scale each image's boxes in place.
    images = [image[:count].clone() for image, count in zip(rows, counts, strict=True)]
    if not return_idxs:
        return images
    none = torch.zeros(0, 1, device=table.device)
    return images, [kept[:n] if n else none for kept, n in zip(found.indices, counts, strict=True)]


def _detection_samples(rand: Callable[..., Tensor]) -> Any:
    table = rand(2, 8, 20)
    table[1, 4:7] = 0
    rest = 3, 9, 100, 7680, False, False, True
    return [
        (table,),
        (table, 0.5, 0.2, [0, 2], False, True, 9, *rest),
        (table, 0.5, 0.2, [0, 2], True, False, 9, *rest),
    ]


def _nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Any:
    return ops.nms(boxes, scores, iou_threshold) if has_kernels_for(boxes) else NotImplemented


def _adapt_nms(site: Site) -> None:
    site.swap("non_max_suppression", _detections, _detection_samples)
    site.swap(
        "TorchNMS.nms", _nms, lambda rand: [(rand(20, 2, 2).cumsum(1).flatten(1), rand(20), 0.2)]
    )


ADAPTER = Adapter(
    "ultralytics",
    "8.4.190",
    {"ultralytics.nn.modules.utils": _adapt_attention, "ultralytics.utils.nms": _adapt_nms},
)
