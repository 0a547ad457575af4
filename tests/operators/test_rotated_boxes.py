"""`box_iou_rotated` and `nms_rotated`."""

import functools
import itertools

import numpy as np
import pytest
from reference import rotated as reference
from support.fronts import FLOAT_TYPES

NAN, INF = np.nan, np.inf


def random_boxes(seed, count, side, lengths=(3, 30)):
    rng = np.random.default_rng(seed)
    columns = (0, side), (0, side), lengths, lengths, (-400, 400)
    return np.stack([rng.uniform(*bounds, count) for bounds in columns], 1)


def floats(rows):
    return np.array(rows, np.float32)


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_float_types(front, dtype):
    first, second = (random_boxes(n, n, 60).astype(dtype) for n in (37, 70))
    got = front.call("box_iou_rotated", first, second)
    assert got.dtype == (np.float64 if dtype == np.float64 else np.float32)
    expected = reference.iou(first, second)
    np.testing.assert_allclose(got, expected, atol=2e-9 if dtype == np.float64 else 3e-6)
    np.testing.assert_array_equal(got == 0, expected == 0)
    scores = np.random.default_rng(0).random(70).astype(dtype)
    indices, count = front.padded("nms_rotated", second, scores, 0.2)
    assert indices[:count].tolist() == reference.nms(reference.iou(second, second), scores, 0.2)


def test_iof_divides_by_the_first_area(front):
    first, second = (random_boxes(n, n, 40) for n in (9, 40))
    first[0, 2], second[0, 0] = 0, NAN
    expected = np.zeros((9, 40))
    expected[1:, 1:] = reference.paired(first[1:, None], second[1:], "iof")
    expected[:, 0] = NAN
    got = front.call("box_iou_rotated", first, second, mode="iof")
    np.testing.assert_allclose(got, expected, atol=2e-9)


def test_more_than_a_tile_each_way(front):
    first, second = (np.float32(random_boxes(n, n, 500)) for n in (130, 1030))
    got = front.call("box_iou_rotated", first, second)
    np.testing.assert_allclose(got[-5:], reference.iou(first[-5:], second), atol=1e-5)
    np.testing.assert_allclose(got[:, -9:], reference.iou(first, second[-9:]), atol=1e-5)


@pytest.mark.parametrize("centre", [0, 1e5])
def test_identical_boxes_give_exactly_one(front, centre):
    boxes = random_boxes(0, 50, 60, (0.001, 900))
    boxes[:, :2] += centre
    boxes[::2, 3] = 1e-3
    assert (front.call("box_iou_rotated", floats(boxes), floats(boxes)).diagonal() == 1).all()


@pytest.mark.parametrize("centre", [0, 1e5])
def test_right_angles_and_shared_edges_are_exact(front, centre):
    grid = itertools.product((0, 1, 2, 4), (0, 2), (2, 4), (2, 4), (0, 90, -180, 270, 450))
    boxes = floats(list(grid))
    sides = np.where(boxes[:, 4:] % 180 == 0, boxes[:, 2:4], boxes[:, 3:1:-1])
    low, high = boxes[:, :2] - sides / 2, boxes[:, :2] + sides / 2
    overlap = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(2)
    expected = overlap / (sides.prod(1)[:, None] + sides.prod(1) - overlap)
    boxes[:, :2] += centre
    np.testing.assert_allclose(front.call("box_iou_rotated", boxes, boxes), expected, rtol=2e-7)


HARD_PAIRS = {
    "slanted shared edge": ([0, 0, 2**0.5, 2**0.5, 45], [1, 1, 2**0.5, 2**0.5, 45]),
    "slid along an edge": ([0, 0, 10, 2, 30], [3**0.5, -1, 10, 2, 30]),
    "one corner inside": ([0, 0, 2, 2, 0], [2, 0, 2, 2, 45]),
    "an octagon": ([5, 5, 2, 2, 10], [5, 5, 2, 2, 55]),
    "nested": ([0, 0, 100, 80, 17], [3, 4, 1, 2, -61]),
    "thin, crossing": ([0, 0, 1000, 0.01, 20], [1, 1, 1000, 0.01, 21]),
    "thin, nearly parallel": ([0, 0, 1000, 0.05, 33], [0, 0, 1000, 0.05, 33.002]),
    "sides exchanged": ([7, 9, 8, 3, 12], [7, 9, 3, 8, 102]),
    "far from the origin": ([1e5, -1e5, 6, 3, 25], [1e5 + 1, 0.5 - 1e5, 5, 4, -40]),
    "thin, a turn apart": ([50, 50, 4000, 0.5, 359.99], [50, 50, 4000, 0.5, -0.012]),
    "thin, half a turn apart": ([50, 50, 4000, 0.5, 179.99], [50, 50, 4000, 0.5, -0.012]),
    "thin, across a half turn": ([50, 50, 4000, 0.5, 179.99], [50, 50, 4000, 0.5, -179.997]),
    "thin, sides exchanged": ([50, 50, 0.5, 4000, 269.99], [50, 50, 4000, 0.5, -0.012]),
    "many turns": ([0, 0, 8, 3, 3.6e7 + 20], [1, 0, 8, 3, -7.2e6]),
}


