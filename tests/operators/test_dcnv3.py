import math

import numpy as np
import pytest
from hypothesis import strategies as st
from reference.dcnv3 import result_and_gradients
from support import strategies
from support.data import assert_close, normal
from support.example import Operator
from support.fronts import FLOAT_TYPES

import xla_ops
from torch_bridge import ops


def shapes_of(images, sides, groups, depth, **window):
    """Of the input, the offset, the mask and the result."""
    usual = dict(kernel_size=3, stride=1, padding=1, dilation=1)
    kernel, stride, padding, dilation = (
        np.broadcast_to(window.get(k, v), 2) for k, v in usual.items()
    )
    out = ((sides + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1).tolist()
    taps = groups * (math.prod(kernel.tolist()) - window.get("remove_center", False))
    widths = 2 * taps, taps, groups * depth
    return [(images, *sides, groups * depth), *((images, *out, width) for width in widths)]


@st.composite
def calls(draw):
    names = "kernel_size", "stride", "dilation"
    window = {name: draw(strategies.pairs) for name in names} | dict(
        padding=draw(st.integers(0, 2))
    )
    if window["kernel_size"] in ((1, 3), (3, 1), (3, 3)):
        window["remove_center"] = draw(st.booleans())
    spans = zip(window["kernel_size"], window["dilation"], strict=True)
    sides = [max(draw(strategies.sides), d * (k - 1) + 1) for k, d in spans]
    sizes = draw(strategies.sizes), sides, draw(st.integers(1, 3)), draw(strategies.depths)
    args = [draw(strategies.tensors(shape, -2, 2)) for shape in shapes_of(*sizes, **window)[:3]]
    window["offset_scale"] = draw(st.sampled_from([1.0, 2.0, 0.3, 0.0, -1.0]))
    return strategies.Call("dcnv3", args, window, (0, 1, 2), geometry=(1,))


def _example(rng, images, size):
    shapes = shapes_of(images, (3, size), 2, 2, kernel_size=(3, 1), padding=(1, 0))
    return [rng.standard_normal(shape) for shape in shapes[:3]]


def _through(module):
    return lambda *xs, **more: module.dcnv3(*xs, (3, 1), 1, (1, 0), offset_scale=0.7, **more)


EXAMPLES = [Operator("dcnv3", _example, _through(xla_ops), _through(ops), (0, 1, 2), calls=calls())]


def check(front, sizes, dtype=np.float64, **window):
    rng = np.random.default_rng(0)
    *arrays, grad = (normal(rng, shape, dtype) for shape in shapes_of(*sizes, **window))
    if dtype != np.float64:  # Exact in every type, and never a whole position.
        arrays[1] = ((np.floor(4 * arrays[1].astype(np.float64)) + 0.5) / 4).astype(dtype)
    result, gradients = result_and_gradients(grad, *arrays, **window)
    assert_close(front.call("dcnv3", *arrays, **window), result, dtype)
    got = front.vjp("dcnv3", grad, *arrays, wrt=(0, 1, 2), **window)
    for ours, expected in zip(got, gradients, strict=True):
        assert_close(ours, expected, dtype)


@pytest.mark.parametrize(
    "window",
    [
        dict(kernel_size=(2, 3), stride=(2, 1), padding=(0, 2), dilation=(3, 2), offset_scale=1.5),
        dict(kernel_size=(3, 5), padding=2, remove_center=True, offset_scale=0.5),
        dict(kernel_size=1, padding=0, stride=2),
        dict(kernel_size=(4, 2), offset_scale=-2.0),
    ],
    ids=str,
)
def test_windows(front, window):
    check(front, (2, (6, 7), 3, 5), **window)


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_float_types(front, dtype):
    check(front, (2, (4, 5), 2, 16), dtype)


@pytest.mark.parametrize(("groups", "depth"), [(1, 1), (5, 8), (2, 32), (1, 70), (19, 16)])
def test_groups_and_depths(front, groups, depth):
    check(front, (1, (9, 8), groups, depth), np.float32)


def test_zero_offsets_have_right_hand_slopes(front):
    """Training starts there, and a position scaled to the map and back would not be whole."""
    input = np.broadcast_to(np.float32(np.arange(49) ** 2)[:, None], (1, 1, 49, 1)).copy()
    offset, mask = np.zeros((1, 1, 49, 2), np.float32), np.ones_like(input)
    np.testing.assert_array_equal(front.call("dcnv3", input, offset, mask, 1, 1, 0), input)
    (slopes,) = front.vjp("dcnv3", mask, input, offset, mask, 1, 1, 0, wrt=(1,))
    np.testing.assert_array_equal(slopes[0, 0, :, 0], np.diff(input.ravel(), append=0))


def test_samples_far_away_give_zero_and_nan_stays_in_its_group(front):
    input, offset, mask, _ = (np.ones(shape, np.float32) for shape in shapes_of(1, (1, 2), 2, 1))
    offset[0, 0, 0], offset[0, 0, 1] = np.inf, [np.nan] + [-1e30] * 35
    np.testing.assert_array_equal(
        front.call("dcnv3", input, offset, mask).ravel(), [0, 0, np.nan, 0]
    )


def test_no_images(front):
    *arrays, grad = (np.ones(shape, np.float32) for shape in shapes_of(0, (3, 3), 2, 4))
    assert front.call("dcnv3", *arrays).shape == grad.shape
    assert front.vjp("dcnv3", grad, *arrays)[0].shape == arrays[0].shape


@pytest.mark.parametrize(
    ("shapes", "window", "words"),
    [
        ({0: (4, 4, 6)}, {}, r"input must have shape \[N, H, W, GC\]"),
        ({1: (1, 4, 4, 18)}, {}, r"offset must have shape \[1, 4, 4, 36\]"),
        ({2: (1, 18, 4, 4)}, {}, r"mask must have shape \[1, 4, 4, G \* 9\]"),
        ({2: (1, 4, 4, 36)}, {}, "with G a divisor of 6"),
        ({}, dict(stride=0), "stride must be at least 1"),
        ({}, dict(dilation=4), "the dilated kernel must fit"),
        ({}, dict(kernel_size=2, remove_center=True), "kernel_size must be odd"),
        ({}, dict(kernel_size=(1, 2, 3)), "kernel_size must be an integer or a pair"),
    ],
)
def test_bad_arguments(front, shapes, window, words):
    shapes = dict(enumerate(shapes_of(1, (4, 4), 2, 3)[:3])) | shapes
    with pytest.raises(ValueError, match=words):
        front.call("dcnv3", *map(np.ones, shapes.values()), **window)
