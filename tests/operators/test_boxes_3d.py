import itertools

import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from reference import points as reference
from support import clouds, strategies
from support.clouds import KINDS, assert_equal, cloud, for_each_cloud
from support.data import assert_close, compute_type
from support.example import Operator
from support.fronts import FLOAT_TYPES

import xla_ops
from torch_bridge import ops

HOLDING, PAIRED, PAIRWISE = "points_in_boxes", "paired_iou_3d", "box_iou_3d"
LOW, HIGH = [-2, -2, -1, 1, 1, 1, -7], [2, 2, 1, 6, 4, 3, 7]
each_type = pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)


def random_boxes(rng, *shape):
    return rng.uniform(LOW, HIGH, (*shape, 7))


def _drawn_boxes(shape):
    return strategies.tensors([*shape, 7], [*LOW[:3], -0.5, -0.5, -0.5, -7], HIGH)


@st.composite
def calls(draw, name):
    if name == HOLDING:
        points, keywords = draw(clouds.drawn())
        boxes = draw(_drawn_boxes([*points.shape[:-2], draw(strategies.counts | st.just(70))]))
        return strategies.Call(name, [points, boxes], keywords)
    batch = draw(st.lists(strategies.sizes, max_size=2))
    if name == PAIRWISE:
        sets = [draw(_drawn_boxes([*batch, draw(strategies.counts)])) for _ in "ab"]
        return strategies.Call(name, sets, {})
    # Halves would put faces on one another, where rounding picks the one-sided slope.
    rng, dtype = np.random.default_rng(draw(st.integers(0, 99))), st.sampled_from(strategies.FLOATS)
    boxes = [torch.from_numpy(random_boxes(rng, *batch)).to(draw(dtype)) for _ in "ab"]
    return strategies.Call(name, [draw(strategies.in_any_layout(x)) for x in boxes], {}, (0, 1))


def _near(rng, *shape):
    """Their sines are boxes that overlap too."""
    return rng.uniform([0, 0, 0, 1, 1, 1, -2], [0.5, 0.5, 0.5, 2.5, 2.5, 2.5, 2], (*shape, 7))


EXAMPLES = [
    Operator(
        HOLDING,
        lambda rng, images, size: [rng.normal(0, 0.7, (images, size, 3)), _near(rng, images, 2)],
        xla_ops.points_in_boxes,
        ops.points_in_boxes,
        calls=calls(HOLDING),
    ),
    Operator(
        PAIRED,
        lambda rng, *shape: [_near(rng, *shape) for _ in "ab"],
        xla_ops.paired_iou_3d,
        ops.paired_iou_3d,
        (0, 1),
        typed_like=None,
        calls=calls(PAIRED),
    ),
    Operator(
        PAIRWISE,
        lambda rng, images, size: [_near(rng, images, count) for count in (size, 2)],
        xla_ops.box_iou_3d,
        ops.box_iou_3d,
        (0, 1),
        typed_like=None,
        has_own_gradient=False,
        calls=calls(PAIRWISE),
    ),
]


@pytest.mark.parametrize("kind", KINDS)
def test_points_against_shapely(front, kind):
    points, boxes = cloud(kind, 700), np.float32(random_boxes(np.random.default_rng(0), 150))
    boxes[:, :3] = np.float32(np.random.default_rng(1).normal(size=(150, 3)) * (15, 15, 1))
    boxes[3, :2], boxes[70, 3:5], boxes[-1] = 1e30, (1e6, 0.5), (0, 0, 0, 9, 9, 4.5, 1)
    expected = reference.points_in_boxes(points, boxes)
    assert (expected >= 0).any()
    assert_equal([front.call(HOLDING, points, boxes)], [expected])


@each_type
def test_a_padded_batch_of_points(front, dtype):
    rng = np.random.default_rng(0)
    points, boxes = (
        rng.normal(0, 2, (3, 80, 3)).astype(dtype),
        random_boxes(rng, 3, 5).astype(dtype),
    )
    valid = rng.random((3, 80)) < 0.8
    expected = np.where(valid, for_each_cloud(reference.points_in_boxes, points, boxes), -1)
    assert_equal([front.call(HOLDING, points, boxes, valid=valid)], [expected])
    assert_equal([front.call(HOLDING, points, boxes[:, :0])], [np.full((3, 80), -1)])
    assert front.call(HOLDING, points[:, :0], boxes).shape == (3, 0)


def test_sides_are_open_and_the_top_and_bottom_closed(front):
    points = np.float32([[2, 0, 0], [0, -1, 0], [0, 0, 3], [0, 0, -3], [0, 0, 3.1], [1.9, 0.9, 0]])
    for box in [0, 0, 0, 4, 2, 6, 0], [0, 0, 0, 2, 4, 6, np.pi / 2]:
        assert front.call(HOLDING, points, np.float32([box])).tolist() == [-1, -1, 0, 0, -1, 0]


