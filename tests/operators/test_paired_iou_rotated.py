import itertools

import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from reference.rotated import paired
from support import strategies
from support.data import assert_close
from support.example import Operator
from support.fronts import FLOAT_TYPES

import xla_ops
from torch_bridge import ops

OP = "paired_iou_rotated"
each_mode = pytest.mark.parametrize("mode", ["iou", "iof"])


def near_pairs(rng, *shape):
    low, high = [0, 0, 3, 3, -400], [6, 6, 12, 12, 400]
    return [rng.uniform(low, high, (*shape, 5)) for _ in "ab"]


@st.composite
def calls(draw):
    shape = draw(st.lists(strategies.counts, max_size=2))
    # Halves would put edges on one another, where rounding picks the one-sided slope.
    rng, dtype = np.random.default_rng(draw(st.integers(0, 99))), st.sampled_from(strategies.FLOATS)
    boxes = [torch.from_numpy(x).to(draw(dtype)) for x in near_pairs(rng, *shape)]
    mode = draw(st.sampled_from(["iou", "iof"]))
    return strategies.Call(
        OP, [draw(strategies.in_any_layout(x)) for x in boxes], {"mode": mode}, (0, 1)
    )


def _small_pairs(rng, *shape):
    """Their sines are boxes that overlap too."""
    return [rng.uniform([0, 0, 1, 1, -90], [0.5, 0.5, 2.5, 2.5, 90], (*shape, 5)) for _ in "ab"]


EXAMPLES = [
    Operator(
        OP,
        _small_pairs,
        xla_ops.paired_iou_rotated,
        ops.paired_iou_rotated,
        (0, 1),
        typed_like=None,
        calls=calls(),
    )
]


def slopes(pair, mode, step):
    """Shapely's, to one side: `[2, ..., 5]`."""
    pair, found = np.float64(pair), np.zeros(np.shape(pair))
    for box, column in itertools.product(range(2), range(5)):
        moved = pair.copy()
        moved[box, ..., column] += step
        found[box, ..., column] = (paired(*moved, mode, 1e-13) - paired(*pair, mode, 1e-13)) / step
    return found


def gradients(front, pair, mode):
    return np.float64(
        front.vjp(OP, np.ones(pair[0].shape[:-1], pair[0].dtype), *pair, wrt=(0, 1), mode=mode)
    )


@each_mode
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_values_and_gradients(front, dtype, mode):
    pair = [x.astype(dtype) for x in near_pairs(np.random.default_rng(0), 3, 29)]
    pair[0][0, :5, 0] += 30
    pair[1][1, :5, 2:4] *= -1
    got = front.call(OP, *pair, mode=mode)
    assert got.dtype == (np.float64 if dtype == np.float64 else np.float32)
    np.testing.assert_allclose(got, paired(*pair, mode), atol=2e-9 if dtype == np.float64 else 3e-6)
    assert_close(got, front.call("box_iou_rotated", *pair, mode=mode).diagonal(0, 1, 2))
    grad = np.random.default_rng(1).standard_normal(got.shape).astype(got.dtype)
    expected = (slopes(pair, mode, 1e-5) + slopes(pair, mode, -1e-5)) / 2 * grad[..., None]
    rounding = {2: 2**-7, 4: 1e-5, 8: 0}[dtype.itemsize]
    for found, wanted in zip(
        front.vjp(OP, grad, *pair, wrt=(0, 1), mode=mode), expected, strict=True
    ):
        assert found.dtype == dtype
        np.testing.assert_allclose(np.float64(found), wanted, rounding, 2e-6)


CORNERS = [
    ([1, 2, 4, 2, 0], [1, 2, 4, 2, 0]),
    ([1, 2, 4, 2, 33], [1, 2, 4, 2, 33]),
    ([1, 2, 4, 2, 30], [1, 2, 2, 4, 120]),
    ([0, 0, 4, 2, 0], [1, 0, 4, 2, 0]),
    ([0, 0, 4, 4, 90], [1, 1, 2, 2, 180]),
    ([0, 0, 4, 2, 0], [4, 0, 4, 2, 0]),
    ([0, 0, 10, 2, 30], [3**0.5, -1, 10, 2, 30]),
    ([0, 0, 2, 2, 0], [0, 0, 2**0.5, 2**0.5, 45]),
]


@each_mode
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_at_a_corner_the_gradient_is_between_the_one_sided_slopes(front, dtype, mode):
    pair = np.array(CORNERS).swapaxes(0, 1)
    sides = [slopes(pair, mode, step) for step in (1e-5, -1e-5)]
    got = gradients(front, [*pair.astype(dtype)], mode)
    assert ((np.minimum(*sides) - 1e-4 <= got) & (got <= np.maximum(*sides) + 1e-4)).all()
    if mode == "iou":
        np.testing.assert_allclose(got[:, :2], 0, atol=1e-6)  # A perfect box is left where it is.


@each_mode
def test_a_corner_that_barely_enters_has_its_gradient(front, mode):
    """The area falls with the square of the depth and is lost in rounding. The slope is not."""
    rng, count = np.random.default_rng(0), 200
    depth, degrees = 10 ** rng.uniform(-4, -2.5, count), rng.uniform(15, 75, count)
    width, height = rng.uniform(3, 12, (2, count))
    reach = (width * np.cos(np.radians(degrees)) + height * np.sin(np.radians(degrees))) / 2
    entering = np.stack([5 + reach - depth, rng.uniform(-2, 2, count), width, height, degrees], -1)
    both = np.float32([entering, [[0, 0, 10, 20, 0]] * count])
    pair = [np.concatenate(both), np.concatenate(both[::-1])]
    expected = (slopes(pair, mode, 1e-6) + slopes(pair, mode, -1e-6)) / 2
    np.testing.assert_allclose(gradients(front, pair, mode), expected, atol=5e-7)


@each_mode
def test_padding_and_bad_boxes_get_no_gradient(front, mode):
    good, others = (
        [0, 0, 2, 2, 10],
        [[0] * 5, [0, 0, 0, 2, 0], [9, 9, 2, 2, 0], [np.nan] * 5, [np.inf] * 5],
    )
    first, second = (
        np.float32([*others, *[good] * 5, others[0]]),
        np.float32([*[good] * 5, *others, others[0]]),
    )
    values = [0, 0, 0, np.nan, np.nan] * 2 + [0]
    np.testing.assert_array_equal(front.call(OP, first, second, mode=mode), values)
    np.testing.assert_array_equal(gradients(front, [first, second], mode), 0)


def test_boxes_broadcast(front):
    first, second = near_pairs(np.random.default_rng(0), 4)
    got = front.call(OP, first[:3, None], second)
    assert_close(got, front.call("box_iou_rotated", first[:3], second))
    _, of_one = front.vjp(OP, np.ones(4), first, second[0], wrt=(0, 1))
    assert_close(of_one, gradients(front, [first, second[[0] * 4]], "iou")[1].sum(0))
    assert front.call(OP, first[:0], second[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("shapes", "mode", "words"),
    [
        ([(3, 4), (3, 4)], "iou", r"boxes1 must have shape \[..., 5\]"),
        ([(3, 5), (2, 5)], "iou", "must have shapes that broadcast"),
        ([(3, 5), (3, 5)], "giou", 'mode must be "iou" or "iof"'),
    ],
)
def test_bad_arguments(front, shapes, mode, words):
    with pytest.raises(ValueError, match=words):
        front.call(OP, *map(np.ones, shapes), mode=mode)
