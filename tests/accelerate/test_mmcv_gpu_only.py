"""The functions that a compiled mmcv has only for a GPU, against shapely, OpenCV and loops."""

import importlib
import itertools
import math

import numpy as np
import pytest
import torch
from support.mmcv_cases import with_gradients
from torch.testing import assert_close

import torch_bridge

pytest.importorskip("mmcv")
shapely, cv2 = pytest.importorskip("shapely"), pytest.importorskip("cv2")


@pytest.fixture(autouse=True)
def ops():
    torch.manual_seed(0)
    with torch_bridge.accelerate():
        yield importlib.import_module("mmcv.ops")


def shapes(count, is_whole=False):
    """Point sets and quadrilaterals. Whole numbers give shared corners, edges and lines."""
    square = torch.tensor([[0.0, 0], [4, 0], [4, 4], [0, 4]])
    points = torch.rand(count, 9, 2).double() * 4 + torch.rand(count, 1, 2) * 7
    quads = (square + torch.rand(count, 4, 2) * 1.4 + torch.rand(count, 1, 2) * 5).double()
    quads[::2] = quads[::2].flip(1)
    quads[0] = torch.tensor([[2, 2], [9, 2], [4, 4], [2, 9]])  # It is concave.
    return [(x.round() if is_whole else x).flatten(1) + 1000 for x in (points, quads)]


def iou_and_giou(points, quad):
    hull = shapely.MultiPoint(points.view(9, 2).numpy()).convex_hull
    polygon = shapely.Polygon(quad.view(4, 2).numpy())
    shared = hull.intersection(polygon).area
    union = hull.area + polygon.area - shared
    around = shapely.GeometryCollection([hull, polygon]).convex_hull.area
    return shared / union, shared / union - 1 + union / around


@pytest.mark.parametrize("is_whole", [False, True])
def test_convex_iou_and_giou(ops, is_whole):
    points, quads = shapes(30, is_whole)
    points[1] = points[1, :2].repeat(9)
    points[2] = 1000 + torch.arange(9).repeat_interleave(2)
    points[3] = quads[3].repeat(3)[:18]
    expected = torch.tensor(np.array([[iou_and_giou(p, q) for q in quads] for p in points]))
    got = ops.convex_iou(points, quads)
    assert_close(got, expected[..., 0], rtol=0, atol=1e-10)
    assert torch.equal(got == 0, expected[..., 0] == 0)
    giou, slopes = ops.convex_giou(points.repeat_interleave(30, 0), quads.repeat(30, 1))
    assert_close(giou, expected[..., 1].flatten(), rtol=0, atol=1e-10)
    assert slopes.isfinite().all()


def test_the_gradient_of_convex_giou(ops):
    points, quads = shapes(40)
    upright = torch.tensor([3, 3, 7, 3, 7, 8, 3, 8]) + 1000.25
    points[:10] = torch.cat([upright, upright[:2].repeat(5) + 1])
    step = torch.randn_like(points) * 1e-6
    ahead, behind = (
        torch.tensor(np.array([*map(iou_and_giou, points + x, quads)]))[:, 1] for x in (step, -step)
    )
    with torch.inference_mode():
        slopes = ops.convex_giou(points.clone(), quads.clone())[1]
    assert_close((slopes * step).sum(1), (ahead - behind) / 2, rtol=1e-4, atol=1e-11)


@pytest.mark.parametrize("is_whole", [False, True])
def test_min_area_polygons(ops, is_whole):
    points = shapes(100, is_whole)[0] - 1000
    for each, corners in zip(points, ops.min_area_polygons(points), strict=True):
        each, rectangle = each.view(9, 2).numpy(), shapely.Polygon(corners.view(4, 2).numpy())
        assert rectangle.area == pytest.approx(np.prod(cv2.minAreaRect(np.float32(each))[1]), 1e-4)
        assert rectangle.buffer(1e-9).contains(shapely.MultiPoint(each))


def test_min_area_polygons_has_mmcvs_order_of_corners(ops):
    upright = torch.tensor([1.0, 1, 4, 1, 4, 3, 1, 3, *[2] * 10])
    diamond = torch.tensor([2.0, 0, 5, 3, 3, 5, 0, 2, *[2] * 10])
    expected = torch.tensor([[4.0, 1, 1, 1, 1, 3, 4, 3], [5, 3, 2, 0, 0, 2, 3, 5], [7] * 8])
    assert_close(ops.min_area_polygons(torch.stack([upright, diamond, upright * 0 + 7])), expected)


