import numpy as np
import pytest
import torch
import torchvision
from reference import roi_align as reference
from support.data import assert_close, assert_same_bits, compute_type, normal, random_rois
from support.fronts import BFLOAT16, FLOAT_TYPES, LAYOUTS, JaxFront, TorchFront

each_layout = pytest.mark.parametrize("layout", LAYOUTS)

# Channel counts fall on each side of every vector width, and bins on each side of a tile.
SETTINGS = [
    ((2, 1, 9, 11), 20, dict(output_size=3)),
    ((1, 2, 1, 1), 9, dict(output_size=(1, 2), aligned=True)),
    ((3, 3, 17, 40), 30, dict(output_size=(2, 5), sampling_ratio=3, spatial_scale=0.3)),
    ((2, 21, 23, 35), 70, dict(output_size=7, sampling_ratio=2, spatial_scale=0.25)),
    ((1, 16, 50, 90), 12, dict(output_size=(18, 3), aligned=True)),
    ((2, 40, 12, 7), 25, dict(output_size=4, sampling_ratio=1, aligned=True)),
    ((1, 465, 6, 9), 6, dict(output_size=(1, 1), sampling_ratio=20, aligned=True)),
]


def check_against_reference(front, features, rois, layout="NCHW", **kwargs):
    pooled = front.call("roi_align", features, rois, layout=layout, **kwargs)
    grad = normal(np.random.default_rng(1), pooled.shape, features.dtype)
    (gradient,) = front.vjp("roi_align", grad, features, rois, layout=layout, **kwargs)
    expected = reference.roi_align_and_gradient(features, rois, grad, **kwargs)
    assert_close(pooled, expected[0], features.dtype)
    assert_close(gradient, expected[1], features.dtype)
    return pooled


@each_layout
@pytest.mark.parametrize("shape, count, kwargs", SETTINGS)
def test_matches_reference(front, layout, shape, count, kwargs):
    rng = np.random.default_rng(0)
    rois = random_rois(rng, count, shape, kwargs.get("spatial_scale", 1))
    check_against_reference(front, normal(rng, shape), rois, layout, **kwargs)


@each_layout
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
@pytest.mark.parametrize("channels", [1, 24, 35])
def test_float_types(front, layout, dtype, channels):
    rng, shape = np.random.default_rng(0), (2, channels, 13, 37)
    rois = random_rois(rng, 20, shape, 0.7, compute_type(dtype))
    features = normal(rng, shape, dtype)
    check_against_reference(front, features, rois, layout, output_size=(5, 4), spatial_scale=0.7)


