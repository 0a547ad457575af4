"""mmcv's layers that sample or rearrange a map, built from our operators and PyTorch's."""

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge import ops
from torch_bridge._accelerate.for_mmcv.rois import align, align_rotated, checked_rois
from torch_bridge._core.namespace import compute_dtype
from torch_bridge.ops._rois import size_pair
from xla_ops.extend.checks import Size2d, bad_argument, bad_shape


def _is_off(points: Tensor, size: Tensor) -> Tensor:
    """Of pixels as `(x, y)`. As in `roi_align`, the border reaches one pixel out."""
    return ((points < -1) | (points > size)).any(-1)


def _sampled(maps: Tensor, points: Tensor) -> Tensor:
    size = points.new_tensor(maps.shape[:1:-1])
    samples = ops.grid_sample(
        maps.to(points.dtype), (2 * points + 1) / size - 1, "bilinear", "border"
    )
    return samples.masked_fill(_is_off(points, size)[:, None], 0)


def rotated_feature_align(
    features: Tensor, boxes: Tensor, spatial_scale: float, points: int
) -> Tensor:
    """Adds to each pixel the samples at its box's centre and corners. A box has its y first."""
    shape = len(features), *features.shape[2:], 5
    if features.dim() != 4 or boxes.numel() != torch.Size(shape).numel() or boxes.shape[-1] != 5:
        raise bad_shape("rotated_feature_align", "best_rbboxes", str([*shape]), boxes.shape)
    boxes = boxes.detach().reshape(shape).to(compute_dtype(features, boxes))
    y, x, width, height = (boxes[..., :4] * spatial_scale).unbind(3)
    cos, sin = boxes[..., 4].cos() / 2, boxes[..., 4].sin() / 2
    total = features + _sampled(features, torch.stack([x, y], 3))
    for u, v in [(1, 1), (-1, 1), (-1, -1), (1, -1)][: points - 1]:
        along, across = u * width, v * height
        at = torch.stack([x + along * cos - across * sin, y + along * sin + across * cos], 3)
        total = total + _sampled(features, at)
    return total


def active_rotated_filter(weight: Tensor, indices: Tensor) -> Tensor:
    """`indices` says, from 1, where each entry of a filter goes in each of its rotations."""
    if indices.shape[:3] != weight.shape[2:]:
        wanted = f"[{', '.join(map(str, weight.shape[2:]))}, rotations]"
        raise bad_shape("active_rotated_filter", "indices", wanted, indices.shape)
    places = indices.flatten(0, 2).T.long() - 1
    entries = weight.flatten(2)[:, None].expand(-1, len(places), -1, -1)
    turned = entries.new_zeros(entries.shape).scatter(
        3, places[:, None].expand_as(entries), entries
    )
    return turned.view(len(weight) * len(places), -1, *weight.shape[3:])


def riroi_align_rotated(
    features: Tensor,
    rois: Tensor,
    out_size: Size2d,
    spatial_scale: float,
    num_samples: int,
    num_orientations: int,
    clockwise: bool,
) -> Tensor:
    """Pools, and then turns each group of orientation channels by the box's angle."""
    op, count = "riroi_align_rotated", num_orientations
    if count < 1 or features.shape[1] % count:
        raise bad_argument(op, "num_orientations", f"divide {features.shape[1]} channels", count)
    rois, size = checked_rois(op, rois, 6), size_pair(op, "out_size", out_size)
    pooled = align_rotated(features, rois, size, spatial_scale, num_samples, False, clockwise)
    steps = rois[:, 5, None, None] * count / (2 * torch.pi)
    whole, orientations = steps.floor(), torch.arange(count, device=rois.device)
    ahead = (orientations - orientations[:, None] + whole) % count
    mixing = (ahead == 0) * (1 - steps + whole) + (ahead == 1 % count) * (steps - whole)
    pooled = pooled.flatten(2).unflatten(1, (-1, count)).to(mixing.dtype)
    with private.autocast_disabled():
        mixed = mixing[:, None] @ pooled
    return mixed.view(len(rois), features.shape[1], *size).to(features.dtype)


def _weighted_samples(maps: Tensor, points: Tensor, weights: Tensor) -> Tensor:
    """`[K, B, C]` from one image and `[K, B, P, 2]` points. Attention stores no sample."""
    size = points.new_tensor(maps.shape[:0:-1])
    weights = weights * ~_is_off(points, size)
    locations = (points.clamp(size * 0, size - 1) + 0.5) / size
    value = maps.flatten(1).T[None, :, None].to(points.dtype)
    locations, weights = (x.flatten(0, 1)[None, :, None, None] for x in (locations, weights))
    sums = ops.ms_deform_attn(value, [(maps.shape[1], maps.shape[2])], locations, weights)
    return sums.view(*points.shape[:2], len(maps))


