"""mmcv's functions of points and 3-d boxes, against loops that follow its conventions."""

import importlib
import itertools

import pytest
import torch
from support.mmcv_cases import with_gradients
from torch.testing import assert_close

import torch_bridge

pytest.importorskip("mmcv")
shapely = pytest.importorskip("shapely")


@pytest.fixture(autouse=True)
def ops():
    torch.manual_seed(0)
    with torch_bridge.accelerate():
        yield importlib.import_module("mmcv.ops")


def assert_same(ours, plain, *tensors):
    found = (with_gradients(f, *(x.clone() for x in tensors)) for f in (ours, plain))
    assert_close(*found)


def squares(first, second):
    return (first[..., None, :] - second[..., None, :, :]).square().sum(-1)


def sampled_as_a_block_does(distances, count):
    threads = min(1 << len(distances).bit_length() - 1, 1024)
    taken, nearest = [0], torch.full([len(distances)], 1e10)
    while len(taken) < count:
        nearest = nearest.minimum(distances[taken[-1]])
        key = nearest.tolist().__getitem__
        best = [max(range(first, len(nearest), threads), key=key) for first in range(threads)]
        while half := len(best) // 2:
            best = [max(pair, key=key) for pair in zip(best[:half], best[half:], strict=True)]
        taken += best
    return taken


@pytest.mark.parametrize(
    "size, count, values", [(1, 3, 1), (50, 40, 3), (1100, 30, 5), (9, 12, 99)]
)
def test_samplers_break_ties_and_repeat_as_mmcv_does(ops, size, count, values):
    points = torch.randint(values, (2, size, 3)).float()
    distances = squares(points, points)
    expected = torch.tensor([sampled_as_a_block_does(x, count) for x in distances]).int()
    assert_close(ops.furthest_point_sample(points, count), expected)
    assert_close(ops.furthest_point_sample_with_dist(distances, count), expected)


@pytest.mark.parametrize("shape", [(2, 0, 3), (5, 3), (2, 5, 4)])
def test_sampling_names_a_wrong_shape(ops, shape):
    with pytest.raises(ValueError, match="must have shape"):
        ops.furthest_point_sample(torch.rand(shape), 2)


def test_balls_are_padded_with_their_first_point(ops):
    points = torch.rand(2, 60, 3)
    centres = torch.cat([points[:, :9], torch.full((2, 1, 3), 9.0)], 1)
    balls = ops.ball_query(0.1, 0.3, 5, points, centres)
    counts = torch.tensor([60, 60]).int(), torch.tensor([10, 10]).int()
    stacked = ops.ball_query(0, 0.3, 5, points.flatten(0, 1), centres.flatten(0, 1), *counts)
    assert balls.dtype == stacked.dtype == torch.int32
    rows = zip(squares(centres, points).flatten(0, 1), balls.flatten(0, 1), stacked, strict=True)
    for row, ball, whole in rows:
        members = [i for i, d in enumerate(row) if d == 0 or 0.01 <= d < 0.09] or [0]
        assert ball.tolist() == (members + members[:1] * 5)[:5]
        members = [i for i, d in enumerate(row) if d < 0.09]
        assert whole.tolist() == ((members + members[:1] * 5)[:5] or [-1, 0, 0, 0, 0])


def test_neighbours(ops):
    points, queries = torch.rand(2, 40, 3), torch.rand(2, 7, 3)
    nearest, order = squares(queries, points).sort()
    assert_close(ops.knn(4, points, queries), order[..., :4].mT.int())
    assert_close(ops.knn(4, points.mT, queries.mT, True), order[..., :4].mT.int())
    assert_close(ops.knn(1, points)[:, 0], torch.arange(40).int().expand(2, -1))
    wide = torch.cat([points, torch.rand(2, 40, 3)]).view(2, 40, 6)
    assert_close(ops.knn(4, wide), ops.knn(4, points))
    assert_close(ops.three_nn(queries, points), (nearest[..., :3].sqrt(), order[..., :3].int()))
    distances, indices = ops.three_nn(queries, points[:, :2])
    assert distances[..., 2].isinf().all() and not indices[..., 2].any()


