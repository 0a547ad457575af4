import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from reference import volumes
from support import strategies
from support.data import assert_close, normal
from support.example import Operator
from support.fronts import FLOAT_TYPES, LAYOUTS

import xla_ops
from torch_bridge import ops

ALIGN = "roi_align_volumetric"


def cuboids(rng, *shape, side=4):
    low = rng.uniform(0, side, (*shape, 3))
    return np.concatenate([low, low + rng.uniform(2, 5, low.shape)], -1)


def random_rois(rng, count, shape):
    """From under a voxel to beyond the volume: some off its edges, some inverted, some whole."""
    extent = np.array(shape[:1:-1])
    centre = rng.uniform(-0.1, 1.1, (count, 3)) * extent
    size = np.exp(rng.uniform(np.log(0.3), np.log(1.5 * extent), (count, 3)))
    size *= np.where(rng.random((count, 3)) < 0.08, -1, 1)
    corners = np.hstack([centre - size / 2, centre + size / 2])
    corners = np.where(rng.random((count, 1)) < 0.25, np.round(2 * corners) / 2, corners)
    return np.hstack([rng.integers(-1, shape[0], size=(count, 1)), corners])


@st.composite
def overlaps(draw):
    batch, bounds = (
        draw(st.lists(strategies.sizes, max_size=1)),
        ([0] * 3 + [8] * 3, [12] * 3 + [20] * 3),
    )
    boxes = [draw(strategies.tensors([*batch, draw(strategies.counts), 6], *bounds)) for _ in "ab"]
    return strategies.Call("box_iou_volumetric", boxes, {})


@st.composite
def poolings(draw):
    sides = [draw(st.sampled_from([3, 1, 2, 5])) for _ in "zyx"]
    shape = [draw(strategies.sizes), draw(strategies.depths), *sides]
    bounds = (
        [-1.2, -2, -2, -2, 0, 0, 0],
        [shape[0] - 0.3, *sides[::-1], *(n + 1 for n in sides[::-1])],
    )
    rois = draw(strategies.tensors((draw(strategies.counts), 7), *bounds))
    ratio, bins = draw(st.integers(-1, 3)), draw(st.tuples(*[st.integers(1, 3)] * 3))
    args = [
        draw(strategies.tensors(shape)),
        rois,
        bins,
        draw(strategies.scales),
        ratio,
        draw(st.booleans()),
    ]
    return strategies.Call(ALIGN, args, {}, (0,), sampling_ratio=2 * ratio)


def _volume_and_boxes(rng, images, size):
    return [rng.standard_normal((images, 4, 3, 4, 5)), cuboids(rng, images, size)]


def _align(module):
    return lambda *arrays, **more: module.roi_align_volumetric(*arrays, (1, 2, 2), 0.5, **more)


def _two_sets(rng, images, size):
    """Their sines are boxes that overlap too."""
    return [cuboids(rng, images, count, side=2) / 5 for count in (size, 2)]


def _detections(rng, images, size):
    shape = images, 4 * size
    return [
        cuboids(rng, *shape, side=2),
        rng.random(shape),
        rng.integers(2, size=shape, dtype=np.int32),
    ]


EXAMPLES = [
    Operator(ALIGN, _volume_and_boxes, _align(xla_ops), _align(ops), (0,), calls=poolings()),
    Operator(
        "box_iou_volumetric",
        _two_sets,
        xla_ops.box_iou_volumetric,
        ops.box_iou_volumetric,
        (0, 1),
        typed_like=None,
        has_own_gradient=False,
        calls=overlaps(),
    ),
    Operator(
        "padded_nms_volumetric",
        _detections,
        lambda b, s, c, **more: xla_ops.nms_volumetric(b, s, 0.3, c, **more).indices,
        lambda b, s, c: ops.padded_nms_volumetric(b, s, 0.3, idxs=c).indices,
        calls=strategies.selection("padded_nms_volumetric"),
    ),
    Operator(
        "nms_volumetric",
        lambda rng, _, size: [array[0] for array in _detections(rng, 1, size)[:2]],
        None,
        lambda *tensors: ops.nms_volumetric(*tensors, 0.3),
        has_fixed_shape=False,
        calls=strategies.selection("nms_volumetric"),
    ),
]


