"""mmcv's functions of quadrilaterals and sets of points. Most write into their last tensor."""

import functools
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from torch_bridge._accelerate.for_mmcv import geometry
from torch_bridge._accelerate.for_mmcv.geometry import cross, edges_of, hull_of, signed_area
from xla_ops.extend.checks import bad_shape

# These bound the memory of a call, and keep its arrays in the cache.
_PAIRS_AT_ONCE, _NMS_BLOCK = 4096, 64


def _points(op: str, name: str, rows: Tensor, count: int, length: int | None = None) -> Tensor:
    if not (len(rows) or length):  # mmrotate gives an image with no boxes any shape.
        return rows.new_zeros(0, count, 2, dtype=torch.float64)
    if rows.shape[1:].numel() != 2 * count or length not in (None, len(rows)):
        raise bad_shape(op, name, f"[{'N' if length is None else length}, {2 * count}]", rows.shape)
    return rows.detach().reshape(-1, count, 2).double()


def _for_pairs(
    function: Callable[[Tensor, Tensor], Tensor], first: Tensor, second: Tensor, wanted: Tensor
) -> Tensor:
    """`[N, K]`, with 0 for the pairs that are not wanted."""
    result = first.new_zeros(wanted.shape)
    for pairs in wanted.nonzero().split(_PAIRS_AT_ONCE):
        if len(pairs):
            rows, columns = pairs.unbind(1)
            result[rows, columns] = function(first[rows], second[columns])
    return result


def _iou_and_union(hulls: Tensor, polygons: Tensor) -> tuple[Tensor, Tensor]:
    shared = geometry.overlap(hulls, polygons)
    union = signed_area(hulls) + signed_area(polygons).abs() - shared
    iou = shared / union
    return torch.where(iou < 1e-12, 0, iou), union  # Assigners test for exactly 0.


def convex_iou(pointsets: Tensor, polygons: Tensor, ious: Tensor) -> None:
    hulls = hull_of(_points("convex_iou", "pointsets", pointsets, 9))
    polygons = _points("convex_iou", "polygons", polygons, 4)
    wanted = geometry.may_meet(hulls, polygons)
    ious.copy_(_for_pairs(lambda *pair: _iou_and_union(*pair)[0], hulls, polygons, wanted))


def convex_giou(pointsets: Tensor, polygons: Tensor, output: Tensor) -> None:
    """Each row of `output` is the gradient to the nine points, and then the value."""
    with torch.inference_mode(False), torch.enable_grad():
        points = _points("convex_giou", "pointsets", pointsets, 9).clone().requires_grad_()
        polygons = _points("convex_giou", "polygons", polygons, 4, len(points)).clone()
        hulls = hull_of(points)
        iou, union = _iou_and_union(hulls, polygons)
        giou = iou - 1 + union / signed_area(hull_of(torch.cat([hulls, polygons], 1)))
        (slopes,) = torch.autograd.grad(giou.sum(), points)
    output.copy_(torch.cat([slopes.flatten(1), giou.detach()[:, None]], 1))


def min_area_polygons(pointsets: Tensor, polygons: Tensor) -> None:
    points = _points("min_area_polygons", "pointsets", pointsets, 9)
    found = [*map(geometry.smallest_rectangles, points.split(_PAIRS_AT_ONCE))]
    polygons.copy_(torch.cat(found).flatten(1))


def _is_inside(points: Tensor, polygons: Tensor) -> Tensor:
    """Counts the edges to a point's right. mmcv stops counting at an edge that the point is on."""
    px, py = points.float().unbind(2)
    (x, y), (end_x, end_y) = polygons.float().unbind(2), polygons.float().roll(1, 1).unbind(2)
    spans, at = (y < py) != (end_y < py), x + (py - y) * (end_x - x) / (end_y - y)
    is_on = ((x == px) & (y == py)) | ((end_x == px) & (end_y == py)) | (spans & (at == px))
    return ((spans & (at > px) & (is_on.cumsum(1) == 0)).sum(1) % 2).double()


def points_in_polygons_forward(points: Tensor, polygons: Tensor, output: Tensor) -> None:
    points = _points("points_in_polygons", "points", points, 1)
    polygons = _points("points_in_polygons", "polygons", polygons, 4)
    output.copy_(_for_pairs(_is_inside, points, polygons, geometry.may_meet(points, polygons)))


def _sides_of(quads: Tensor) -> Tensor:
    return quads[:, 1::2] - quads[:, :1]


def _counts_as_inside(points: Tensor, quads: Tensor) -> Tensor:
    """mmcv projects a point on the two sides at the first corner, as if that made a rectangle."""
    sides = _sides_of(quads)[:, None]
    along = ((points - quads[:, :1])[:, :, None] * sides).sum(3)
    return ((along >= 0) & (along <= (sides * sides).sum(3))).all(2)