def deform_roi_pool(
    input: Tensor,
    rois: Tensor,
    offset: Tensor | None,
    output_size: Size2d,
    spatial_scale: float,
    sampling_ratio: int,
    gamma: float,
) -> Tensor:
    """Aligned `roi_align`, with each bin moved by `gamma * offset` of its box's size."""
    op = "deform_roi_pool"
    size = size_pair(op, "output_size", output_size)
    rois = checked_rois(op, rois, 5).to(compute_dtype(input, rois))
    if offset is None or not offset.numel():
        return align(input, rois, size, spatial_scale, sampling_ratio, "avg", True)
    if offset.shape != (len(rois), 2, *size):
        raise bad_shape(op, "offset", str([len(rois), 2, *size]), offset.shape)
    if (is_bad := ~rois.isfinite().all(1) | (rois[:, 0] < 0) | (rois[:, 0] >= len(input))).any():
        wanted = f"be finite and name one of {len(input)} images"
        raise bad_argument(op, "rois", wanted, rois[is_bad][0].tolist())
    starts, ends = (rois[:, None, n : n + 2] * spatial_scale - 0.5 for n in (1, 3))
    steps = (ends - starts) / rois.new_tensor(size[::-1])
    grids = steps.ceil() if sampling_ratio <= 0 else torch.full_like(steps, sampling_ratio)
    bins = torch.cartesian_prod(*(torch.arange(n, device=rois.device) for n in size)).flip(1)
    corners = starts + gamma * (ends - starts) * offset.flatten(2).mT + bins * steps
    # A box with fewer samples than another has some of no weight.
    counts, grids = grids.clamp(min=0).prod(2), grids.clamp(min=1)
    places = torch.arange(max(int(counts.max()), 1), device=rois.device)
    within = torch.stack([places % grids[..., 0], places // grids[..., 0]], 2) + 0.5
    points = corners[:, :, None] + (within * steps / grids)[:, None]
    weights = ((places < counts) / counts.clamp(min=1))[:, None]
    members = [(rois[:, 0].long() == image).nonzero()[:, 0] for image in range(len(input))]
    pooled = [
        _weighted_samples(maps, points[rows], weights[rows])
        for maps, rows in zip(input, members, strict=True)
    ]
    pooled_in_order = torch.cat(pooled).index_select(0, torch.cat(members).argsort())
    return pooled_in_order.mT.unflatten(2, size).to(input.dtype).contiguous()


def carafe(
    features: Tensor, masks: Tensor, kernel_size: int, group_size: int, scale_factor: int
) -> Tensor:
    """Each of a pixel's finer pixels is a `dcnv3` with no offsets."""
    count, channels, height, width = features.shape
    kernel, scale = kernel_size, scale_factor
    shape = count, group_size * kernel**2, height * scale, width * scale
    if masks.shape != shape:
        raise bad_shape("carafe", "masks", str([*shape]), masks.shape)
    real = compute_dtype(features, masks)
    maps = features.permute(0, 2, 3, 1).to(real).contiguous()
    weights = masks.to(real).reshape(count, group_size, kernel, kernel, height, scale, width, scale)
    weights = weights.permute(5, 7, 0, 4, 6, 1, 3, 2).flatten(5).flatten(0, 1)
    still = maps.new_zeros(count, height, width, 2 * shape[1])
    finer = torch.stack([ops.dcnv3(maps, still, each, kernel, 1, kernel // 2) for each in weights])
    finer = finer.unflatten(0, (scale, scale)).permute(2, 5, 3, 0, 4, 1)
    return finer.reshape(count, channels, *shape[2:]).to(features.dtype).contiguous()


def psa_mask(input: Tensor, psa_type: int, h_mask: int, w_mask: int) -> Tensor:
    """From each pixel's window around itself to a weight for every pair of pixels."""

    def places(pixels: int, window: int) -> tuple[Tensor, Tensor]:
        line = torch.arange(pixels, device=input.device)
        at = line[:, None] - line + (window - 1) // 2
        return at.clamp(0, window - 1), (at < 0) | (at >= window)

    rows, off_rows = (x[:, None, :, None] for x in places(input.shape[2], h_mask))
    columns, off_columns = (x[:, None] for x in places(input.shape[3], w_mask))
    taps = (rows * w_mask + columns).flatten(0, 1).expand(len(input), -1, -1, -1)
    pairs = input.gather(1, taps).masked_fill((off_rows | off_columns).flatten(0, 1), 0)
    return pairs.flatten(2).mT.reshape(pairs.shape) if psa_type else pairs