def picked(features, indices):
    return torch.stack([x[:, i.long()] for x, i in zip(features, indices, strict=True)])


def test_gathering_grouping_and_interpolation(ops):
    features, indices = torch.rand(2, 5, 11), torch.randint(11, (2, 20, 3)).int()
    weights, first = torch.rand(2, 20, 3), indices[..., 0].contiguous()
    assert_same(lambda x: ops.gather_points(x, first), lambda x: picked(x, first), features)
    assert_same(
        lambda x: ops.grouping_operation(x, indices), lambda x: picked(x, indices), features
    )
    assert_same(
        lambda x: ops.three_interpolate(x, indices, weights),
        lambda x: (picked(x, indices) * weights[:, None]).sum(3),
        features,
    )
    counts = torch.tensor([11, 11]).int(), torch.tensor([20, 20]).int()
    assert_same(
        lambda x: ops.grouping_operation(x.mT.flatten(0, 1), indices.flatten(0, 1), *counts),
        lambda x: picked(x, indices).transpose(1, 2).flatten(0, 1),
        features,
    )


def test_assign_score_withk(ops):
    indices = torch.randint(6, (2, 4, 3))

    def plain(scores, points, centres):
        result = torch.zeros(2, 5, 4, 3)
        for b, n, k in itertools.product(*map(range, indices.shape)):
            if indices[b, n, k] < 6:
                moved = points[b, indices[b, n, k]] - centres[b, indices[b, n, 0]]
                result[b, :, n, k] = scores[b, n, k] @ moved
        return result

    indices[0, 1, 2] = 6
    arrays = torch.rand(2, 4, 3, 7), *torch.rand(2, 2, 6, 7, 5)
    assert_same(lambda *xs: ops.assign_score_withk(*xs, indices), plain, *arrays)


def test_voxelization(ops):
    points, settings = torch.rand(200, 4) * 5 - 1, ([0.5, 1, 2], [0, 0, 0, 3, 4, 4])
    points[7, 1] = torch.nan
    cells, members = [], {}
    for point in points:
        is_inside = ((point[:3] >= 0) & (point[:3] < torch.tensor([3, 4, 4]))).all()
        cell = (point[:3] / torch.tensor([0.5, 1, 2])).int().flip(0).tolist()
        cells.append(cell if is_inside else [-1] * 3)
        if is_inside:
            members.setdefault(tuple(cell), []).append(point)
    assert ops.voxelization(points, *settings, -1, -1).tolist() == cells
    voxels, found, sizes = ops.Voxelization(*settings, 2, 30)(points)
    assert len(members) > 30 and [*map(tuple, found.tolist())] == [*members][:30]
    for voxel, size, own in zip(voxels, sizes, members.values(), strict=False):
        assert size == min(len(own), 2)
        assert_close(voxel, torch.stack([*own, torch.zeros(4)][:2]))
    assert [len(x) for x in ops.Voxelization(*settings, 2, 30)(points[:0])] == [0, 0, 0]


@pytest.mark.parametrize("kind", ["max", "mean", "sum"])
@pytest.mark.parametrize("scale", [1, 2**29])
def test_dynamic_scatter(ops, kind, scale):
    features, cells = torch.randint(4, (90, 2)).float(), torch.randint(-1, 3, (90, 3)).int() * scale
    found = sorted({tuple(cell) for cell in cells.tolist() if min(cell) >= 0})

    def plain(x):
        reduced = (getattr(x[(cells == torch.tensor(cell)).all(1)], kind)(0) for cell in found)
        return torch.stack([row.values if kind == "max" else row for row in reduced])

    assert_same(lambda x: ops.dynamic_scatter(x, cells, kind)[0], plain, features)
    assert [*map(tuple, ops.dynamic_scatter(features, cells, kind)[1].tolist())] == found
    assert ops.dynamic_scatter(features, cells * 0 - 1, kind)[0].shape == (0, 2)


def cuboids(*shape):
    return torch.rand(*shape, 7) * torch.tensor([4, 4, 2, 3, 2, 2, 7]) + 0.3


