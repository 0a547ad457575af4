"""mmcv's voxelization and scatter. Its cells are `(z, y, x)`."""

import torch
from torch import Tensor

from torch_bridge import ops
from torch_bridge._core.namespace import compute_dtype


def hard_voxelize_forward(*args: Tensor, max_points: int, max_voxels: int, **_: object) -> None:
    points, size, bounds, voxels, cells, sizes, count = args
    found = ops.voxelize(points.detach(), size.tolist(), bounds.tolist(), max_points, max_voxels)
    used = int(count.copy_(found.count))
    voxels[:used], sizes[:used] = found.voxels[:used], found.sizes[:used]
    cells[:used] = found.coordinates[:used].flip(1)


def dynamic_voxelize_forward(
    points: Tensor, size: Tensor, bounds: Tensor, cells: Tensor, **_: int
) -> None:
    """A point outside the grid has the cell (-1, -1, -1)."""
    size, (low, high) = size.to(points.device), bounds.to(points.device).view(2, 3)
    at = ((points.detach()[:, :3].to(compute_dtype(points)) - low) / size).floor()
    is_inside = ((at >= 0) & (at < ((high - low) / size + 0.5).floor())).all(1, keepdim=True)
    cells.copy_(torch.where(is_inside, at.flip(1), -1))


def _ranks(cells: Tensor) -> tuple[Tensor, Tensor]:
    """As `unique(dim=0)` gives the inverse and the counts, which is slow on a CPU."""
    keys = cells.new_zeros(len(cells), dtype=torch.long)
    for column in cells.long().unbind(1) if len(cells) else ():
        if keys.max() >= 2**31:
            keys = keys.unique(return_inverse=True)[1]
        keys = keys * (column.max() + 1) + column
    return keys.unique(return_inverse=True, return_counts=True)[1:]


_REDUCTIONS = {"max": "amax", "mean": "mean", "sum": "sum"}


def dynamic_point_to_voxel_forward(features: Tensor, cells: Tensor, kind: str) -> list[Tensor]:
    """The voxels' features and cells, in sorted order; each point's voxel; each voxel's count."""
    if kind not in _REDUCTIONS:
        raise RuntimeError(
            f'dynamic_scatter: reduce_type must be "max", "mean" or "sum", got {kind!r}'
        )
    is_inside = (cells >= 0).all(1)
    features, cells = features.detach()[is_inside], cells[is_inside]
    ranks, counts = _ranks(cells)
    reduced = features.new_zeros(len(counts), features.shape[1]).scatter_reduce_(
        0, ranks[:, None].expand_as(features), features, _REDUCTIONS[kind], include_self=False
    )
    voxel_of = torch.full_like(is_inside, -1, dtype=torch.int32).masked_scatter(
        is_inside, ranks.int()
    )
    found = cells.new_empty(len(counts), cells.shape[1]).index_copy_(0, ranks, cells)
    return [reduced, found, voxel_of, counts.int()]


def first_largest(features: Tensor, largest: Tensor, owners: Tensor) -> Tensor:
    """For each owner and channel, the first row with the largest value, or the number of rows."""
    rows = torch.arange(len(features), device=features.device)[:, None]
    candidates = torch.where(features == largest[owners], rows, len(features))
    found = torch.full_like(largest, len(features), dtype=torch.long)
    return found.scatter_reduce_(0, owners[:, None].expand_as(features), candidates, "amin")


def dynamic_point_to_voxel_backward(
    total: Tensor,
    grad: Tensor,
    features: Tensor,
    reduced: Tensor,
    voxel_of: Tensor,
    counts: Tensor,
    kind: str,
) -> None:
    (points,) = (voxel_of >= 0).nonzero(as_tuple=True)
    owners = voxel_of[points].long()
    terms = (grad / counts[:, None] if kind == "mean" else grad)[owners]
    if kind == "max":
        rows = torch.arange(len(points), device=points.device)[:, None]
        terms = torch.where(
            first_largest(features[points], reduced, owners)[owners] == rows, terms, 0
        )
    total[points] = terms
