import numpy as np
import pytest
import torch
import torchvision
from reference import rotated as reference
from support.data import assert_close, normal
from support.fronts import FLOAT_TYPES, LAYOUTS

OP = "roi_align_rotated"


def random_rois(rng, count, shape, scale=1.0):
    images, _, height, width = shape
    bounds = (
        (0, images),
        (-2, width + 2),
        (-2, height + 2),
        (0.3, width),
        (0.3, height),
        (-400, 400),
    )
    rois = np.stack([rng.uniform(*pair, count) for pair in bounds], 1)
    return rois / [1, scale, scale, scale, scale, 1]


def check(front, features, rois, size, scale, ratio, layout="NCHW"):
    settings = size, scale, ratio
    got = front.call(OP, features, rois, *settings, layout=layout)
    assert_close(got, reference.align(features, rois, *settings), features.dtype)
    grad = normal(np.random.default_rng(1), got.shape).astype(got.dtype)
    (gradient,) = front.vjp(OP, grad, features, rois, *settings, layout=layout)
    assert_close(
        gradient, reference.align_gradient(grad, features.shape, rois, scale, ratio), features.dtype
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_float_types(front, dtype, layout):
    rng, shape = np.random.default_rng(0), (2, 20, 9, 11)
    rois = random_rois(rng, 12, shape, 0.5).astype(
        np.float64 if dtype == np.float64 else np.float32
    )
    check(front, normal(rng, shape).astype(dtype), rois, (2, 3), 0.5, 2, layout)


@pytest.mark.parametrize(
    ("shape", "count", "size", "ratio", "layout"),
    [
        ((1, 3, 30, 40), 5, (3, 2), -1, "NCHW"),
        ((3, 70, 7, 6), 4, (9, 8), 1, "NCHW"),
        ((1, 133, 12, 5), 6, (1, 1), 0, "NHWC"),
        ((1, 1, 1, 1), 6, (2, 2), 3, "NHWC"),
        ((2, 19, 24, 28), 3, (1, 2), 1, "NCHW"),
        ((2, 19, 24, 28), 3, (2, 1), 2, "NHWC"),
    ],
)
def test_shapes(front, shape, count, size, ratio, layout):
    rng = np.random.default_rng(2)
    features = normal(rng, shape).astype(np.float64)
    check(front, features, random_rois(rng, count, shape), size, 1.0, ratio, layout)


def test_a_few_small_boxes_on_a_large_map(front):
    rois = np.array([[0, 5, 6, 4, 3, 30], [0, 20, 15, 3, 5, -70], [0, 23, 0, 6, 6, 45.0]])
    check(front, np.random.default_rng(0).standard_normal((1, 5, 20, 24)), rois, (2, 2), 1.0, 2)


@pytest.mark.parametrize("ratio", [-1, 2])
def test_right_angles_are_aligned_roi_align(front, ratio):
    rng, shape = np.random.default_rng(0), (2, 3, 10, 12)
    features, rois = normal(rng, shape).astype(np.float64), random_rois(rng, 9, shape)
    corners = np.c_[rois[:, 0], rois[:, 1:3] - rois[:, 3:5] / 2, rois[:, 1:3] + rois[:, 3:5] / 2]
    tensors = map(torch.from_numpy, (features, corners))
    expected = torchvision.ops.roi_align(*tensors, 3, 1.0, ratio, True).numpy()
    for quarters in range(4):
        turned = np.c_[
            rois[:, :3], rois[:, 4:2:-1] if quarters % 2 else rois[:, 3:5], [90 * quarters] * 9
        ]
        got = front.call(OP, features, turned, 3, 1.0, ratio)
        assert_close(np.rot90(got, quarters, (2, 3)), expected)


def test_a_huge_box_visits_only_the_map(front):
    features = np.ones((1, 1, 6, 8))
    rois = np.array([[0, 4, 3, 300, 200, 37], [0, 4.25, 3.25, 1.6e7, 1.6e7, 90]])
    got = front.call(OP, features, rois, 1)
    assert_close(got[:1], reference.align(features, rois[:1], (1, 1)))
    assert got[1].item() * 1.6e7**2 == pytest.approx(7 * 9)


def test_padding_bad_boxes_and_empty_ones(front):
    good = [0, 2, 2, 3, 2, 30]
    rois = [good, [-1, *[np.nan] * 5], [0, 2, 2, 0, 2, 30], [0, 2, 2, -3, 2, 30]]
    rois += [
        [bad if i == j else n for j, n in enumerate(good)]
        for bad in (np.nan, np.inf)
        for i in range(1, 6)
    ]
    rois, features = np.float32([*rois, [0, 2, 2, 1e8, 2, 0]]), np.ones((1, 2, 5, 5), np.float32)
    got = front.call(OP, features, rois, 1)
    np.testing.assert_allclose(got[:, 0, 0, 0], [1, 0, 0, 0, *[np.nan] * 11], rtol=1e-6)
    (gradient,) = front.vjp(OP, np.ones_like(got), features, rois, 1)
    assert gradient.sum() == pytest.approx(2)


def test_a_bad_batch_index(front):
    call = np.ones((1, 1, 4, 4), np.float32), np.float32([[1, 2, 2, 2, 2, 0]]), 1
    if front.raises_on_bad_index:
        with pytest.raises(ValueError, match="box 0 has batch index 1, but the batch size is 1"):
            front.call(OP, *call)
    else:
        assert np.isnan(front.call(OP, *call)).all()


def test_a_pixel_that_no_sample_touches_does_not_leak(front):
    features = np.full((1, 3, 9, 9), np.nan, np.float32)
    features[..., 2:7, 2:7] = 1
    assert_close(
        front.call(OP, features, np.float32([[0, 4.5, 4.5, 3, 2, 20]]), 2),
        np.ones((1, 3, 2, 2), np.float32),
    )


def test_every_form_of_boxes(front):
    rng, shape = np.random.default_rng(0), (2, 2, 6, 7)
    features, rois = normal(rng, shape), np.float32(random_rois(rng, 6, shape))
    rois[:, 0], grouped = [0, 0, 0, 1, 1, 1], rois[:, 1:].reshape(2, 3, 5)
    expected = front.call(OP, features, rois, 2)
    assert_close(front.call(OP, features, list(grouped), 2), expected)
    assert_close(front.call(OP, features, grouped, 2), expected.reshape(2, 3, 2, 2, 2))
    with pytest.raises(ValueError, match=r"must have shape \[K, 6\]"):
        front.call(OP, features, rois[:, :5], 2)


@pytest.mark.parametrize(
    ("shape", "count"), [((2, 3, 4, 4), 0), ((0, 3, 4, 4), 0), ((2, 0, 4, 4), 2)]
)
def test_empty_axes(front, shape, count):
    features, rois = np.ones(shape, np.float32), np.ones((count, 6), np.float32)
    got = front.call(OP, features, rois, 2)
    assert got.shape == (count, shape[1], 2, 2)
    np.testing.assert_array_equal(front.vjp(OP, got, features, rois, 2)[0], np.zeros(shape))