def footprint(box):
    x, y, _, dx, dy, _, yaw = box.tolist()
    upright = shapely.box(x - dx / 2, y - dy / 2, x + dx / 2, y + dy / 2)
    return shapely.affinity.rotate(upright, yaw, use_radians=True)


def members_of(box, points):
    is_level = (box[2] <= points[:, 2]) & (points[:, 2] <= box[2] + box[5])
    return is_level & torch.from_numpy(shapely.contains_xy(footprint(box), *points.numpy().T[:2]))


def test_points_in_boxes_and_their_pooling(ops):
    points, boxes, features = torch.rand(2, 150, 3) * 4, cuboids(2, 6), torch.rand(2, 150, 2)
    boxes[0, 0, 2] = 9
    holds = torch.stack([members_of(b, points[n]) for n in (0, 1) for b in boxes[n]]).view(2, 6, -1)
    assert_close(ops.points_in_boxes_all(points, boxes), holds.mT.int())
    assert_close(ops.points_in_boxes_cpu(points, boxes), holds.mT.int())
    first = torch.where(holds.any(1), holds.int().argmax(1), -1)
    assert_close(ops.points_in_boxes_part(points, boxes), first.int())
    pooled, is_empty = ops.RoIPointPool3d(5)(points, features, boxes)
    assert_close(is_empty, (~holds.any(2)).int())
    for n, i in itertools.product(range(2), range(6)):
        rows = torch.cat([points[n], features[n]], 1)[holds[n, i]]
        assert_close(pooled[n, i], torch.cat([*[rows] * 5, torch.zeros(5, 5)])[:5])


@pytest.mark.parametrize("mode", ["max", "avg"])
def test_roiaware_pooling(ops, mode):
    points, boxes, cuts = torch.rand(3000, 3) * 5, cuboids(4), (2, 3, 2)

    def plain(features):
        cells, result = {}, torch.zeros(4, *cuts, 2)
        for i, box in enumerate(boxes):
            for row in members_of(box, points).nonzero()[:, 0]:
                at = torch.view_as_complex(points[row, :2] - box[:2]) * torch.exp(-1j * box[6])
                shares = (
                    *(torch.view_as_real(at) / box[3:5] + 0.5),
                    (points[row, 2] - box[2]) / box[5],
                )
                cell = (int(share * n) for share, n in zip(shares, cuts, strict=True))
                cells.setdefault((i, *cell), []).append(features[row])
        assert max(map(len, cells.values())) > 3
        for cell, rows in cells.items():
            result[cell] = (torch.amax if mode == "max" else torch.mean)(torch.stack(rows[:3]), 0)
        return result

    pool = ops.RoIAwarePool3d(cuts, 4, mode)
    assert_same(lambda x: pool(boxes, points, x), plain, torch.randn(3000, 2))


def test_overlaps_and_nms(ops):
    boxes, scores = cuboids(30), torch.rand(30)

    def areas(boxes):
        prints = [*map(footprint, boxes)]
        return torch.tensor([[a.intersection(b).area for b in prints] for a in prints])

    low, high = boxes[:, 2] - boxes[:, 5] / 2, boxes[:, 2] + boxes[:, 5] / 2
    shared = areas(boxes) * (high[:, None].minimum(high) - low[:, None].maximum(low)).clamp(min=0)
    iou = shared / (shared.diag()[:, None] + shared.diag() - shared)
    assert_close(ops.boxes_overlap_bev(boxes, boxes), areas(boxes))
    assert_close(ops.boxes_iou3d(boxes, boxes), iou)
    pairs = boxes[:, None].expand(-1, 30, -1), boxes.expand(30, -1, -1).requires_grad_()
    assert_close(found := ops.diff_iou_rotated_3d(*pairs), iou)
    assert torch.autograd.grad(found.sum(), pairs[1])[0].any(0).any(0).all()
    for nms, turn in (ops.nms3d, 1), (ops.nms3d_normal, 0):
        shared, kept = areas(boxes * torch.tensor([1] * 6 + [turn])), []
        iou = shared / (shared.diag()[:, None] + shared.diag() - shared)
        for i in scores.argsort(descending=True).tolist():
            kept += [] if (iou[i, kept] > 0.2).any() else [i]
        assert nms(boxes, scores, 0.2).tolist() == kept