@pytest.mark.parametrize(
    "features_type, boxes_type",
    [("float16", "float16"), (BFLOAT16, BFLOAT16), ("float32", "float64"), ("float64", "int32")],
    ids=str,
)
def test_mixed_types(front, features_type, boxes_type):
    rng, shape = np.random.default_rng(0), (2, 5, 13, 17)
    rois = random_rois(rng, 20, shape, 0.3, boxes_type)
    features = normal(rng, shape, features_type)
    check_against_reference(front, features, rois, output_size=3, spatial_scale=0.3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("sampling_ratio", [-1, 2])
def test_matches_torchvision(front, dtype, aligned, sampling_ratio):
    rng, shape = np.random.default_rng(2), (2, 6, 20, 31)
    features, rois = normal(rng, shape, dtype), random_rois(rng, 80, shape, 0.125, dtype)
    rois = rois[(rois[:, 3:] > rois[:, 1:3]).all(1)]
    arguments, grad = (
        ((7, 5), 0.125, sampling_ratio, aligned),
        normal(rng, (len(rois), 6, 7, 5), dtype),
    )
    tensor = torch.tensor(features, requires_grad=True)
    expected = torchvision.ops.roi_align(tensor, torch.tensor(rois), *arguments)
    expected.backward(torch.tensor(grad))
    assert_close(front.call("roi_align", features, rois, *arguments), expected.detach().numpy())
    assert_close(front.vjp("roi_align", grad, features, rois, *arguments)[0], tensor.grad.numpy())


@each_layout
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_frameworks_agree_to_the_bit(platform, layout, dtype):
    rng, shape = np.random.default_rng(3), (2, 35, 21, 33)
    arguments = normal(rng, shape, dtype), random_rois(rng, 40, shape), 7
    grad = normal(rng, (40, 35, 7, 7), dtype)
    fronts = JaxFront(platform), TorchFront(platform)
    assert_same_bits(*(f.call("roi_align", *arguments, layout=layout) for f in fronts))
    assert_same_bits(*(f.vjp("roi_align", grad, *arguments, layout=layout)[0] for f in fronts))


def test_subnormal_features_are_kept(front):
    features, box = np.full((1, 4, 4, 4), 2.0**-140, np.float32), np.float32([[0, 0, 0, 2, 2]])
    assert_same_bits(front.call("roi_align", features, box, 1), features[:, :, :1, :1])


@pytest.mark.cases(quick=2, ci=2)
@each_layout
@pytest.mark.parametrize("dtype", FLOAT_TYPES[:2], ids=str)
def test_half_types_are_summed_in_float32(front, layout, dtype):
    features, rois = np.ones((1, 8, 64, 64), dtype), np.float32([[0, 0, 0, 64, 64]])
    assert (front.call("roi_align", features, rois, 1, layout=layout) == 1).all()
    rois, grad = np.float32([[0, 0, 0, 1, 1]] * 3072), np.ones((3072, 8, 1, 1), dtype)
    (gradient,) = front.vjp("roi_align", grad, features[:, :, :1, :1], rois, 1, layout=layout)
    assert (gradient == 3072).all()


@pytest.mark.parametrize("dtype", FLOAT_TYPES[:2], ids=str)
@pytest.mark.parametrize("channels", [1, 16])
def test_every_half_value_and_midpoint_rounds_correctly(front, dtype, channels):
    values = np.arange(2**16, dtype=np.uint16).view(dtype).reshape(1, channels, 1, -1)
    width = values.shape[-1]
    with np.errstate(all="ignore"):
        wide = values.astype(np.float32)
        midpoints = (wide[..., :-1] / 2 + wide[..., 1:] / 2).astype(dtype).astype(np.float32)
    rois = np.float32([[0, 0.5, 0, width - 0.5, 1]])
    got = front.call("roi_align", values, rois, (1, width - 1), 1.0, 1, True)
    np.testing.assert_array_equal(got.astype(np.float32), midpoints)


@each_layout
@pytest.mark.parametrize("sampling_ratio", [-1, 2])
def test_bad_coordinates_give_nan_and_padding_gives_zeros(front, layout, sampling_ratio):
    rois = np.float32(
        [
            [0, 1, 1, 5, 5],
            [0, np.nan, 1, 5, 5],
            [1, 1, 1, np.inf, 5],
            [0, 1, -np.inf, 5, 5],
            [0, 1, 1, 5, 2**24 + 2],
            [-1, np.nan, 1, 5, 5],
            [-1.5, 1, 1, 5, 5],
            [-0.5, 1, 1, 5, 5],
            [1.9, 1, 1, 5, 5],
        ]
    )
    features = normal(np.random.default_rng(0), (2, 5, 8, 8))
    pooled = check_against_reference(
        front, features, rois, layout, output_size=2, sampling_ratio=sampling_ratio
    )
    assert np.isnan(pooled[1:5]).all() and not pooled[5:7].any()
    assert_same_bits(pooled[7], pooled[0])


@pytest.mark.parametrize("index", [2, -2, 1e6, 1e30, np.nan, np.inf])
def test_bad_batch_index(front, index):
    features, rois = np.ones((2, 4, 8, 8), np.float32), np.float32([[0, 1, 1, 5, 5]] * 2)
    rois[1, 0] = index
    if front.raises_on_bad_index:
        with pytest.raises(RuntimeError, match=r"box 1 has batch index .*batch size is 2"):
            front.call("roi_align", features, rois, 2)
    else:
        assert np.isnan(check_against_reference(front, features, rois, output_size=2)[1]).all()


@each_layout
def test_huge_boxes_visit_only_the_map(front, layout):
    features = normal(np.random.default_rng(0), (1, 4, 6, 9))
    rois = np.float32([[0, -3e5, -2e5, 4e5, 5e5], [0, 2, 1, 1e6, 4], [0, 1e5, 0, 1e6, 1e6]])
    for roi in rois:  # One at a time, since their results differ greatly in size.
        check_against_reference(front, features, roi[None], layout, output_size=3)
    limit = np.float32([[0, -(2**24), -(2**24), 2**24, 2**24]] * 50)
    assert np.isfinite(front.call("roi_align", features, limit, 2, layout=layout)).all()


@each_layout
@pytest.mark.parametrize("channels", [1, 20])
def test_untouched_pixels_do_not_leak(front, layout, channels):
    features = np.full((1, channels, 12, 12), np.nan, np.float32)
    features[:, :, 1::6, 1::6] = features[:, :, 2::6, 2::6] = 1
    features[:, :, 1::6, 2::6] = features[:, :, 2::6, 1::6] = 1
    # Samples at 1.5 and 7.5, and in the last box also off the map.
    rois = np.float32([[0, -1.5, -1.5, 10.5, 10.5], [0, -7.5, -7.5, 4.5, 4.5]])
    pooled = front.call("roi_align", features, rois, 1, 1.0, 2, layout=layout)
    np.testing.assert_array_equal(pooled[:, :, 0, 0].T, [[1, 0.25]] * channels)


@each_layout
@pytest.mark.parametrize("images, channels, count", [(2, 3, 0), (0, 3, 0), (2, 0, 4)])
def test_empty_axes(front, layout, images, channels, count):
    features, rois = np.ones((images, channels, 5, 6), np.float32), np.ones((count, 5), np.float32)
    check_against_reference(front, features, rois, layout, output_size=2)


def test_box_forms(front):
    rng, shape = np.random.default_rng(0), (3, 4, 10, 12)
    features, rois = normal(rng, shape), random_rois(rng, 12, shape)
    rois[:, 0] = np.arange(12) // 4
    expected = reference.roi_align(features, rois, 2)
    stacked = rois[:, 1:].reshape(3, 4, 4)
    got = front.call("roi_align", features, stacked, 2)
    assert_close(got, expected.reshape(3, 4, 4, 2, 2), "float32")
    got = front.call("roi_align", features, [stacked[0], stacked[1, :0], stacked[2, :1]], 2)
    assert_close(got, expected[[0, 1, 2, 3, 8]], "float32")


def test_half_box_list_keeps_its_batch_index(front):
    features = np.arange(300, dtype=np.float32).reshape(300, 1, 1, 1)
    boxes = [np.array([[0, 0, 1, 1]] * (i == 257), BFLOAT16).reshape(-1, 4) for i in range(258)]
    assert front.call("roi_align", features, boxes, 1).item() == 257


@pytest.mark.parametrize(
    "change, message",
    [
        (dict(output_size=0), r"output_size must be at least 1.*\(0, 0\)"),
        (dict(output_size=(2, -1)), "output_size must be at least 1"),
        (dict(output_size=(2, 2, 2)), "output_size must be an integer or a pair"),
        (dict(output_size=2.5), "output_size must be an integer or a pair"),
        (dict(output_size=2**16), "output_size must .* below 2\\^31"),
        (dict(sampling_ratio=10**9), "sampling_ratio must be at most 1024"),
        (dict(input=np.ones((4, 8, 8), np.float32)), r"input must have 4 axes.*\[4, 8, 8\]"),
        (dict(input=np.ones((1, 4, 0, 8), np.float32)), "height and width of input"),
        (dict(input=np.ones((1, 4, 8, 8), np.uint8)), "input must be float16.*uint8"),
        (dict(boxes=np.ones((3, 4), np.float32)), r"must have shape \[K, 5\].*\[3, 4\]"),
        (dict(boxes=np.ones(5, np.float32)), r"must have shape \[K, 5\]"),
        (dict(boxes=np.ones((2, 3, 4), np.float32)), r"\[1, K, 4\].*\[2, 3, 4\]"),
        (dict(boxes=np.ones((3, 5), bool)), "must be float16.*bool"),
        (dict(boxes=[np.ones((3, 5), np.float32)]), r"\[L, 4\].*\[3, 5\]"),
    ],
)
def test_bad_arguments_are_named(front, change, message):
    good = dict(input=np.ones((1, 4, 8, 8), np.float32), boxes=np.zeros((1, 5), np.float32))
    with pytest.raises(ValueError, match=message):
        front.call("roi_align", **{**good, "output_size": 2, **change})
