"""mmcv's sampling, neighbours and grouping of points. Features are `[B, C, N]`, and indices int32.

Where we pad with -1, mmcv has the index of a point, so that it can always gather.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_bridge import ops
from xla_ops.extend.checks import bad_shape


def _order_among_equals(count: int, device: torch.device) -> Tensor:
    """mmcv's threads each take every n-th point, and their results meet in a binary tree."""
    bits, points = min(count.bit_length() - 1, 10), np.arange(count)
    reversed_bits = sum(((points >> n & 1) << bits - n for n in range(bits)), 0 * points)
    return torch.as_tensor(reversed_bits.argsort(kind="stable"), device=device)


def furthest_point_sample(ctx: Any, points_xyz: Tensor, num_points: int) -> Tensor:
    """Once every position has been taken, mmcv repeats the first point."""
    if points_xyz.ndim != 3 or points_xyz.shape[1] == 0:
        raise bad_shape(
            "furthest_point_sample", "points_xyz", "[B, N, 3] with N > 0", points_xyz.shape
        )
    order = _order_among_equals(int(points_xyz.shape[1]), points_xyz.device)
    points = points_xyz.detach()[:, order]
    taken = ops.furthest_point_sample(points, int(num_points)).clamp(min=0)
    positions = points.gather(1, taken[..., None].expand(-1, -1, 3))
    first_there = ops.knn(positions, positions, 1).indices[..., 0]
    is_new = first_there == torch.arange(taken.shape[1], device=taken.device)
    return (order[taken] * is_new).int()


def furthest_point_sampling_with_dist_forward(
    distances: Tensor, nearest: Tensor, output: Tensor, **_: int
) -> None:
    order = _order_among_equals(distances.shape[1], distances.device)
    clouds = torch.arange(len(distances), device=distances.device)
    for step in range(1, output.shape[1]):
        nearest = nearest.fmin(distances[clouds, output[:, step - 1]])
        output[:, step] = order[nearest.index_select(1, order).argmax(1)]


def _filled(indices: Tensor) -> Tensor:
    return torch.where(indices < 0, indices[..., :1].clamp(min=0), indices)


def ball_query_forward(centres: Tensor, points: Tensor, output: Tensor, **given: Any) -> None:
    settings = given["max_radius"], given["nsample"]
    balls = ops.ball_query(points, centres, *settings, min_radius=given["min_radius"])
    output.copy_(_filled(balls.indices))


def stack_ball_query_forward(*args: Tensor, max_radius: float, nsample: int) -> None:
    """The clouds lie one after another. An empty ball begins with -1."""
    centres, centre_counts, points, point_counts, output = args
    parts = (x.split(centre_counts.tolist()) for x in (centres, output))
    for cloud, queries, written in zip(points.split(point_counts.tolist()), *parts, strict=True):
        indices = ops.ball_query(cloud, queries, max_radius, nsample).indices
        written.copy_(torch.cat([indices[:, :1], _filled(indices)[:, 1:]], 1))


def _in_threes(points: Tensor) -> Tensor:
    """mmcv reads wider rows as if they had three columns, and DGCNN's weights were trained so."""
    clouds, count, width = points.shape
    return points.flatten()[: 3 * clouds * count].view(clouds, count, 3) if width > 3 else points


def knn(ctx: Any, k: int, xyz: Tensor, center_xyz: Tensor | None, transposed: bool) -> Tensor:
    sets = (x.mT if transposed else x for x in (xyz, xyz if center_xyz is None else center_xyz))
    points, queries = (_in_threes(x.detach()) for x in sets)
    return ops.knn(points, queries, int(k)).indices.clamp(min=0).int().mT.contiguous()


def three_nn_forward(
    targets: Tensor, sources: Tensor, squares: Tensor, indices: Tensor, **_: int
) -> None:
    found = ops.knn(sources.detach(), targets.detach(), 3)
    squares.copy_(found.distances.square())
    indices.copy_(found.indices.clamp(min=0))


def _for_each_channel(indices: Tensor, features: Tensor) -> Tensor:
    return indices.flatten(1).long()[:, None].expand(-1, features.shape[1], -1)


def gather_points_forward(features: Tensor, indices: Tensor, output: Tensor, **_: int) -> None:
    args = features.detach(), 2, _for_each_channel(indices, features)
    if torch.compiler.is_compiling():  # `out=` takes no symbolic sizes.
        output.copy_(torch.gather(*args).view_as(output))
    else:
        torch.gather(*args, out=output.flatten(2))


def gather_points_backward(grad: Tensor, indices: Tensor, total: Tensor, **_: int) -> None:
    total.scatter_add_(2, _for_each_channel(indices, total), grad.flatten(2))


def _in_the_stack(indices: Tensor, counts: Tensor, point_counts: Tensor) -> Tensor:
    starts = point_counts.cumsum(0) - point_counts
    return indices + starts.repeat_interleave(counts, output_size=len(indices))[:, None]


def stack_group_points_forward(*args: Tensor, **_: int) -> None:
    """A point past the last is 0."""
    features, point_counts, indices, counts, output = args
    rows = _in_the_stack(indices, counts, point_counts).clamp(max=len(features))
    output.copy_(torch.nn.functional.pad(features, (0, 0, 0, 1))[rows].mT)


def stack_group_points_backward(*args: Tensor, **_: int) -> None:
    grad, indices, counts, point_counts, total = args
    rows = _in_the_stack(indices, counts, point_counts)
    exists = (rows >= 0) & (rows < len(total))
    total.index_add_(0, rows[exists], grad.mT[exists])


def three_interpolate_forward(
    features: Tensor, indices: Tensor, weights: Tensor, output: Tensor, **_: int
) -> None:
    output.zero_()
    for index, weight in zip(indices.unbind(2), weights.unbind(2), strict=True):
        output.addcmul_(features.gather(2, _for_each_channel(index, features)), weight[:, None])


def three_interpolate_backward(
    grad: Tensor, indices: Tensor, weights: Tensor, total: Tensor, **_: int
) -> None:
    for index, weight in zip(indices.unbind(2), weights.unbind(2), strict=True):
        gather_points_backward((grad * weight[:, None]).to(total.dtype), index, total)


def assigned_scores(points: Tensor, centres: Tensor, scores: Tensor, indices: Tensor) -> Tensor:
    """PAConv's sum over its bank of weights. A group's first neighbour is its centre."""
    exists = (indices >= 0) & (indices < points.shape[1])
    clouds, rows = torch.arange(len(points), device=points.device)[:, None, None], indices * exists
    differences = points[clouds, rows] - centres[clouds, rows[..., :1]]
    return torch.einsum("bnkmo,bnkm->bonk", differences, scores * exists[..., None])