def test_points_in_polygons(ops):
    points, quads = (x.float() for x in shapes(20))
    points = points.view(-1, 2)
    polygons = shapely.polygons(quads.view(-1, 4, 2).numpy())
    expected = shapely.contains(polygons, shapely.points(points.numpy())[:, None])
    assert_close(ops.points_in_polygons(points, quads), torch.tensor(expected).float())


def test_chamfer_distance(ops):
    def by_ours(*sets):
        return torch.cat(ops.chamfer_distance(*sets)[:2], 1)

    def by_all_pairs(first, second):
        squares = (first[:, :, None] - second[:, None]).square().sum(3)
        return torch.cat([squares.amin(2), squares.amin(1)], 1)

    sets = torch.rand(3, 7, 2), torch.rand(3, 5, 2)
    assert_close(with_gradients(by_ours, *sets), with_gradients(by_all_pairs, *sets))


def subclass_of(module, name):
    """It runs mmcv's own Python, on the extension."""
    return type(name, (getattr(importlib.import_module(f"mmcv.ops.{module}"), name),), {})


def sample(maps, y, x):
    """Of `[C, H, W]`, by the rule of `roi_align`."""
    height, width = maps.shape[1:]
    if not (-1 <= y <= height and -1 <= x <= width):
        return maps.new_zeros(len(maps))
    rows, columns = (
        (1 - (torch.arange(n) - torch.as_tensor(at).clamp(0, n - 1)).abs()).relu().to(maps.dtype)
        for at, n in ((y, height), (x, width))
    )
    return rows @ maps @ columns


def places(start, step, ratio):
    count = ratio or math.ceil(step)
    return [start + (n + 0.5) * step / count for n in range(count)]


@pytest.mark.parametrize(("ratio", "clockwise"), [(2, True), (0, False)])
def test_riroi_align_rotated(ops, ratio, clockwise):
    rois = torch.tensor([[1, 7, 6, 9, 5, 0.4], [0, 2, 9, 1, 11, -2.2], [1, 9, 4, 6, 7, 7.5]])

    def pool(maps):
        result = maps.new_zeros(3, 2, 4, 2, 3)
        for k, p, q in itertools.product(range(3), range(2), range(3)):
            image, cx, cy, w, h, angle = rois[k].tolist()
            w, h, turn = max(w / 2, 1), max(h / 2, 1), -angle if clockwise else angle
            grid = itertools.product(
                places(h * (p / 2 - 0.5), h / 2, ratio), places(w * (q / 3 - 0.5), w / 3, ratio)
            )
            at = [complex(u, v) * np.exp(-1j * turn) + complex(cx, cy) / 2 for v, u in grid]
            mean = sum(sample(maps[int(image)], z.imag, z.real) for z in at).view(2, 4) / len(at)
            whole, part = divmod(angle * 4 / (2 * math.pi), 1)
            result[k, ..., p, q] = mean.roll(int(whole), 1).lerp(mean.roll(int(whole) - 1, 1), part)
        return result.flatten(1, 2)

    maps, layer = torch.randn(2, 8, 6, 7), ops.RiRoIAlignRotated((2, 3), 0.5, ratio, 4, clockwise)
    got = with_gradients(lambda x: layer(x, rois), maps)
    assert_close(got, with_gradients(pool, maps), rtol=1e-4, atol=1e-5)
    subclass = subclass_of("riroi_align_rotated", "RiRoIAlignRotatedFunction")
    settings = (2, 3), 0.5, ratio, 4, clockwise
    assert_close(with_gradients(lambda x: subclass.apply(x, rois, *settings), maps), got)
    assert layer(maps, rois[:0]).shape == (0, 8, 2, 3)


@pytest.mark.parametrize("ratio", [0, 2])
def test_deform_roi_pool(ops, ratio):
    rois = torch.tensor([[1, 1.3, 2.6, 13.1, 9.9], [0, -5, 5, 20, 6], [1, 3, 1, 4, 12]])

    def pool(maps, offset):
        result = maps.new_zeros(3, 2, 2, 3)
        for k, p, q in itertools.product(range(3), range(2), range(3)):
            x1, y1, x2, y2 = (rois[k, 1:] / 2 - 0.5).tolist()
            w, h, (right, down) = x2 - x1, y2 - y1, 0.2 * offset[k, :, p, q]
            rows = places(y1 + h * (p / 2 + down), h / 2, ratio)
            grid = [*itertools.product(rows, places(x1 + w * (q / 3 + right), w / 3, ratio))]
            result[k, :, p, q] = sum(sample(maps[int(rois[k, 0])], *at) for at in grid) / len(grid)
        return result

    maps, offset = torch.randn(2, 2, 6, 7), torch.randn(3, 2, 2, 3)
    layer = ops.DeformRoIPool((2, 3), 0.5, ratio, 0.2)
    got = with_gradients(lambda x, moves: layer(x, rois, moves), maps, offset)
    assert_close(got, with_gradients(pool, maps, offset), rtol=1e-4, atol=1e-5)

    subclass = subclass_of("deform_roi_pool", "DeformRoIPoolFunction")
    settings = (2, 3), 0.5, ratio, 0.2
    by_extension = with_gradients(lambda x, m: subclass.apply(x, rois, m, *settings), maps, offset)
    assert_close(by_extension, got)
    assert_close(layer(maps, rois[:1], offset[:1]), got[0][:1])
    got = with_gradients(lambda x: layer(x, rois), maps)
    assert_close(got, with_gradients(lambda x: pool(x, offset * 0), maps), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["carafe", "carafe_naive", "subclass"])
