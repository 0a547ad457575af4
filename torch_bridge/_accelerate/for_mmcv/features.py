"""mmcv's layers that sample or rearrange a map, built from our operators and PyTorch's."""

import torch
from torch import Tensor

from torch_bridge import ops
from torch_bridge._accelerate.for_mmcv.rois import align, align_rotated, checked_rois
from torch_bridge._core.namespace import compute_dtype
from xla_ops.extend.checks import bad_argument, bad_shape


def _sampled(maps: Tensor, points: Tensor) -> Tensor:
    """At `[N, H, W, 2]` pixels as `(x, y)`. As in `roi_align`, the border reaches one pixel out."""
    size = points.new_tensor(maps.shape[:1:-1])
    is_off = ((points < -1) | (points > size)).any(3)
    samples = ops.grid_sample(
        maps.to(points.dtype), (2 * points + 1) / size - 1, "bilinear", "border"
    )
    return samples.masked_fill(is_off[:, None], 0)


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
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    num_samples: int,
    num_orientations: int,
    clockwise: bool,
) -> Tensor:
    """Pools, and then turns each group of orientation channels by the box's angle."""
    op, count = "riroi_align_rotated", num_orientations
    if count < 1 or features.shape[1] % count:
        raise bad_argument(op, "num_orientations", f"divide {features.shape[1]} channels", count)
    rois, size = checked_rois(op, rois, 6), (pooled_height, pooled_width)
    pooled = align_rotated(features, rois, size, spatial_scale, num_samples, False, clockwise)
    steps = rois[:, 5, None, None] * count / (2 * torch.pi)
    whole, orientations = steps.floor(), torch.arange(count, device=rois.device)
    ahead = (orientations - orientations[:, None] + whole) % count
    mixing = (ahead == 0) * (1 - steps + whole) + (ahead == 1 % count) * (steps - whole)
    pooled = pooled.flatten(2).unflatten(1, (-1, count)).to(mixing.dtype)
    return (mixing[:, None] @ pooled).view(len(rois), features.shape[1], *size)


def deform_roi_pool(
    input: Tensor,
    rois: Tensor,
    offset: Tensor,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    gamma: float,
) -> Tensor:
    """Aligned `roi_align`, with each bin moved by `gamma * offset` of its box's size."""
    op, size = "deform_roi_pool", (pooled_height, pooled_width)
    rois = checked_rois(op, rois, 5).to(compute_dtype(input, rois))
    if not offset.numel():
        return align(input, rois, size, spatial_scale, sampling_ratio, "avg", True)
    if offset.shape != (len(rois), 2, *size):
        raise bad_shape(op, "offset", str([len(rois), 2, *size]), offset.shape)
    if not (rois.isfinite().all() and ((rois[:, 0] >= 0) & (rois[:, 0] < len(input))).all()):
        raise bad_argument(op, "rois", f"be finite, in one of {len(input)} images", "another")
    starts, ends = (rois[:, n : n + 2] * spatial_scale - 0.5 for n in (1, 3))
    steps = (ends - starts) / rois.new_tensor(size[::-1])
    grids = (
        steps.ceil().clamp(min=0) if sampling_ratio <= 0 else torch.full_like(steps, sampling_ratio)
    )
    bins = torch.cartesian_prod(*(torch.arange(n, device=rois.device) for n in size)).flip(1)
    moves = gamma * (ends - starts)[:, None] * offset.flatten(2).mT
    corners = starts[:, None] + moves + bins * steps[:, None]
    # One row for each place in each box's grid, with that sample of every bin.
    counts = grids.prod(1).long()
    box = torch.repeat_interleave(counts)
    place, columns = (
        torch.arange(len(box), device=box.device) - (counts.cumsum(0) - counts)[box],
        grids[box, 0],
    )
    within = (torch.stack([place % columns, place // columns], 1) + 0.5) * (steps / grids)[box]
    points = corners[box] + within[:, None]
    total = points.new_zeros(input.shape[1], len(rois), len(bins))
    for image, maps in enumerate(input.split(1)):
        rows = rois[box, 0].long() == image
        total = total.index_add(1, box[rows], _sampled(maps, points[rows][None])[0])
    return (total / counts.clamp(min=1)[:, None]).transpose(0, 1).unflatten(2, size)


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
