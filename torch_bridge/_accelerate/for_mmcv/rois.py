"""mmcv's RoI operators."""

import itertools
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import max_pool2d_with_indices

from torch_bridge import ops
from torch_bridge._accelerate.for_mmcv.boxes import in_degrees
from torch_bridge._core.namespace import compute_dtype
from torch_bridge.ops._rois import size_pair
from xla_ops.extend.checks import Size2d, bad_shape, check_choice


def checked_rois(op: str, rois: Tensor, columns: int) -> Tensor:
    if rois.dim() != 2 or rois.shape[1] != columns:
        raise bad_shape(op, "rois", f"[K, {columns}]", rois.shape)
    return rois.detach().to(compute_dtype(rois))


def largest_samples(
    input: Tensor, rois: Tensor, size: tuple[int, int], scale: float, ratio: int, aligned: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The largest sample of each bin, with its y and x.

    Each sample is made a bin of its own. Boxes with as many samples share a call.
    """
    rois, shift = checked_rois("roi_align", rois, 5), 0.5 if aligned else 0.0
    starts, ends = ((rois[:, n : n + 2] * scale - shift).flip(1) for n in (1, 3))
    bins = (ends - starts if aligned else (ends - starts).clamp(min=1)) / rois.new_tensor(size)
    samples = (
        bins.ceil().nan_to_num(1, 1, 1).clamp(min=1) if ratio <= 0 else torch.full_like(bins, ratio)
    )
    pooled = ops.roi_align(input, rois[:0], size).new_zeros(len(rois), input.shape[1], *size)
    best = torch.zeros_like(pooled, dtype=torch.int64)
    grids, grid_of_box = samples.long().unique(dim=0, return_inverse=True)
    for number, grid in enumerate(grids.tolist()):
        members = grid_of_box == number
        fine = size[0] * grid[0], size[1] * grid[1]
        pooled[members], best[members] = max_pool2d_with_indices(
            ops.roi_align(input, rois[members], fine, scale, 1, bool(aligned)), grid
        )
    starts, steps, samples = (x.T[..., None, None, None] for x in (starts, bins / samples, samples))
    width = samples[1].long() * size[1]
    y, x = starts + steps * (torch.stack([best // width, best % width]) + 0.5)
    return pooled, y, x


def planes_of(input: Tensor, rois: Tensor) -> tuple[Tensor, Tensor]:
    """Indices of the image and the channel of each pooled value."""
    channels = torch.arange(input.shape[1], device=input.device)
    return rois[:, 0, None, None, None].long(), channels[:, None, None]


def samples_at(input: Tensor, rois: Tensor, y: Tensor, x: Tensor) -> Tensor:
    """`roi_align`'s samples, where each channel has places of its own."""

    def taps(at: Tensor, side: int) -> list[tuple[Tensor, Tensor]]:
        is_on_map, at = (at >= -1) & (at <= side), at.nan_to_num().clamp(0, side - 1)
        low, share = at.long(), at.frac()
        return [(low, (1 - share) * is_on_map), ((low + 1).clamp(max=side - 1), share * is_on_map)]

    corners = itertools.product(taps(y, input.shape[2]), taps(x, input.shape[3]))
    planes = planes_of(input, rois)
    return torch.stack([input[*planes, i, j] * a * b for (i, a), (j, b) in corners]).sum(0)


def align(
    input: Tensor,
    rois: Tensor,
    output_size: Size2d,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: str,
    aligned: bool,
) -> Tensor:
    check_choice("roi_align", "pool_mode", pool_mode, ("avg", "max"))
    rois, size = (
        checked_rois("roi_align", rois, 5),
        size_pair("roi_align", "output_size", output_size),
    )
    args: Any = input, rois, size, spatial_scale, sampling_ratio, bool(aligned)
    is_max = pool_mode == "max" and len(rois)
    return (largest_samples(*args)[0] if is_max else ops.roi_align(*args)).contiguous()


def _bin_edges(low: Tensor, high: Tensor, bins: int, pixels: int) -> tuple[Tensor, Tensor]:
    """The first and last pixel of each bin, as `[K, bins]`. An empty bin ends before it starts."""
    edges = (
        torch.arange(bins + 1, device=low.device) * ((high - low) / bins)[:, None] + low[:, None]
    )
    first, end = edges[:, :-1].floor().clamp(0, pixels), edges[:, 1:].ceil().clamp(0, pixels)
    return first, torch.where((high > low)[:, None], end - 1, -1)


def bins_as_boxes(input: Tensor, rois: Tensor, output_size: Size2d, spatial_scale: float) -> Tensor:
    """mmcv rounds each bin to whole pixels, not the box. So each bin is pooled as a box."""
    image, x1, y1, x2, y2 = checked_rois("roi_pool", rois, 5).unbind(1)
    rows, columns = size_pair("roi_pool", "output_size", output_size)
    top, bottom = _bin_edges(y1 * spatial_scale, (y2 + 1) * spatial_scale, rows, input.shape[2])
    left, right = _bin_edges(x1 * spatial_scale, (x2 + 1) * spatial_scale, columns, input.shape[3])
    corners = left[:, None], top[..., None], right[:, None], bottom[..., None]
    is_empty = (corners[2] < corners[0]) | (corners[3] < corners[1])
    bins = torch.broadcast_tensors(torch.where(is_empty, -1, image[:, None, None]), *corners)
    return torch.stack(bins, 3)


def by_box(pooled: Tensor, bins: Tensor) -> Tensor:
    return pooled.view(*bins.shape[:3], pooled.shape[1]).permute(0, 3, 1, 2)


def pool(input: Tensor, rois: Tensor, output_size: Size2d, spatial_scale: float) -> Tensor:
    bins = bins_as_boxes(input, rois, output_size, spatial_scale)
    return by_box(ops.roi_pool(input, bins.view(-1, 5), 1), bins).contiguous()


def align_rotated(
    input: Tensor,
    rois: Tensor,
    output_size: Size2d,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    clockwise: bool,
) -> Tensor:
    rois = in_degrees(checked_rois("roi_align_rotated", rois, 6), clockwise)
    if not aligned:  # No shift of half a pixel, and sides of at least one.
        rois[:, 1:5] *= spatial_scale
        rois[:, 1:3] += 0.5
        rois[:, 3:5].clamp_(min=1)
    scale = spatial_scale if aligned else 1.0
    return ops.roi_align_rotated(input, rois, output_size, scale, sampling_ratio).contiguous()
