"""What `torch.jit.script` compiles in place of each public function, which it cannot read.

Each calls the same operator. TorchScript has no keyword-only arguments, so here there are none.
"""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    from collections.abc import Sequence as BroadcastingList2
else:
    from torch.jit.annotations import BroadcastingList2  # One number stands for a pair.


def _rois(boxes: Tensor | list[Tensor]) -> Tensor:
    if isinstance(boxes, Tensor):
        if boxes.dim() != 3:
            return boxes
        images = list(boxes.unbind())
    else:
        images = boxes
    rois: list[Tensor] = []
    for image, part in enumerate(images):
        corners = part if part.dtype == torch.float64 else part.float()
        rois.append(torch.constant_pad_nd(corners, [1, 0], image))
    return torch.cat(rois)


def _grouped(boxes: Tensor | list[Tensor], pooled: Tensor) -> Tensor:
    if isinstance(boxes, Tensor):  # noqa: SIM102  (TorchScript refines a type only so)
        if boxes.dim() == 3:
            return pooled.unflatten(0, boxes.shape[:2])
    return pooled


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    return torch.ops.xla_ops.nms(boxes, scores, iou_threshold)


def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    return torch.ops.xla_ops.batched_nms(boxes, scores, idxs, iou_threshold)


def nms_rotated(
    boxes: Tensor, scores: Tensor, iou_threshold: float, idxs: Tensor | None = None
) -> Tensor:
    return torch.ops.xla_ops.nms_rotated(boxes, scores, iou_threshold, idxs)


def soft_nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float = 0.3,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    max_output_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    return torch.ops.xla_ops.soft_nms(
        boxes, scores, iou_threshold, sigma, min_score, method, max_output_size, False
    )


def box_iou_rotated(boxes1: Tensor, boxes2: Tensor, mode: str = "iou") -> Tensor:
    return torch.ops.xla_ops.box_iou_rotated(boxes1, boxes2, mode)


def paired_iou_rotated(boxes1: Tensor, boxes2: Tensor, mode: str = "iou") -> Tensor:
    first, second = torch.broadcast_tensors(boxes1, boxes2)
    return torch.ops.xla_ops.paired_iou_rotated(first, second, mode)


def roi_align(
    input: Tensor,
    boxes: Tensor | list[Tensor],
    output_size: BroadcastingList2[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    pooled = torch.ops.xla_ops.roi_align(
        input, _rois(boxes), spatial_scale, output_size[0], output_size[-1], sampling_ratio, aligned
    )
    return _grouped(boxes, pooled)


def roi_align_rotated(
    input: Tensor,
    boxes: Tensor | list[Tensor],
    output_size: BroadcastingList2[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
) -> Tensor:
    pooled = torch.ops.xla_ops.roi_align_rotated(
        input, _rois(boxes), spatial_scale, output_size[0], output_size[-1], sampling_ratio
    )
    return _grouped(boxes, pooled)


def roi_pool(
    input: Tensor,
    boxes: Tensor | list[Tensor],
    output_size: BroadcastingList2[int],
    spatial_scale: float = 1.0,
) -> Tensor:
    pooled = torch.ops.xla_ops.roi_pool_values(
        input, _rois(boxes), spatial_scale, output_size[0], output_size[-1]
    )
    return _grouped(boxes, pooled)


def ps_roi_align(
    input: Tensor,
    boxes: Tensor | list[Tensor],
    output_size: BroadcastingList2[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
) -> Tensor:
    pooled, _ = torch.ops.xla_ops.ps_roi_align(
        input, _rois(boxes), spatial_scale, output_size[0], output_size[-1], sampling_ratio
    )
    return _grouped(boxes, pooled)


def ps_roi_pool(
    input: Tensor,
    boxes: Tensor | list[Tensor],
    output_size: BroadcastingList2[int],
    spatial_scale: float = 1.0,
) -> Tensor:
    pooled, _ = torch.ops.xla_ops.ps_roi_pool(
        input, _rois(boxes), spatial_scale, output_size[0], output_size[-1]
    )
    return _grouped(boxes, pooled)


def multiscale_roi_align(
    features: list[Tensor],
    boxes: Tensor | list[Tensor],
    output_size: BroadcastingList2[int],
    scales: list[float],
    sampling_ratio: int = -1,
    aligned: bool = False,
    canonical_scale: int | float = 224,
    canonical_level: int | float = 4,
) -> Tensor:
    pooled = torch.ops.xla_ops.multiscale_roi_align(
        features,
        _rois(boxes),
        scales,
        output_size[0],
        output_size[-1],
        sampling_ratio,
        aligned,
        float(canonical_scale) if isinstance(canonical_scale, int) else canonical_scale,
        float(canonical_level) if isinstance(canonical_level, int) else canonical_level,
    )
    return _grouped(boxes, pooled)


def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: tuple[int, int] = (1, 1),
    padding: tuple[int, int] = (0, 0),
    dilation: tuple[int, int] = (1, 1),
    mask: Tensor | None = None,
) -> Tensor:
    return torch.ops.xla_ops.deform_conv2d(
        input,
        weight,
        offset,
        input.new_zeros(input.shape[0], 1) if mask is None else mask,
        input.new_zeros(weight.shape[0]) if bias is None else bias,
        stride[0],
        stride[1],
        padding[0],
        padding[1],
        dilation[0],
        dilation[1],
        input.shape[1] // weight.shape[1],
        offset.shape[1] // (2 * weight.shape[2] * weight.shape[3]),
        mask is not None,
    )


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = False,
) -> Tensor:
    is_aligned = False if align_corners is None else align_corners
    return torch.ops.xla_ops.grid_sample(input, grid, mode, padding_mode, is_aligned)


def ms_deform_attn(
    value: Tensor, spatial_shapes: Tensor, sampling_locations: Tensor, attention_weights: Tensor
) -> Tensor:
    table = spatial_shapes.to(value.device).expand(value.shape[0], -1, -1)
    return torch.ops.xla_ops.ms_deform_attn_dynamic(
        value, sampling_locations, attention_weights, table
    )


def paste_masks(
    masks: Tensor,
    boxes: Tensor,
    image_size: BroadcastingList2[int],
    padding: int = 1,
    threshold: float | None = None,
) -> Tensor:
    return torch.ops.xla_ops.paste_masks(
        masks, boxes, image_size[0], image_size[-1], padding, threshold
    )
