import jax
import numpy as np
import pytest
import torch
from reference.nms import soft_nms
from support.data import assert_close
from support.fronts import FLOAT_TYPES

import xla_ops
from torch_bridge import ops


def detections(count, side, dtype=np.float32, seed=0):
    rng = np.random.default_rng(seed)
    low = rng.uniform(0, side, (count, 2))
    boxes = np.c_[low, low + rng.uniform(5, 25, (count, 2))]
    return boxes.astype(dtype), rng.random(count).round(2).astype(dtype)


def check(front, boxes, scores, **settings):
    indices, kept, count = front.padded("soft_nms", boxes, scores, **settings)
    expected, lowered = soft_nms(boxes, scores, **settings)
    assert indices.tolist() == expected + [-1] * (len(boxes) - len(expected))
    assert count == len(expected) and not kept[count:].any()
    assert_close(kept[:count], lowered, scores.dtype)


@pytest.mark.parametrize("method", ["linear", "gaussian"])
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_float_types(front, dtype, method):
    check(front, *detections(70, 30, dtype), method=method, min_score=0.05)


@pytest.mark.parametrize(
    "settings", [dict(iou_threshold=0.1, min_score=0.3), dict(method="gaussian", sigma=0.02)]
)
def test_a_crowd_that_thins_out(front, settings):
    check(front, *detections(600, 50, np.float64), **settings)


def test_an_iou_equal_to_the_threshold_lowers_and_a_score_equal_to_the_least_stays(front):
    boxes, scores = np.float32([[0, 0, 2, 2], [0, 0, 2, 1]]), np.float32([1, 0.5])
    got = front.padded("soft_nms", boxes, scores, 0.5, min_score=0.25)
    assert got.scores.tolist() == [1, 0.25]


def test_an_image_with_no_score_as_high_as_the_least_keeps_nothing(front):
    boxes, scores = detections(10, 90)
    scores = np.float32([[0.1, 0.2, 0, 0, 0], [0.1, 0.25, 0, 0, 0]])
    got = front.padded("soft_nms", boxes.reshape(2, 5, 4), scores, min_score=0.25)
    assert got.count.tolist() == [0, 1] and got.indices[:, 0].tolist() == [-1, 1]
    assert not got.scores[0].any()


def test_a_stored_program_still_keeps_the_best_box():
    arguments = torch.ones(1, 4), torch.zeros(1), 0.3, 0.5, 0.25, "linear", None
    assert torch.ops.xla_ops.soft_nms(*arguments)[0].tolist() == [0]
    for function in (ops.soft_nms, torch.jit.script(ops.soft_nms)):
        assert function(*arguments[:2])[0].tolist() == []


@pytest.mark.cases(quick=1)
@pytest.mark.parametrize("method", ["linear", "gaussian"])
def test_gradients_are_the_slopes_of_the_scores(method):
    arrays = detections(9, 12, np.float64)
    weights, settings = np.arange(1.0, 10), dict(method=method, min_score=0.05)
    tensors = [torch.tensor(x, requires_grad=True) for x in arrays]
    assert torch.autograd.gradcheck(lambda *xs: ops.soft_nms(*xs, **settings)[1], tensors)
    (ops.padded_soft_nms(*tensors, **settings).scores @ torch.tensor(weights)).backward()
    with jax.enable_x64():
        got = jax.grad(lambda *xs: xla_ops.soft_nms(*xs, **settings).scores @ weights, (0, 1))(
            *arrays
        )
    for gradient, tensor in zip(got, tensors, strict=True):
        assert tensor.grad.any()
        np.testing.assert_allclose(gradient, tensor.grad, atol=1e-12)


@pytest.mark.ci
def test_odd_boxes_spoil_no_gradient():
    boxes = [[0, 0, 2, 2], [0, 0, 2, 2], [np.nan, 0, 2, 2], [0, 0, np.inf, 2], [1, 1, 1, 1]]
    arrays = np.float32(boxes), np.float32([0.9, 0.8, 0.7, 0.6, 0.5])
    got = jax.grad(lambda *xs: xla_ops.soft_nms(*xs, min_score=0).scores.sum(), (0, 1))(*arrays)
    assert not got[0].any() and got[1].tolist() == [1, 0, 1, 1, 1]


def test_odd_boxes_and_scores(front):
    boxes, scores = detections(12, 8)
    boxes[:4] = [[np.nan, 0, 9, 9], [9, 9, 0, 0], [3, 3, 3, 3], [0, 0, np.inf, 9]]
    scores[5:11] = [np.nan, -0.0, 0.0, -0.5, -np.inf, np.inf]
    check(front, boxes, scores, iou_threshold=0.0, min_score=-np.inf)


@pytest.mark.parametrize("limit", [0, 4, 30])
def test_leading_axes_and_a_limit(front, limit):
    boxes, scores = detections(40, 12)
    boxes, scores = boxes.reshape(2, 20, 4), scores.reshape(2, 20) * np.float32([[1], [0.2]])
    got = front.padded("soft_nms", boxes, scores, min_score=0.1, max_output_size=limit)
    assert got.indices.shape == got.scores.shape == (2, limit)
    for image in range(2):
        expected = soft_nms(boxes[image], scores[image], min_score=0.1)[0][:limit]
        assert got.indices[image][got.mask[image]].tolist() == expected
        assert got.count[image] == len(expected)


def test_no_boxes(front):
    got = front.padded("soft_nms", *detections(0, 1), max_output_size=2)
    assert (got.indices.tolist(), got.scores.tolist(), got.count) == ([-1, -1], [0, 0], 0)


@pytest.mark.parametrize(
    ("settings", "words"),
    [(dict(method="naive"), "method must be"), (dict(method="gaussian", sigma=0.0), "sigma must")],
)
def test_bad_arguments(front, settings, words):
    with pytest.raises(ValueError, match=words):
        front.padded("soft_nms", *detections(3, 9), **settings)