def test_bad_boxes_hold_nothing_and_have_no_overlap(front):
    good = np.float32([0, 0, 0, 2, 2, 2, 0.3])
    changes = [
        *itertools.product(range(7), [np.nan, np.inf]),
        *itertools.product([3, 4, 5], [0, -1]),
    ]
    bad = np.stack([np.where(np.arange(7) == i, np.float32(value), good) for i, value in changes])
    assert front.call(HOLDING, np.float32([[0, 0, 0.1]]), np.vstack([bad, good])) == len(bad)
    far, values = good + np.float32([50, 0, 0, 0, 0, 0, 0]), [np.nan] * 14 + [0] * 6
    assert_equal(front.call(PAIRWISE, np.stack([good, far]), bad), [values] * 2)
    goods = np.broadcast_to(good, bad.shape)
    pair = np.stack([bad, goods, bad]), np.stack([goods, bad, bad])
    assert_equal(front.call(PAIRED, *pair), [values] * 3)
    for gradient in front.vjp(PAIRED, np.ones((3, len(bad)), np.float32), *pair, wrt=(0, 1)):
        assert (gradient == 0).all()


def slopes(pair, step):
    """Shapely's, to one side: `[2, ..., 7]`."""
    pair, found = np.float64(pair), np.zeros(np.shape(pair))
    for box, column in itertools.product(range(2), range(7)):
        moved = pair.copy()
        moved[box, ..., column] += step
        change = reference.paired_iou_3d(*moved) - reference.paired_iou_3d(*pair)
        found[box, ..., column] = change / step
    return found


@each_type
def test_ious_and_their_gradients(front, dtype):
    rng, real = np.random.default_rng(0), compute_type(dtype)
    pair = [random_boxes(rng, 3, 29).astype(dtype) for _ in "ab"]
    pair[0][0, :5, 2] += 5
    got, each = front.call(PAIRED, *pair), front.call(PAIRWISE, pair[0], pair[1][:, :11])
    assert got.dtype == each.dtype == real
    slack = 1e-11 if dtype == np.float64 else 3e-6
    np.testing.assert_allclose(got, reference.paired_iou_3d(*pair), atol=slack)
    expected = reference.paired_iou_3d(pair[0][:, :, None], pair[1][:, None, :11])
    np.testing.assert_allclose(each, expected, atol=slack)

    grad = rng.standard_normal(got.shape).astype(real)
    expected = (slopes(pair, 1e-6) + slopes(pair, -1e-6)) / 2 * grad[..., None]
    rounding = {2: 2**-7, 4: 1e-5, 8: 0}[dtype.itemsize]
    paired = front.vjp(PAIRED, grad, *pair, wrt=(0, 1))
    diagonal = front.vjp(PAIRWISE, grad[..., None] * np.eye(29, dtype=real), *pair, wrt=(0, 1))
    for found, wanted in zip([*paired, *diagonal], [*expected] * 2, strict=True):
        assert found.dtype == dtype
        np.testing.assert_allclose(np.float64(found), wanted, rounding, 3e-6)


def test_a_perfect_box_is_left_where_it_is(front):
    boxes = np.float32(
        random_boxes(np.random.default_rng(0), 20) + np.array([900, 0, 70, 0, 0, 0, 0])
    )
    assert_close(front.call(PAIRED, boxes, boxes), np.ones(20, np.float32))
    for gradient in front.vjp(PAIRED, np.ones(20, np.float32), boxes, boxes, wrt=(0, 1)):
        np.testing.assert_allclose(gradient, 0, atol=2e-6)


def test_boxes_on_one_ground_get_the_mean_of_the_one_sided_slopes(front):
    pair = np.array([[[0, 0, 1, 4, 2, 2, 0.2]], [[0.5, 0.3, 0.5, 3, 2, 1, 0.7]]])
    got = front.vjp(PAIRED, np.ones(1), *pair, wrt=(0, 1))
    np.testing.assert_allclose(got, (slopes(pair, 1e-6) + slopes(pair, -1e-6)) / 2, atol=1e-6)


@pytest.mark.parametrize(
    ("op", "shapes", "words"),
    [
        (HOLDING, [(4, 4), (2, 7)], r"points must have shape \[..., N, 3\]"),
        (HOLDING, [(2, 4, 3), (2, 7)], r"boxes must have shape \[2, M, 7\]"),
        (PAIRWISE, [(3, 7), (3, 9)], r"boxes2 must have shape \[K, 7\]"),
        (PAIRED, [(3, 5), (3, 5)], r"paired_iou_3d: boxes1 must have shape \[..., 7\]"),
        (PAIRED, [(3, 7), (2, 7)], "paired_iou_3d: .* must have shapes that broadcast"),
    ],
)
def test_bad_arguments(front, op, shapes, words):
    with pytest.raises(ValueError, match=words):
        front.call(op, *map(np.ones, shapes))
