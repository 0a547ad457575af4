import numpy as np
import pytest
import torch
import torchvision
from reference import nms as reference
from support.fronts import FLOAT_TYPES

from benchmarks.operators.workloads import clustered_boxes


def scene(count, seed=0, side=600, sides=(8, 128)):
    rng = np.random.default_rng(seed)
    boxes, _ = clustered_boxes(rng, count, count // 5 + 1, side, side, sides)
    return rng, boxes, rng.random(count, np.float32)


def check(front, boxes, scores, threshold, max_output_size=None, **kwargs):
    expected = reference.nms(boxes, scores, threshold, **kwargs)[:max_output_size]
    indices, count = front.padded_nms(
        boxes, scores, threshold, max_output_size=max_output_size, **kwargs
    )
    length = len(boxes) if max_output_size is None else max_output_size
    assert count == len(expected)
    np.testing.assert_array_equal(indices, [*expected, *[-1] * (length - len(expected))])


@pytest.mark.parametrize("count", [0, 1, 17, 300, 2500])
@pytest.mark.parametrize("threshold", [0.0, 0.3, 0.7])
def test_matches_reference(front, count, threshold):
    _, boxes, scores = scene(count)
    check(front, boxes, scores, threshold)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_matches_torchvision(front, dtype):
    rng, boxes, scores = scene(900)
    arrays = boxes.astype(dtype), scores.astype(dtype), rng.integers(5, size=900)
    tensors = [torch.from_numpy(array) for array in arrays]
    np.testing.assert_array_equal(
        front.nms(*arrays[:2], 0.5), torchvision.ops.nms(*tensors[:2], 0.5)
    )
    expected = torchvision.ops.batched_nms(*tensors, 0.5)
    np.testing.assert_array_equal(front.nms(*arrays[:2], 0.5, arrays[2]), expected)


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_float_types(front, dtype):
    _, boxes, scores = scene(700)
    check(front, boxes.astype(dtype), scores.astype(dtype), 0.4)


def test_float64_scores_make_the_compute_type_float64(front):
    boxes = np.float32([[0, 0, 10, 1], [0, 0, 3, 1]])
    assert front.nms(boxes, np.array([1, 1 + 1e-12]), 0.3).tolist() == [1, 0]
    assert front.nms(boxes, np.array([1, 1 + 1e-12]), 0.3 - 1e-12).tolist() == [1]


@pytest.mark.parametrize("threshold", [-0.1, 0, 0.25, 1 / 3, 0.5, 0.50002, 0.75, 1, np.nan])
def test_ties_on_a_lattice(front, threshold):
    """Whole coordinates put many IoUs on the threshold, and many centres on cell borders."""
    rng = np.random.default_rng(0)
    low = rng.integers(-24, 24, (1500, 2))
    boxes = np.hstack([low, low + rng.choice([1, 2, 2, 4], (1500, 2))]).astype(np.float32)
    check(front, boxes, rng.integers(-3, 4, 1500).astype(np.float32), threshold)


@pytest.mark.parametrize("threshold", [-0.5, 0, 0.1, 0.6])
def test_strange_boxes_and_scores(front, threshold):
    rng, boxes, scores = scene(1200)
    odd = np.float32([np.nan, -np.nan, np.inf, -np.inf, 0, -0.0, 1e-42, -1e-42, 3e38, -3e38, 1e12])
    boxes = np.where(rng.random(boxes.shape) < 0.05, rng.choice(odd, boxes.shape), boxes)
    scores = np.where(rng.random(1200) < 0.3, rng.choice(odd, 1200), scores)
    check(front, boxes, scores, threshold)


@pytest.mark.parametrize("threshold", [0, 0.05, 0.55])
@pytest.mark.parametrize("scale, shift", [(1, 0), (1e-24, 0), (1e15, 0), (1, 2e7)])
def test_sizes_over_many_orders_of_magnitude(front, threshold, scale, shift):
    _, boxes, scores = scene(1200, side=30000, sides=(0.05, 15000))
    check(front, boxes * np.float32(scale) + np.float32(shift), scores, threshold)


@pytest.mark.parametrize("limit", [0, 1, 40, 700, 5000])
def test_max_output_size(front, limit):
    rng, boxes, scores = scene(4000, side=300)
    check(front, boxes, scores, 0.3, limit)
    check(front, boxes, scores.round(1), 0.5, limit, idxs=rng.integers(3, size=4000))


def test_removed_boxes_suppress_nothing(front):
    rng, boxes, scores = scene(1500)
    scores[::50], scores[1::50] = np.nan, np.float32(0.3)
    valid = rng.random(1500) < 0.7
    check(front, boxes, scores, 0.4, score_threshold=0.3)
    check(front, boxes, scores, 0.4, valid=valid)
    check(front, boxes, scores, 0.4, 50, score_threshold=0.9, valid=valid, idxs=np.arange(1500) % 3)
    check(front, boxes, scores, 0.4, valid=np.zeros(1500, bool))


@pytest.mark.parametrize(
    "ids",
    [
        np.int8([-1, 0, 127]),
        np.uint8([255, 0, 1]),
        np.int16([256, 0, 512]),
        np.int32([2**24, 2**24 + 1, -5]),
        np.int64([2**32, 0, 2**62]),
        np.float32([0.0, -0.0, 0.5]),
        np.array([True, False]),
    ],
    ids=lambda ids: str(ids.dtype),
)
def test_class_ids_of_any_type(front, ids):
    rng, boxes, scores = scene(600)
    check(front, boxes, scores, 0.3, idxs=rng.choice(ids, 600))


@pytest.mark.parametrize("classes", [7, 7000])
def test_many_boxes_in_classes(front, classes):
    rng, boxes, scores = scene(7000, side=400)
    check(front, boxes, scores.round(2), 0.4, idxs=rng.integers(classes, size=7000))


def test_batch_axes(front):
    rng, boxes, scores = scene(6 * 90, side=200)
    boxes, scores = boxes.reshape(2, 3, 90, 4), scores.reshape(2, 3, 90)
    idxs, valid = rng.integers(2, size=scores.shape), rng.random(scores.shape) < 0.8
    indices, counts = front.padded_nms(
        boxes, scores, 0.2, idxs=idxs, valid=valid, max_output_size=80
    )
    assert indices.shape == (2, 3, 80) and counts.shape == (2, 3)
    for at in np.ndindex(2, 3):
        expected = reference.nms(boxes[at], scores[at], 0.2, idxs[at], valid=valid[at])
        np.testing.assert_array_equal(indices[at][: counts[at]], expected)
    indices, counts = front.padded_nms(boxes[:0], scores[:0], 0.2)
    assert indices.shape == (0, 3, 90) and counts.shape == (0, 3)


def test_integer_boxes_and_scores(front):
    boxes = np.int32([[0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
    assert front.nms(boxes, np.int32([1, 2, 0]), 0.5).tolist() == [1, 2]


@pytest.mark.parametrize(
    "change, message",
    [
        (dict(boxes=np.ones((3, 5), np.float32)), r"boxes must have shape \[K, 4\], got \[3, 5\]"),
        (dict(boxes=np.ones(4, np.float32)), r"boxes must have shape \[K, 4\]"),
        (dict(boxes=np.ones((3, 4), np.complex64)), "boxes must be float16"),
        (dict(scores=np.ones(2, np.float32)), r"scores must have shape \[3\], got \[2\]"),
        (dict(scores=np.ones((3, 1), np.float32)), r"scores must have shape \[3\]"),
        (dict(idxs=np.ones(4, np.int32)), r"idxs must have shape \[3\]"),
        (dict(idxs=np.ones(3, np.complex64)), "idxs must be boolean, integers .* got complex64"),
        (dict(valid=np.ones(4, bool)), r"valid must have shape \[3\]"),
        (dict(valid=np.ones(3, np.int32)), "valid must be boolean"),
        (dict(max_output_size=-1), "max_output_size must be at least 0"),
        (dict(max_output_size=2**31), "max_output_size must .* below 2\\^31"),
    ],
)
def test_bad_arguments_are_named(front, change, message):
    good = dict(boxes=np.ones((3, 4), np.float32), scores=np.ones(3, np.float32), iou_threshold=0.5)
    with pytest.raises(ValueError, match=message):
        front.padded_nms(**{**good, **change})
