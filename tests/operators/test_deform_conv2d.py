import numpy as np
import pytest
import torch
import torchvision
from reference import deform_conv as reference
from support.data import assert_close, assert_same_bits, normal
from support.deform import problem, trained
from support.fronts import (
    BFLOAT16,
    FLOAT_TYPES,
    LAYOUTS,
    JaxFront,
    TorchFront,
    map_arrays,
    to_numpy,
)

OP = "deform_conv2d"
each_layout = pytest.mark.parametrize("layout", LAYOUTS)

SETTINGS = {
    "plain": dict(),
    "v1": dict(mask=False, bias=False, padding=0),
    "one pixel": dict(shape=(1, 1, 1, 1), outputs=1, kernel=(1, 1), padding=0),
    "window": dict(kernel=(2, 3), stride=(2, 1), padding=(0, 3), dilation=(3, 2)),
    "crossed groups": dict(shape=(2, 12, 5, 7), outputs=9, groups=3, offset_groups=2),
    "depthwise": dict(shape=(1, 6, 6, 5), outputs=12, groups=6, offset_groups=3),
    "wide": dict(shape=(1, 72, 5, 6), outputs=115, kernel=(1, 3)),
    "many outputs": dict(shape=(1, 4, 9, 8), outputs=2 * 390, groups=2, kernel=(1, 1), padding=0),
    "many tiles": dict(shape=(2, 16, 13, 17), outputs=8, offset_groups=2),
    "large kernel": dict(shape=(1, 2, 6, 6), outputs=2, kernel=(5, 5), padding=2),
}


def check(front, grad, args, layout="NCHW"):
    expected, gradients = reference.deform_conv2d(grad, *args)
    result = front.call(OP, *args, layout=layout)
    assert_close(result, expected, grad.dtype)
    wrt = trained(args)
    for i, got in zip(wrt, front.vjp(OP, grad, *args, wrt=wrt, layout=layout), strict=True):
        assert_close(got, gradients[min(i, 4)], args[i].dtype)
    return result


@each_layout
@pytest.mark.parametrize("name", SETTINGS)
def test_matches_reference(front, layout, name):
    check(front, *problem(**SETTINGS[name]), layout)


@each_layout
@pytest.mark.parametrize("dtype", [t for t in FLOAT_TYPES if t != np.float32], ids=str)
def test_float_types(front, layout, dtype):
    check(front, *problem(shape=(2, 40, 5, 6), outputs=18, groups=2, dtype=dtype), layout)


@each_layout
@pytest.mark.parametrize(
    "settings, spread",
    [
        (dict(shape=(2, 64, 23, 29), outputs=19), 1),
        (dict(shape=(1, 66, 40, 21), outputs=3, kernel=(1, 2), mask=False, bias=False), 0.2),
        (
            dict(
                shape=(1, 280, 19, 17), outputs=36, groups=4, offset_groups=2, dilation=2, padding=2
            ),
            8,
        ),
    ],
    ids=["usual", "near", "far"],
)
def test_bfloat16_with_many_channels(front, layout, settings, spread):
    """Where the processor multiplies bfloat16, these are multiplied before they are sampled."""
    grad, args = problem(**settings, dtype=BFLOAT16)
    args[1] = args[1].astype(np.float32) * np.float32(spread)
    args[1][0, 0, 0, :3], args[1][0, 1, 5:9] = [np.nan, np.inf, -1e12], 1e4
    args[0][0, 0, -1, -1] = np.nan
    expected, _ = reference.deform_conv2d(grad, *args)
    assert_close(front.call(OP, *args, layout=layout), expected, BFLOAT16)


@pytest.mark.parametrize(
    "dtype, positions, wider",
    [(BFLOAT16, (1, 7), "float32"), ("float16", (2, 3), "float32"), ("float32", (1,), "float64")],
    ids=str,
)
def test_mixed_types(front, dtype, positions, wider):
    grad, args = problem(dtype=dtype)
    wide = problem(dtype=wider)[1]
    check(front, grad, [wide[i] if i in positions else arg for i, arg in enumerate(args)])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["plain", "v1", "window", "crossed groups"])
def test_matches_torchvision(front, dtype, name):
    grad, args = problem(**SETTINGS[name], dtype=dtype)
    tensors, wrt = map_arrays(lambda a: torch.tensor(a, requires_grad=True), args), trained(args)
    expected = torchvision.ops.deform_conv2d(*tensors)
    expected.backward(torch.tensor(grad))
    assert_close(front.call(OP, *args), to_numpy(expected))
    for i, got in zip(wrt, front.vjp(OP, grad, *args, wrt=wrt), strict=True):
        assert_close(got, tensors[i].grad.numpy())