def test_hard_pairs(front):
    first, second = floats(list(HARD_PAIRS.values())).swapaxes(0, 1)
    expected = reference.iou(first, second).diagonal()
    for pair in ((first, second), (second, first)):
        got = front.call("box_iou_rotated", *pair).diagonal()
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=3e-7)


def test_the_angle_turns_anticlockwise_on_the_screen(front):
    bar, up_right_and_down_right = [[0, 0, 20, 1, 45]], [[4, -4, 1, 1, 0], [4, 4, 1, 1, 0]]
    up, down = front.call("box_iou_rotated", floats(bar), floats(up_right_and_down_right))[0]
    assert up > 0 and down == 0


def test_empty_and_non_finite_boxes(front):
    good = [0, 0, 2, 2, 0]
    empty = [[0, 0, 0, 2, 0], [0, 0, 1e-8, 1e-8, 5], [0, 0, -2, 2, 0]]
    broken = [
        [bad if i == j else n for j, n in enumerate(good)] for bad in (NAN, INF) for i in range(5)
    ]
    boxes = floats([good, [1e4, 1e4, 2, 2, 0], *empty, *broken])
    expected = np.zeros((15, 15))
    expected[0, 0] = expected[1, 1] = 1
    expected[5:] = expected[:, 5:] = NAN
    np.testing.assert_array_equal(front.call("box_iou_rotated", boxes, boxes), expected)
    scores = -np.arange(15, dtype=np.float32)
    for threshold, kept in ((0.0, range(15)), (-0.5, [0, *range(5, 15)])):
        indices, count = front.padded("nms_rotated", boxes, scores, threshold)
        assert indices[:count].tolist() == list(kept)


def test_no_boxes_integers_and_leading_axes(front):
    boxes = random_boxes(0, 12, 20).astype(np.int32).reshape(2, 6, 5)
    got = front.call("box_iou_rotated", boxes, boxes[:, :4])
    np.testing.assert_allclose(got[1], reference.iou(boxes[1], boxes[1, :4]), atol=1e-6)
    assert front.call("box_iou_rotated", boxes[0, :0], boxes[0]).shape == (0, 6)
    assert front.call("box_iou_rotated", boxes[0], boxes[0, :0]).shape == (6, 0)
    assert front.padded("nms_rotated", boxes[0, :0], floats([]), 0.5).count == 0


@functools.cache
def scene():
    """Enough for the grid and for two chunks, with a few boxes far larger than the rest."""
    rng, centres = np.random.default_rng(0), random_boxes(1, 220, 600, (4, 40))
    boxes = centres[rng.integers(220, size=1100)] + rng.normal(0, [2, 2, 0.7, 0.7, 12], (1100, 5))
    boxes[::100, 2:4] *= 12
    boxes, ious = np.abs(boxes), np.zeros((1100, 1100))
    tree = reference.shapely().STRtree(reference.polygons(boxes))
    for i, polygon in enumerate(tree.geometries):
        near = tree.query(polygon)
        ious[i, near] = reference.iou(boxes[i : i + 1], boxes[near])[0]
    return boxes, rng.random(1100).round(2), rng.integers(3, size=1100), ious


@pytest.mark.parametrize("threshold", [0, 0.3, 0.5, 0.7])
def test_suppression_in_a_crowd(front, threshold):
    boxes, scores, idxs, ious = scene()
    idxs = idxs if threshold == 0.3 else None
    indices, count = front.padded("nms_rotated", boxes, scores, threshold, idxs=idxs)
    assert indices[:count].tolist() == reference.nms(ious, scores, threshold, idxs)


def test_the_limits_of_nms(front):
    boxes, scores, _, ious = (array[:300] for array in scene())
    valid = np.arange(300) % 3 > 0
    limits = dict(max_output_size=20, score_threshold=0.4, valid=valid)
    chosen = np.flatnonzero(valid & (scores > 0.4))
    expected = chosen[reference.nms(ious[chosen][:, chosen], scores[chosen], 0.1)]
    got = front.padded("nms_rotated", boxes, scores, 0.1, **limits)
    assert got.indices.tolist() == expected[:20].tolist()


def test_an_iou_equal_to_the_threshold_is_kept(front):
    boxes, scores = floats([[0, 0, 4, 2, 90], [0, 1, 2, 2, 180]]), floats([2, 1])
    assert [front.padded("nms_rotated", boxes, scores, t).count for t in (0.5, 0.499)] == [2, 1]


def test_upright_boxes_are_refused(front):
    boxes = np.ones((3, 4), np.float32)
    with pytest.raises(ValueError, match=r"boxes1 must have shape \[K, 5\], got \[3, 4\]"):
        front.call("box_iou_rotated", boxes, boxes)
    with pytest.raises(ValueError, match=r"nms_rotated: boxes must have shape \[K, 5\]"):
        front.padded("nms_rotated", boxes, boxes[:, 0], 0.5)
