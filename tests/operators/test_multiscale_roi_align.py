import numpy as np
import pytest
import torch
import torchvision
from reference import roi_pool as reference
from support.data import assert_close, compute_type, normal, random_rois
from support.fronts import FLOAT_TYPES, LAYOUTS, to_numpy

OP = "multiscale_roi_align"
SCALES = [1 / 4, 1 / 8, 1 / 16]


def pyramid(dtype=np.float32, channels=5, count=40, scales=SCALES):
    rng = np.random.default_rng(0)
    maps = [normal(rng, (2, channels, int(96 * s), int(144 * s)), dtype) for s in scales]
    rois = random_rois(rng, count, (2, 0, 96, 144), dtype=compute_type(dtype))
    return maps, rois, normal(rng, (count, channels, 3, 2), dtype)


def check(front, maps, rois, grad, scales=SCALES, layout="NCHW", **kwargs):
    kwargs = {"canonical_scale": 32, **kwargs}
    pooled, gradients = reference.multiscale_roi_align(maps, rois, grad, (3, 2), scales, **kwargs)
    arguments = maps, rois, (3, 2), scales
    assert_close(front.call(OP, *arguments, layout=layout, **kwargs), pooled, grad.dtype)
    (got,) = front.vjp(OP, grad, *arguments, layout=layout, **kwargs)
    for ours, expected in zip(got, gradients, strict=True):
        assert_close(ours, expected, grad.dtype)
    return pooled


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_matches_reference(front, layout, dtype):
    check(front, *pyramid(dtype, 19), layout=layout, sampling_ratio=2)


@pytest.mark.parametrize("other", [np.float16, np.float64])
@pytest.mark.parametrize("position", [0, 1])
def test_maps_of_mixed_types_give_the_first_ones(front, other, position):
    maps, rois, _ = pyramid()
    maps[position] = maps[position].astype(other)
    wide = [level.astype(compute_type(other)) for level in maps]
    got, expected = (front.call(OP, m, rois, 2, SCALES, 2, False, 32) for m in (maps, wide))
    np.testing.assert_array_equal(got, expected.astype(maps[0].dtype), strict=True)


@pytest.mark.parametrize("scales", [[1 / 4], [1 / 4, 1 / 32], [1 / 8, 1 / 8], [0.3, 0.11]], ids=str)
def test_odd_pyramids(front, scales):
    check(front, *pyramid(scales=scales), scales, aligned=True, canonical_level=5)


def test_bad_boxes_padding_and_no_boxes(front):
    maps, rois, grad = pyramid(count=6)
    rois[:5] = [
        [0, np.nan, 0, 9, 9],
        [0, 0, 0, -np.inf, 9],
        [-1, 0, 0, 9, 9],
        [0, 9, 0, 0, 9],
        [1, 5, 5, 5, 5],
    ]
    pooled = check(front, maps, rois, grad)
    assert np.isnan(pooled[:2]).all() and not pooled[2:4].any() and pooled[4].all()
    check(front, maps, rois[:0], grad[:0])


def test_valid_marks_padding(front):
    maps, rois, _ = pyramid(count=6)
    boxes, valid = (
        rois[:, 1:].reshape(2, 3, 4),
        np.array([[True, False, True], [False, True, True]]),
    )
    expected = front.call(OP, maps, boxes, 2, SCALES) * valid[..., None, None, None]
    np.testing.assert_array_equal(front.call(OP, maps, boxes, 2, SCALES, valid=valid), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_levels_match_torchvision_at_their_borders(front, dtype):
    maps = [np.full((1, 1, 512 // s, 512 // s), s, dtype) for s in (4, 8, 16, 32)]
    nudges = 1 + np.concatenate([np.linspace(-2e-6, 1e-6, 61), [-0.1, 0.1]])
    sides = np.outer([56, 112, 224, 448], nudges).ravel()
    boxes = np.stack([0 * sides, 0 * sides, sides, sides], 1).astype(dtype)
    pooler = torchvision.ops.MultiScaleRoIAlign(list("abcd"), 1, 1)
    expected = pooler(
        dict(zip("abcd", map(torch.tensor, maps), strict=True)), [torch.tensor(boxes)], [(512, 512)]
    )
    got = front.call(OP, maps, [boxes], 1, pooler.scales, 1)
    assert_close(got, to_numpy(expected))


@pytest.mark.parametrize("level", [np.nan, np.inf])
def test_bad_arguments_include_a_level_that_is_not_finite(front, level):
    maps, rois, _ = pyramid()
    with pytest.raises(ValueError, match="canonical_level must be finite"):
        front.call(OP, maps, rois, 2, SCALES, canonical_level=level)


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda maps: ([], []), "features must be a list of 1 to 8 maps"),
        (lambda maps: (maps[0], SCALES[:1]), "features must be a list"),
        (lambda maps: (maps, SCALES[:2]), "scales must have one entry for each of the 3 maps"),
        (lambda maps: (maps, SCALES[::-1]), "scales must start with the finest"),
        (lambda maps: (maps, [1, 0.5, 0]), "must be positive"),
        (lambda maps: ([maps[0], maps[1][:1]], SCALES[:2]), "features must agree"),
        (lambda maps: ([maps[0], maps[1][:, :2]], SCALES[:2]), "features must agree"),
        (lambda maps: ([maps[0], maps[1].astype("int32")], SCALES[:2]), "input must be float16"),
    ],
)
def test_bad_arguments_are_named(front, change, message):
    maps, rois, _ = pyramid()
    maps, scales = change(maps)
    with pytest.raises(ValueError, match=message):
        front.call(OP, maps, rois, 2, scales)