def test_zero_offsets_give_a_convolution(front):
    grad, args = problem(mask=False)
    args[1][:] = 0
    input, weight, bias = (torch.tensor(args[i]) for i in (0, 2, 3))
    expected = torch.nn.functional.conv2d(input, weight, bias, padding=1)
    assert_close(check(front, grad, args), expected.numpy())


@each_layout
def test_frameworks_agree_to_the_bit(platform, layout):
    _, args = problem(**SETTINGS["crossed groups"])
    fronts = JaxFront(platform), TorchFront(platform)
    assert_same_bits(*(front.call(OP, *args, layout=layout) for front in fronts))


@each_layout
def test_nan_and_infinite_offsets(front, layout):
    grad, args = problem(**SETTINGS["crossed groups"])
    args[1][0, 0, 0, :5] = [np.inf, -np.inf, 3e38, -1e12, 2**31]
    args[1][0, 5, 1, :2] = [np.inf, -1e30]
    assert np.isfinite(check(front, grad, args, layout)).all()
    args[1][1, 0, 2, 3] = args[1][1, 3, 0, 0] = np.nan
    args[1][1, 1, 2, 3] = np.inf
    nans = np.isnan(check(front, grad, args, layout))
    assert nans[1, :6, [2, 0], [3, 0]].all() and nans.sum() == 12


@each_layout
def test_untouched_pixels_do_not_leak(front, layout):
    input = np.full((1, 3, 4, 4), np.nan, np.float32)
    input[:, :, 2:, 2:] = 1
    targets = np.float32([[2.5, 2.5], [3.5, 3.5], [-5, 0], [0, 4], [4, 0], [-1.5, -1.5]] * 3)[:16]
    offset = (targets.T.reshape(2, 4, 4) - np.indices((4, 4), np.float32))[None]
    result = front.call(OP, input, offset, np.ones((1, 3, 1, 1), np.float32), layout=layout)
    np.testing.assert_array_equal(result.ravel(), ([3, 0.75, 0, 0, 0, 0] * 3)[:16])


@each_layout
@pytest.mark.parametrize("images, channels, outputs", [(0, 4, 3), (2, 0, 3), (2, 4, 0)])
def test_empty_axes(front, layout, images, channels, outputs):
    grad, args = problem(shape=(images, channels, 5, 6), outputs=outputs)
    expected = np.broadcast_to(args[3][:, None, None], grad.shape)
    np.testing.assert_array_equal(front.call(OP, *args, layout=layout), expected)
    wrt = trained(args)
    for i, got in zip(wrt, front.vjp(OP, grad, *args, wrt=wrt, layout=layout), strict=True):
        assert_close(got, grad.sum((0, 2, 3)) if i == 3 else np.zeros_like(args[i]))


@pytest.mark.parametrize(
    "position, value, message",
    [
        (0, (4, 7, 8), "input must have 4 axes"),
        (0, (2, 4, 0, 8), "height and width of input must be at least 1"),
        (0, (2, 5, 7, 8), r"weight must have shape \[O, 5 / groups"),
        (0, (2, 8, 7, 8), r"groups that divide O"),
        (1, (2, 17, 7, 8), "channels of offset must be 18 times .* got 17"),
        (1, (2, 54, 7, 8), "offset groups that divides 4"),
        (1, (2, 18, 7, 7), r"offset must have shape \[2, 18, 7, 8\], got \[2, 18, 7, 7\]"),
        (1, (1, 18, 7, 8), "offset must have shape"),
        (1, (18, 7, 8), "offset must have 4 axes"),
        (2, (5, 4, 3), "weight must have 4 axes"),
        (2, (5, 4, 0, 3), "kernel of weight must be at least 1"),
        (3, (4,), r"bias must have shape \[5\]"),
        (4, 0, r"stride must be at least 1.*\(0, 0\)"),
        (5, -1, "padding must be at least 0"),
        (6, 0, "dilation must be at least 1"),
        (6, 5, "dilated kernel must fit the padded input's 9 pixels, got 11"),
        (7, (2, 18, 7, 8), r"mask must have shape \[2, 9, 7, 8\]"),
    ],
)
def test_bad_arguments_are_named(front, position, value, message):
    _, args = problem()
    args[position] = normal(np.random.default_rng(0), value) if isinstance(value, tuple) else value
    with pytest.raises(ValueError, match=message):
        front.call(OP, *args)


def test_a_nan_offset_on_no_channels_has_no_gradient(front):
    shapes = (1, 0, 2, 2), (1, 2, 2, 2), (2, 0, 1, 1), (1, 2, 2, 2)
    input, offset, weight, grad = (np.ones(shape, np.float32) for shape in shapes)
    offset[0, 0, 0, 0] = np.nan
    assert not front.vjp("deform_conv2d", grad, input, offset, weight, wrt=(1,))[0].any()
