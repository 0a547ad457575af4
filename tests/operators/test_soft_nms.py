import numpy as np
import pytest
from reference.nms import soft_nms
from support.data import assert_close
from support.fronts import FLOAT_TYPES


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


def test_the_best_box_is_taken_whatever_its_score(front):
    assert front.padded("soft_nms", *detections(5, 90), min_score=2.0).count == 1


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
