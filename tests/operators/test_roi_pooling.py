"""roi_pool, ps_roi_align and ps_roi_pool."""

import numpy as np
import pytest
import torch
import torchvision
from reference import roi_pool as reference
from support.data import assert_close, assert_same_bits, compute_type, normal, random_rois
from support.fronts import FLOAT_TYPES, LAYOUTS, JaxFront, TorchFront, to_numpy, to_torch

each_layout = pytest.mark.parametrize("layout", LAYOUTS)
each_op = pytest.mark.parametrize("op", ["roi_pool", "ps_roi_align", "ps_roi_pool"])


def problem(op, shape, count, output_size, dtype=np.float32, scale=0.3):
    """`shape` has the result's channels."""
    rng, bins = np.random.default_rng(0), output_size[0] * output_size[1]
    channels = shape[1] * (1 if op == "roi_pool" else bins)
    features = normal(rng, (shape[0], channels, *shape[2:]), dtype)
    rois = random_rois(rng, count, shape, scale, compute_type(dtype))
    grad = normal(rng, (count, shape[1], *output_size), dtype)
    return features, rois, grad, output_size, scale


def check(front, op, features, rois, grad, *args, layout="NCHW"):
    expected = getattr(reference, op)(features, rois, grad, *args)
    pooled = front.call(op, features, rois, *args, layout=layout)
    assert_close(pooled, expected[0], features.dtype)
    if op == "roi_pool":
        np.testing.assert_array_equal(pooled.astype(np.float64), expected[0])
    gradient = front.vjp(op, grad, features, rois, *args, layout=layout)[0]
    assert_close(gradient, expected[1], features.dtype)
    return pooled


@each_op
@each_layout
@pytest.mark.parametrize(
    "shape, count, output_size",
    [
        ((2, 1, 9, 11), 14, (3, 3)),
        ((1, 2, 1, 1), 5, (1, 2)),
        ((2, 21, 11, 19), 24, (5, 4)),
        ((1, 5, 30, 41), 4, (2, 3)),
        ((1, 213, 7, 6), 7, (1, 2)),
    ],
)
def test_matches_reference(front, op, layout, shape, count, output_size):
    check(front, op, *problem(op, shape, count, output_size), layout=layout)


@each_op
@each_layout
@pytest.mark.parametrize("dtype", [t for t in FLOAT_TYPES if t != np.float32], ids=str)
def test_float_types(front, op, layout, dtype):
    check(front, op, *problem(op, (2, 19, 9, 18), 16, (2, 3), dtype), layout=layout)


@each_op
def test_float64_boxes_beside_float32_features(front, op):
    features, rois, *rest = problem(op, (1, 3, 9, 18), 9, (2, 3))
    check(front, op, features, rois.astype(np.float64), *rest)


@pytest.mark.parametrize("sampling_ratio", [1, 2, 19])
def test_sampling_ratio(front, sampling_ratio):
    check(
        front, "ps_roi_align", *problem("ps_roi_align", (2, 4, 9, 12), 20, (2, 3)), sampling_ratio
    )


@each_op
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_matches_torchvision(front, op, dtype):
    features, rois, grad, *args = problem(op, (2, 3, 20, 31), 60, (7, 5), np.dtype(dtype), 0.125)
    usable = (rois[:, 3:] > rois[:, 1:3]).all(1)
    rois, grad, tensor = rois[usable], grad[usable], torch.tensor(features, requires_grad=True)
    expected = getattr(torchvision.ops, op)(tensor, torch.tensor(rois), *args)
    assert_close(front.call(op, features, rois, *args), to_numpy(expected))
    if op == "ps_roi_pool":  # torchvision's backward is wrong at the last row and column.
        grad[(rois[:, 3:] * 0.125 > [28, 17]).any(1)] = 0
    expected.backward(torch.tensor(grad))
    assert_close(front.vjp(op, grad, features, rois, *args)[0], tensor.grad.numpy())


@each_op
@each_layout
def test_frameworks_agree_to_the_bit(platform, op, layout):
    features, rois, _, *args = problem(op, (2, 19, 9, 18), 16, (2, 3))
    fronts = JaxFront(platform), TorchFront(platform)
    assert_same_bits(*(f.call(op, features, rois, *args, layout=layout) for f in fronts))


@each_op
@each_layout
def test_bad_coordinates_give_nan_and_padding_gives_zeros(front, op, layout):
    features, rois, *rest = problem(op, (2, 4, 8, 8), 12, (2, 2), scale=1)
    rois[:6] = [
        [0, np.nan, 1, 5, 5],
        [1, 1, 1, np.inf, 5],
        [0, 1, 1, 5, 2**24 + 2],
        [-1, np.nan, 1, 5, 5],
        [-1, 1, 1, 5, 5],
        [0, -4e4, -3e4, 5e4, 6e4],
    ]
    pooled = check(front, op, features, rois, *rest, layout=layout)
    assert np.isnan(pooled[:3]).all() and not pooled[3:5].any()


