"""mmcv's functions of 3-d boxes. Those that take points have z at a box's bottom."""

import torch
from torch import Tensor

from torch_bridge import ops
from torch_bridge._accelerate.for_mmcv.boxes import in_degrees
from torch_bridge._accelerate.for_mmcv.voxels import first_largest
from torch_bridge._core.namespace import compute_dtype


def _centred(boxes: Tensor) -> Tensor:
    centred = boxes.detach().to(compute_dtype(boxes), copy=True)
    centred[..., 2:3] += centred[..., 5:6] / 2
    return centred


def points_in_boxes_part(points: Tensor, boxes: Tensor) -> Tensor:
    return ops.points_in_boxes(points.detach(), _centred(boxes)).int()


def _holds(points: Tensor, boxes: Tensor) -> Tensor:
    """`[..., boxes, points]`."""
    points, boxes = points.detach().contiguous(), _centred(boxes)
    holds = points.new_empty((*boxes.shape[:-1], points.shape[-2]), dtype=torch.bool)
    for i in range(boxes.shape[-2]):
        holds[..., i, :] = ops.points_in_boxes(points, boxes[..., i : i + 1, :]) == 0
    return holds


def points_in_boxes_all(points: Tensor, boxes: Tensor) -> Tensor:
    return _holds(points, boxes).mT.to(torch.int32, memory_format=torch.contiguous_format)


def points_in_boxes_cpu_forward(boxes: Tensor, points: Tensor, output: Tensor) -> None:
    output.copy_(_holds(points, boxes))


def roipoint_pool3d_forward(
    points: Tensor, boxes: Tensor, features: Tensor, pooled: Tensor, is_empty: Tensor
) -> None:
    """Each box takes its first points, and goes round them again if it has too few."""
    steps = torch.arange(pooled.shape[2], device=pooled.device)
    for n, holds in enumerate(_holds(points, boxes)):
        counts, members = holds.sum(1, keepdim=True), holds.nonzero()[:, 1]
        is_empty[n] = empty = counts[:, 0] == 0
        places = (counts.cumsum(0) - counts)[~empty] + steps % counts[~empty]
        pooled[n, ~empty] = torch.cat([points[n], features[n]], 1)[members[places]].to(pooled.dtype)


def roiaware_pool3d_forward(*args: Tensor, pool_method: int) -> None:
    """Each cell of `members` gets a count, and then as many of its first points as fit."""
    boxes, points, features, argmax, members, pooled = args
    box, point = _holds(points, boxes).nonzero(as_tuple=True)
    (x, y, z), sides, yaw = (
        (points[point] - boxes[box, :3]).unbind(1),
        boxes[box, 3:6],
        boxes[box, 6],
    )
    turned = x * yaw.cos() + y * yaw.sin(), y * yaw.cos() - x * yaw.sin()
    local = torch.stack([turned[0] + sides[:, 0] / 2, turned[1] + sides[:, 1] / 2, z], 1)
    cell = box
    for along, side, cuts in zip(local.T, sides.T, pooled.shape[1:4], strict=True):
        cell = cell * cuts + (along / (side / cuts)).long().clamp(0, cuts - 1)
    cell, order = cell.sort(stable=True)
    slot = torch.arange(1, len(cell) + 1, device=cell.device) - torch.searchsorted(cell, cell)
    cell, point, slot = (x[slot < members.shape[4]] for x in (cell, point[order], slot))
    members, pooled, values = members.flatten(0, 3), pooled.flatten(0, 3), features[point]
    members[cell, slot] = point.int()
    members[:, 0] = cell.bincount(minlength=len(members))
    kind = "mean" if pool_method else "amax"
    pooled.scatter_reduce_(0, cell[:, None].expand_as(values), values, kind, include_self=False)
    if not pool_method:
        point = torch.cat([point, point.new_tensor([-1])])
        argmax.flatten(0, 3).copy_(point[first_largest(values, pooled, cell)])


def roiaware_pool3d_backward(
    members: Tensor, argmax: Tensor, grad: Tensor, total: Tensor, pool_method: int
) -> None:
    members, argmax, grad = (x.flatten(0, 3) for x in (members, argmax, grad))
    if pool_method:
        slots = torch.arange(members.shape[1] - 1, device=grad.device)
        cell, slot = (slots < members[:, :1]).nonzero(as_tuple=True)
        total.index_add_(0, members[cell, slot + 1], grad[cell] / members[cell, :1])
    else:
        cell, channel = (argmax >= 0).nonzero(as_tuple=True)
        total.index_put_((argmax[cell, channel], channel), grad[cell, channel], accumulate=True)


def _footprints(boxes: Tensor) -> Tensor:
    return in_degrees(boxes.detach()[:, [0, 1, 3, 4, 6]])


def iou3d_boxes_overlap_bev_forward(boxes1: Tensor, boxes2: Tensor, areas: Tensor) -> None:
    first, second = _footprints(boxes1), _footprints(boxes2)
    areas.copy_(
        ops.box_iou_rotated(first, second, mode="iof") * first[:, 2:4].prod(1, keepdim=True)
    )


def _write_kept(kept: Tensor, output: Tensor, count: Tensor) -> None:
    output[: len(kept)] = kept
    count.fill_(len(kept))


def iou3d_nms3d_forward(boxes: Tensor, *results: Tensor, nms_overlap_thresh: float) -> None:
    """The boxes are sorted, and only their footprints count. Equal scores keep that order."""
    kept = ops.nms_rotated(_footprints(boxes), torch.zeros_like(boxes[:, 0]), nms_overlap_thresh)
    _write_kept(kept, *results)


def iou3d_nms3d_normal_forward(boxes: Tensor, *results: Tensor, nms_overlap_thresh: float) -> None:
    centres, sides = _footprints(boxes)[:, :4].chunk(2, 1)
    corners = torch.cat([centres - sides / 2, centres + sides / 2], 1)
    _write_kept(ops.nms(corners, torch.zeros_like(boxes[:, 0]), nms_overlap_thresh), *results)


def paired_iou(box3d1: Tensor, box3d2: Tensor) -> Tensor:
    return ops.paired_iou_3d(box3d1[..., :7], box3d2[..., :7]).to(box3d1.dtype)