def _reach_of(quads: Tensor) -> Tensor:
    """The corners of each, and those of the region that counts as inside it."""
    first, second = _sides_of(quads).unbind(1)
    scale = first.new_tensor([1, -1]) / cross(first, second)[:, None]
    u = (first * first).sum(1, True) * second.flip(1) * scale
    v = (second * second).sum(1, True) * first.flip(1) * -scale
    return torch.cat([quads, quads[:, :1] + torch.stack([u, v, u + v], 1)], 1)


def _quadri_iou(first: Tensor, second: Tensor, is_iof: bool = False) -> Tensor:
    """The overlap is the hull of the edges' crossings, and of the corners that count as inside."""
    edges1, edges2 = edges_of(first)[:, :, None], edges_of(second)[:, None]
    between, slant = second[:, None] - first[:, :, None], cross(edges2, edges1)
    t, s = cross(edges2, between) / slant, cross(edges1, between) / slant
    crosses = (slant.abs() > 1e-14) & (t.minimum(s) >= 0) & (t.maximum(s) <= 1)
    points = torch.cat(
        [(first[:, :, None] + t[..., None] * edges1).flatten(1, 2), first, second], 1
    )
    inside = _counts_as_inside(first, second), _counts_as_inside(second, first)
    counts = torch.cat([crosses.flatten(1), *inside], 1)
    counts, places = counts.byte().topk(max(int(counts.sum(1).max()), 1))
    points = points.take_along_dim(torch.where(counts > 0, places, places[:, :1])[..., None], 1)
    shared = torch.where(counts[:, 0] > 0, signed_area(hull_of(points.nan_to_num(0, 0, 0))), 0)
    area1, area2 = (
        cross(x[:, 1:3] - x[:, :1], x[:, 2:] - x[:, :1]).abs().sum(1) / 2 for x in (first, second)
    )
    iou = shared / (area1 if is_iof else area1 + area2 - shared)
    return torch.where(area1.minimum(area2) < 1e-14, 0, iou)


def _quadri_ious(first: Tensor, second: Tensor, is_iof: bool = False) -> Tensor:
    wanted = geometry.may_meet(_reach_of(first), _reach_of(second))
    return _for_pairs(functools.partial(_quadri_iou, is_iof=is_iof), first, second, wanted)


def box_iou_quadri(
    boxes1: Tensor, boxes2: Tensor, ious: Tensor, mode_flag: int, aligned: bool
) -> None:
    first = _points("box_iou_quadri", "bboxes1", boxes1, 4)
    second = _points("box_iou_quadri", "bboxes2", boxes2, 4, len(first) if aligned else None)
    if ious.numel():
        overlaps = _quadri_iou if aligned else _quadri_ious
        ious.copy_(overlaps(first, second, bool(mode_flag)).flatten())


def nms_quadri(
    dets: Tensor,
    scores: Tensor,
    order: Tensor,
    dets_sorted: Tensor,
    iou_threshold: float,
    multi_label: bool,
) -> Tensor:
    """As in `nms_rotated`, labels are ignored, and the CPU drops an IoU at the threshold."""
    quads = _points("nms_quadri", "dets", dets[:, :-1] if multi_label else dets, 4, len(scores))
    exceeds, kept = torch.ge if dets.is_cpu else torch.gt, [order[:0]]

    def drops(better: Tensor, worse: Tensor) -> Tensor:
        return exceeds(_quadri_ious(quads[better], quads[worse]).float(), iou_threshold)

    while len(order):
        block, order = order[:_NMS_BLOCK], order[_NMS_BLOCK:]
        stays = np.ones(len(block), bool)
        for place, dropped in enumerate(drops(block, block).triu(1).cpu().numpy()):
            if stays[place]:
                stays &= ~dropped
        kept.append(block[torch.from_numpy(stays)])
        order = order[~drops(kept[-1], order).any(0)]
    return torch.cat(kept)


def squared_distances(points: Tensor, others: Tensor, nearest: Tensor) -> Tensor:
    return (points - others.take_along_dim(nearest.long()[..., None], 1)).square().sum(2)


def chamfer_distance_forward(first: Tensor, second: Tensor, *results: Tensor) -> None:
    """The results are each set's squared distances, and then each set's nearest points."""
    for name, points in {"xyz1": first, "xyz2": second}.items():
        if points.shape[::2] != (len(first), 2) or not points.shape[1]:
            raise bad_shape("chamfer_distance", name, f"[{len(first)}, N > 0, 2]", points.shape)
    first, second = first.double(), second.double()
    distances = torch.cdist(first, second, compute_mode="donot_use_mm_for_euclid_dist")
    for side, axis in enumerate((2, 1)):
        least, nearest = distances.min(axis)
        results[side].copy_(least.square())
        results[side + 2].copy_(nearest)