def test_carafe(ops, name):
    def by_unfolding(maps, masks):
        windows = torch.nn.functional.unfold(maps, 3, padding=1).view(2, 2, 3, 9, 4, 5)
        windows = windows.repeat_interleave(2, 4).repeat_interleave(2, 5)
        return (windows * masks.view(2, 2, 1, 9, 8, 10)).sum(3).flatten(1, 2)

    subclass = subclass_of("carafe", "CARAFEFunction")
    layer, arrays = (
        getattr(ops, name, subclass.apply),
        (torch.rand(2, 6, 4, 5), torch.rand(2, 18, 8, 10)),
    )
    got = with_gradients(lambda *xs: layer(*xs, 3, 2, 2), *arrays)
    assert_close(got, with_gradients(by_unfolding, *arrays))


@pytest.mark.parametrize("mode", ["default", "N"])
def test_sync_batch_norm_in_one_process_is_batch_norm(ops, monkeypatch, mode):
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda _: 1)
    ours, plain = ops.SyncBatchNorm(3, stats_mode=mode), torch.nn.BatchNorm2d(3)
    ours.bias.data.normal_()
    plain.load_state_dict(ours.state_dict())
    maps = torch.randn(2, 3, 4, 5) + 2
    got, expected = (
        with_gradients(lambda x, *_, layer=layer: layer(x), maps, layer.weight, layer.bias)
        for layer in (ours, plain)
    )
    assert_close(got, expected)
    assert_close(ours.state_dict(), plain.state_dict())


def test_no_polygons_and_those_that_are_not_finite(ops):
    points, quads = shapes(3)
    assert ops.convex_iou(points[:0], quads).shape == (0, 3)
    assert ops.convex_iou(points, quads[:0]).shape == (3, 0)
    assert ops.convex_giou(points[:0], quads[:0])[1].shape == (0, 18)
    assert ops.min_area_polygons(points[:0]).shape == (0, 8)
    assert ops.box_iou_quadri(quads[:0], quads).shape == (0, 3)
    assert ops.points_in_polygons(points[:, :2], quads[:0]).shape == (3, 0)
    points[0, 5], points[1, 2] = torch.nan, torch.inf
    giou, corners = ops.convex_giou(points, quads)[0], ops.min_area_polygons(points)
    for result in (ops.convex_iou(points, quads), giou, corners):
        assert result[:2].isnan().all() and result[2].isfinite().all()


def test_a_wrong_shape_is_named(ops):
    (points, quads), maps = shapes(3), torch.rand(1, 6, 4, 4)
    rois = torch.tensor([[0.0, 0, 0, 3, 3]])
    for name, call in {
        "convex_iou: pointsets": lambda: ops.convex_iou(quads, quads),
        "convex_giou: polygons": lambda: ops.convex_giou(points, quads[:2]),
        "box_iou_quadri: bboxes2": lambda: ops.box_iou_quadri(quads, quads[:, :5]),
        "nms_quadri: dets": lambda: ops.nms_quadri(points, points[:, 0], 0.5),
        "chamfer_distance: xyz2": lambda: ops.chamfer_distance(maps[0, ..., :2], maps[0]),
        "align: best_rbboxes": lambda: ops.rotated_feature_align(maps, rois),
        "num_orientations": lambda: ops.riroi_align_rotated(maps, torch.zeros(1, 6), 2, 1.0),
        "deform_roi_pool: offset": lambda: ops.deform_roi_pool(maps, rois, maps, 2),
        "deform_roi_pool: rois": lambda: ops.deform_roi_pool(maps, rois + 1, maps[:, :2], 4),
    }.items():
        with pytest.raises(ValueError, match=name):
            call()