def check_align(front, shape, count, bins, *settings, dtype=np.float32, layout="NCHW"):
    rng = np.random.default_rng(0)
    input, rois = normal(rng, shape, dtype), random_rois(rng, count, shape).astype(dtype)
    grad = normal(rng, (count, shape[1], *np.broadcast_to(bins, 3)), dtype)
    pooled, gradient = volumes.roi_align_and_gradient(input, rois, grad, bins, *settings)
    args = input, rois, bins, *settings
    assert_close(front.call(ALIGN, *args, layout=layout), pooled, dtype)
    assert_close(front.vjp(ALIGN, grad, *args, layout=layout)[0], gradient, dtype)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_float_types(front, dtype, layout):
    check_align(front, (2, 20, 4, 5, 6), 9, (2, 1, 3), 1.0, 2, True, dtype=dtype, layout=layout)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("shape", "bins", "settings"),
    [
        ((2, 3, 3, 4, 37), (2, 3, 9), (1.0, -1, True)),
        ((1, 1, 7, 6, 5), 3, (0.5, -1, False)),
        ((3, 8, 1, 1, 1), (1, 2, 2), (1.0, 3, False)),
        ((1, 4, 2, 3, 70), (1, 2, 2), (1.0, 1, True)),
    ],
    ids=str,
)
def test_align_settings(front, shape, bins, settings, layout):
    check_align(front, shape, 40, bins, *settings, layout=layout)


def test_align_takes_each_form_of_boxes(front):
    input, boxes = _volume_and_boxes(np.random.default_rng(0), 2, 3)
    rois = np.hstack([np.repeat([[0], [1]], 3, 0), boxes.reshape(6, 6)])
    expected = front.call(ALIGN, input, rois, 2)
    assert_close(front.call(ALIGN, input, boxes, 2), expected.reshape(2, 3, 4, 2, 2, 2))
    assert_close(front.call(ALIGN, input, [boxes[0], boxes[1, :1]], 2), expected[:4])
    assert front.call(ALIGN, input, rois[:0], 2).shape == (0, 4, 2, 2, 2)
    np.testing.assert_array_equal(front.vjp(ALIGN, expected[:0], input, rois[:0], 2)[0], 0 * input)


def test_align_of_bad_boxes(front):
    input, box = np.ones((1, 1, 2, 2, 2), np.float32), [0, 0, 0, 1, 1, 1]
    rois = np.float32([[0, *box], [-1, *box], [0, *box[:5], np.nan], [0, 0, 0, -1e30, 1, 1, 1]])
    np.testing.assert_array_equal(front.call(ALIGN, input, rois, 1).ravel(), [1, 0, np.nan, np.nan])
    assert front.vjp(ALIGN, np.ones((4, 1, 1, 1, 1), np.float32), input, rois, 1)[0].sum() == 1
    if front.raises_on_bad_index:
        with pytest.raises(ValueError, match="box 0 has batch index 1"):
            front.call(ALIGN, input, np.float32([[1, *box]]), 1)
    else:
        assert np.isnan(front.call(ALIGN, input, np.float32([[1, *box]]), 1)).all()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_voxel_between_samples_is_not_read(front, layout):
    input = np.full((1, 2, 6, 6, 6), np.nan, np.float32)
    input[:, :, 1::3, 1::3, 1::3] = 1
    pooled = front.call(
        ALIGN, input, np.float32([[0, 0, 0, 0, 6, 6, 6]]), 1, 1.0, 2, True, layout=layout
    )
    np.testing.assert_array_equal(pooled, 1)


@pytest.mark.parametrize("dtype", [*FLOAT_TYPES, np.dtype(np.int32)], ids=str)
def test_iou(front, dtype):
    rng = np.random.default_rng(0)
    first, second = (cuboids(rng, 2, count).astype(dtype) for count in (131, 515))
    first[0, 0], second[0, 0], first[0, 1, 5] = 1, 2, -3
    got = front.call("box_iou_volumetric", first, second)
    assert_close(got, volumes.box_iou(first, second))
    assert front.call("box_iou_volumetric", first[:, :0], second).shape == (2, 0, 515)