@each_op
def test_bad_batch_index(front, op):
    features, rois, *rest = problem(op, (2, 2, 8, 8), 3, (2, 2))
    rois[1, 0] = 2
    if front.raises_on_bad_index:
        with pytest.raises(RuntimeError, match=r"box 1 has batch index 2.*batch size is 2"):
            front.call(op, features, rois, 2)
    else:
        assert np.isnan(check(front, op, features, rois, *rest)[1]).all()


@each_op
@each_layout
@pytest.mark.parametrize("images, channels, count", [(2, 3, 0), (0, 3, 0), (2, 0, 4)])
def test_empty_axes(front, op, layout, images, channels, count):
    features, *rest = problem(op, (2, channels, 5, 6), count, (2, 2))
    check(front, op, features[:images], *rest, layout=layout)


def awkward_features(channels, dtype):
    """Ties, NaN and -inf, in patches that fill whole bins."""
    rng = np.random.default_rng(0)
    features = rng.choice([1, 2, -np.inf, np.inf, np.nan, 0], (2, channels, 12, 13))
    features[0, :, :6] = rng.choice([-np.inf, np.nan], (channels, 6, 13))
    features[1, ::2, :, 6:] = np.nan
    return features.astype(dtype)


@each_layout
@pytest.mark.parametrize("channels", [1, 70])
def test_roi_pool_skips_nan_and_takes_the_first_maximum(front, layout, channels):
    _, *rest = problem("roi_pool", (2, channels, 12, 13), 20, (3, 2))
    check(front, "roi_pool", awkward_features(channels, np.float32), *rest, layout=layout)


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("dtype", FLOAT_TYPES[1:], ids=str)
def test_argmax(platform, memory_format, dtype):
    _, rois, grad, size, scale = problem("roi_pool", (2, 70, 12, 13), 20, (3, 2), dtype)
    features, rois[0, 0], rois[1, 1] = awkward_features(70, dtype), -1, np.nan
    tensor = to_torch(features, platform.device).contiguous(memory_format=memory_format)
    results = torch.ops.xla_ops.roi_pool(tensor, to_torch(rois, platform.device), scale, *size)
    pooled, _, argmax = reference.roi_pool(features, rois, grad, size, scale)
    np.testing.assert_array_equal(to_numpy(results[0]).astype(np.float64), pooled)
    assert_same_bits(to_numpy(results[1].contiguous()), argmax.astype(np.int32))


def test_raw_backward_ignores_an_argmax_off_the_map(platform):
    argmax = torch.tensor([3, 4, -2, 2**31 - 1], dtype=torch.int32).view(1, 1, 2, 2)
    tensors = torch.ones(1, 1, 2, 2), torch.tensor([[0.0, 0, 0, 1, 1]]), argmax
    tensors = [tensor.to(platform.device) for tensor in tensors]
    gradient = torch.ops.xla_ops._roi_pool_backward(*tensors, 1.0, 2, 2, 1, 1, 2, 2)
    assert gradient.flatten().tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("scale", [np.nan, np.inf, 2.0**25])
def test_raw_backward_ignores_a_bad_box_whatever_its_argmax(platform, scale):
    argmax = torch.arange(4, dtype=torch.int32).view(1, 1, 2, 2)
    tensors = torch.ones(1, 1, 2, 2), torch.tensor([[0.0, 0, 0, 1, 1]]), argmax
    tensors = [tensor.to(platform.device) for tensor in tensors]
    assert not torch.ops.xla_ops._roi_pool_backward(*tensors, scale, 2, 2, 1, 1, 2, 2).any()


@pytest.mark.parametrize("op", ["ps_roi_align", "ps_roi_pool"])
@each_layout
def test_untouched_pixels_do_not_leak(front, op, layout):
    features = np.full((1, 5, 8, 8), np.nan, np.float32)
    features[:, :, 2:5, 2:5] = 1
    rois = np.float32([[0, 2.5, 2.5, 4.4, 4.4]] * 9)
    assert_close(
        front.call(op, features, rois, 1, layout=layout), np.ones((9, 5, 1, 1), np.float32)
    )


@each_op
def test_bad_arguments_are_named(front, op):
    features, rois = np.ones((1, 6, 8, 8), np.float32), np.zeros((1, 5), np.float32)
    with pytest.raises(ValueError, match=f"{op}: output_size must be at least 1"):
        front.call(op, features, rois, 0)
    with pytest.raises(ValueError, match=r"must have shape \[K, 5\]"):
        front.call(op, features, rois[:, :4], 1)
    if op != "roi_pool":
        with pytest.raises(ValueError, match=r"channels of input must be a multiple .* got 6"):
            front.call(op, features, rois, 2)
