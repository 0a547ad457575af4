"""mmcv's RoI operators."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

from torch_bridge import ops
from torch_bridge._accelerate.for_mmcv.boxes import in_degrees
from torch_bridge._core.namespace import compute_dtype
from torch_bridge.ops._rois import size_pair
from xla_ops._door import bad_shape, check_choice


def _checked(op: str, rois: Tensor, columns: int) -> Tensor:
    if rois.dim() != 2 or rois.shape[1] != columns:
        raise bad_shape(op, "rois", f"[K, {columns}]", rois.shape)
    return rois.detach().to(compute_dtype(rois))


def _largest_samples(
    input: Tensor, rois: Tensor, size: tuple[int, int], scale: float, ratio: int, aligned: bool
) -> Tensor:
    """Each sample is made a bin of its own. Boxes with as many samples share a call."""
    sides = ((rois[:, 3:] * scale - rois[:, 1:3] * scale).flip(1) / rois.new_tensor(size)).ceil()
    samples = (
        sides.nan_to_num(1, 1, 1).clamp(min=1) if ratio <= 0 else torch.full_like(sides, ratio)
    )
    pooled = ops.roi_align(input, rois[:0], size).new_zeros(len(rois), input.shape[1], *size)
    grids, grid_of_box = samples.long().unique(dim=0, return_inverse=True)
    for number, grid in enumerate(grids.tolist()):
        members = grid_of_box == number
        fine = size[0] * grid[0], size[1] * grid[1]
        pooled[members] = max_pool2d(
            ops.roi_align(input, rois[members], fine, scale, 1, aligned), grid
        )
    return pooled


def align(
    input: Tensor,
    rois: Tensor,
    output_size: Any,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: str,
    aligned: bool,
) -> Tensor:
    check_choice("roi_align", "pool_mode", pool_mode, ("avg", "max"))
    rois, size = _checked("roi_align", rois, 5), size_pair("roi_align", "output_size", output_size)
    pooling = _largest_samples if pool_mode == "max" and len(rois) else ops.roi_align
    return pooling(input, rois, size, spatial_scale, sampling_ratio, bool(aligned)).contiguous()


def _bin_edges(low: Tensor, high: Tensor, bins: int, pixels: int) -> tuple[Tensor, Tensor]:
    """The first and last pixel of each bin, as `[K, bins]`. An empty bin ends before it starts."""
    edges = (
        torch.arange(bins + 1, device=low.device) * ((high - low) / bins)[:, None] + low[:, None]
    )
    first, end = edges[:, :-1].floor().clamp(0, pixels), edges[:, 1:].ceil().clamp(0, pixels)
    return first, torch.where((high > low)[:, None], end - 1, -1)


def pool(input: Tensor, rois: Tensor, output_size: Any, spatial_scale: float) -> Tensor:
    """mmcv rounds each bin to whole pixels, not the box. So each bin is pooled as a box."""
    image, x1, y1, x2, y2 = _checked("roi_pool", rois, 5).unbind(1)
    rows, columns = size_pair("roi_pool", "output_size", output_size)
    top, bottom = _bin_edges(y1 * spatial_scale, (y2 + 1) * spatial_scale, rows, input.shape[2])
    left, right = _bin_edges(x1 * spatial_scale, (x2 + 1) * spatial_scale, columns, input.shape[3])
    corners = left[:, None], top[..., None], right[:, None], bottom[..., None]
    is_empty = (corners[2] < corners[0]) | (corners[3] < corners[1])
    bins = torch.broadcast_tensors(torch.where(is_empty, -1, image[:, None, None]), *corners)
    pooled = ops.roi_pool(input, torch.stack(bins, 3).view(-1, 5), 1)
    return pooled.view(len(rois), rows, columns, input.shape[1]).permute(0, 3, 1, 2).contiguous()


def align_rotated(
    input: Tensor,
    rois: Tensor,
    output_size: Any,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    clockwise: bool,
) -> Tensor:
    rois = in_degrees(_checked("roi_align_rotated", rois, 6), clockwise)
    if not aligned:  # No shift of half a pixel, and sides of at least one.
        rois[:, 1:5] *= spatial_scale
        rois[:, 1:3] += 0.5
        rois[:, 3:5].clamp_(min=1)
    scale = spatial_scale if aligned else 1.0
    return ops.roi_align_rotated(input, rois, output_size, scale, sampling_ratio).contiguous()