def test_gradients_of_iou(front):
    rng = np.random.default_rng(0)
    boxes, grad = [cuboids(rng, 5), cuboids(rng, 4)], rng.standard_normal((5, 4))
    steps = [1e-6 * rng.standard_normal(x.shape) for x in boxes]
    ahead, behind = (
        volumes.box_iou(*(x + sign * dx for x, dx in zip(boxes, steps, strict=True)))
        for sign in (1, -1)
    )
    gradients = front.vjp("box_iou_volumetric", grad, *boxes, wrt=(0, 1))
    change = sum(map(np.vdot, gradients, steps))
    np.testing.assert_allclose(change, np.vdot(grad, ahead - behind) / 2, rtol=1e-6)


def expected_nms(boxes, scores, threshold, **kwargs):
    return volumes.suppress(
        lambda i: volumes.box_iou(boxes[i : i + 1], boxes)[0], scores, threshold, **kwargs
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("threshold", [0.1, 0.5, 0.0, -1.0])
def test_nms(front, threshold, dtype):
    rng = np.random.default_rng(0)
    boxes, scores = (
        cuboids(rng, 1100, side=16).astype(dtype),
        rng.random(1100).round(2).astype(dtype),
    )
    boxes[::2] = boxes[::2].round()  # Some IoUs equal the threshold.
    boxes[3, 5], boxes[4, 2], boxes[5, 3:], boxes[6, 5] = np.nan, 99, boxes[5, :3], np.inf
    indices, count = front.padded("nms_volumetric", boxes, scores, threshold)
    assert indices[:count].tolist() == expected_nms(boxes, scores, threshold)


def test_nms_keywords(front):
    rng = np.random.default_rng(0)
    boxes, scores, idxs = _detections(rng, 3, 10)
    valid = rng.random(scores.shape) < 0.8
    keywords = dict(idxs=idxs, valid=valid, score_threshold=0.2, max_output_size=9)
    indices, counts = front.padded("nms_volumetric", boxes, scores, 0.3, **keywords)
    for i in range(3):
        kept = expected_nms(
            boxes[i], scores[i], 0.3, idxs=idxs[i], valid=valid[i] & (scores[i] > 0.2)
        )
        assert (indices[i].tolist(), counts[i]) == ((kept + [-1] * 9)[:9], min(len(kept), 9))


@pytest.mark.ci
@pytest.mark.parametrize("scale", [(40, 40, 1), (1, 1, 40), (4, 4, 4)], ids=str)
def test_nms_of_many_boxes(scale):
    """Enough for the CPU's parts, and for its cells by size."""
    rng = np.random.default_rng(0)
    low = rng.uniform(0, 8, (7000, 3)) * scale
    boxes = np.float32(np.hstack([low, low + 2 ** rng.uniform(0, 2.5, low.shape)]))
    scores = rng.random(7000, np.float32)
    kept = ops.nms_volumetric(torch.from_numpy(boxes), torch.from_numpy(scores), 0.2)
    assert kept.tolist() == expected_nms(boxes, scores, 0.2)


@pytest.mark.parametrize(
    ("op", "shapes", "settings", "words"),
    [
        ("box_iou_volumetric", [(3, 4), (3, 6)], [], r"boxes1 must have shape \[K, 6\]"),
        ("box_iou_volumetric", [(2, 3, 6), (3, 6)], [], r"boxes2 must have shape \[2, K, 6\]"),
        ("nms_volumetric", [(3, 7), (3,)], [0.5], r"boxes must have shape \[K, 6\]"),
        (ALIGN, [(1, 2, 3, 3), (1, 7)], [2], "input must have 5 axes"),
        (ALIGN, [(1, 2, 3, 3, 3), (1, 5)], [2], r"must have shape \[K, 7\]"),
        (ALIGN, [(1, 2, 3, 3, 3), (1, 7)], [(2, 2)], "output_size must be an integer or three"),
        (ALIGN, [(1, 2, 3, 3, 3), (1, 7)], [0], "output_size must be at least 1"),
        (ALIGN, [(1, 2, 3, 3, 3), (1, 7)], [1024], r"with a product below 2\^30"),
        (ALIGN, [(1, 2, 0, 3, 3), (1, 7)], [2], "the sides of input must be at least 1"),
    ],
)
def test_bad_arguments(front, op, shapes, settings, words):
    with pytest.raises(ValueError, match=words):
        front.call(op, *map(np.zeros, shapes), *settings)
