"""Images with so many boxes that the CPU settles them in parts."""

import numpy as np
import pytest
from reference import nms as reference
from support.data import torch_threads
from support.fronts import TorchFront
from support.platforms import EMULATORS

from benchmarks.operators import workloads

COUNT, SIDE = 20_000, 4000


def crowd(rng):
    return workloads.clustered_boxes(rng, COUNT, COUNT // 5, SIDE, SIDE, (8, 64))[0]


def lattice(rng):
    """Ties, and chains of rivals that run across every border."""
    low = rng.integers(-110, 110, (COUNT, 2))
    return np.hstack([low, low + rng.choice([1, 2, 2, 4], (COUNT, 2))]).astype(np.float32)


def strange(rng):
    odd = np.float32([np.nan, np.inf, -np.inf, 0, 1e-42, 3e38, -3e38, 1e12])
    return np.where(rng.random((COUNT, 4)) < 0.005, rng.choice(odd, (COUNT, 4)), crowd(rng))


def pile_on_borders(rng):
    """More open boxes than a part takes."""
    boxes = crowd(rng)
    boxes[:1500] = rng.normal([0, 100, SIDE, 110], 1, (1500, 4))
    return boxes


def many_huge(rng):
    boxes = crowd(rng)
    boxes[:6000] = rng.normal([0, 0, SIDE, SIDE], 300, (6000, 4))
    return boxes


@pytest.fixture
def large(kernels):
    if kernels in EMULATORS:
        pytest.skip("too many boxes for the emulator")
    with kernels.active(), torch_threads(3):
        yield TorchFront(kernels)


def in_one_pass(front, op, boxes, scores, threshold, **options):
    """Beside enough removed boxes, the limit looks like an early stop, which uses no parts."""

    def padded(array):
        return np.concatenate([array, *[np.zeros_like(array)] * 4])

    options = {"valid": np.ones(len(boxes), bool)} | options
    options = {name: padded(array) for name, array in options.items()}
    limit = {"max_output_size": len(boxes)}
    return front.padded(op, padded(boxes), padded(scores), threshold, **options, **limit).indices


def test_matches_reference(large):
    rng = np.random.default_rng(0)
    boxes, scores = crowd(rng), rng.random(COUNT, np.float32).round(3)
    np.testing.assert_array_equal(large.nms(boxes, scores, 0.1), reference.nms(boxes, scores, 0.1))


@pytest.mark.parametrize("op", ["nms", "nms_rotated"])
@pytest.mark.parametrize("scene", [crowd, lattice, strange, pile_on_borders, many_huge])
def test_parts_change_no_result(large, scene, op):
    rng = np.random.default_rng(0)
    boxes, scores = scene(rng), rng.random(COUNT, np.float32).round(3)
    with np.errstate(all="ignore"):
        boxes = boxes if op == "nms" else workloads.turned(boxes)
    for threshold, dtype, options in [
        (0.0, np.float32, {}),
        (0.25, np.float64, {"valid": rng.random(COUNT) < 0.95}),
        (0.5, np.float32, {}),
        (0.5, np.float32, {"idxs": rng.random(COUNT) < 0.03}),
        (0.3, np.float32, {"idxs": rng.integers(80, size=COUNT)}),
        (-1.0, np.float32, {"idxs": rng.integers(900, size=COUNT)}),
    ]:
        arguments = op, boxes.astype(dtype), scores, threshold
        expected = in_one_pass(large, *arguments, **options)
        np.testing.assert_array_equal(large.padded(*arguments, **options).indices, expected)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_images_and_a_limit(large, threads):
    rng = np.random.default_rng(0)
    boxes, scores = np.stack([crowd(rng), lattice(rng)]), rng.random((2, COUNT), np.float32)
    with torch_threads(threads):
        got = large.padded("nms", boxes, scores, 0.6, max_output_size=6000)
    assert got.count.tolist() == [6000, 6000]
    for indices, *image in zip(got.indices, boxes, scores, strict=True):
        np.testing.assert_array_equal(indices, in_one_pass(large, "nms", *image, 0.6)[:6000])
