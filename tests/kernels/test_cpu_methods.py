"""A CPU kernel picks a method by its estimated cost. These shapes reach each one."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchvision
from support import deform
from support.data import assert_close, assert_same_bits, normal, random_rois, torch_threads
from support.fronts import TorchFront
from support.platforms import EMULATORS

from torch_bridge import ops

# (map, boxes, bins)
SHAPES = {
    "one channel": ((3, 1, 40, 50), 300, 1),
    "few bins": ((5, 6, 30, 30), 9, (2, 1)),
    "crops": ((1, 3, 150, 170), 6, (37, 70)),
    "wide bins": ((2, 5, 90, 200), 8, (3, 2)),
    "many boxes": ((2, 35, 20, 24), 400, 4),
    "many images": ((90, 2, 9, 11), 200, (2, 3)),
}
KINDS = [
    ("roi_align", -1),
    ("roi_align", 2),
    ("roi_align", 3),
    ("roi_pool",),
    ("ps_roi_align", -1),
    ("ps_roi_pool",),
]


@pytest.fixture
def cpu(kernels):
    if kernels in EMULATORS:
        pytest.skip("these are the CPU's methods")
    with kernels.active():
        yield TorchFront(kernels)


def inner_rois(rng, count, shape):
    """Away from the last row and column, where torchvision's `ps_roi_pool` has a wrong gradient."""
    low = rng.uniform(0, 0.5, (count, 2))
    corners = np.hstack([low, low + rng.uniform(0.05, 0.4, (count, 2))]) * np.tile(shape[:1:-1], 2)
    return np.float32(np.c_[rng.integers(shape[0], size=count), corners])


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: "".join(map(str, kind)))
@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last], ids=str)
def test_values_and_gradients_are_torchvisions_on_any_threads(cpu, order, name, kind, dtype):
    (shape, count, bins), (op, *ratio), rng = SHAPES[name], kind, np.random.default_rng(0)
    if op.startswith("ps"):
        bins = tuple(np.broadcast_to(bins, 2).clip(0, 4).tolist())
        shape = shape[0], shape[1] * bins[0] * bins[1], *shape[2:]
    # Few values, so that maxima tie and half types are exact.
    maps = torch.tensor(rng.integers(-9, 9, shape), dtype=getattr(torch, dtype))
    real = torch.float64 if dtype == "float64" else torch.float32
    rois = torch.tensor(inner_rois(rng, count, shape), dtype=real)

    def run(module, maps):
        pooled = getattr(module, op)(maps.requires_grad_(), rois, bins, 1.0, *ratio)
        grad = (torch.arange(pooled.numel()) % 7 - 2).view(pooled.shape).to(pooled)
        return pooled.detach(), torch.autograd.grad(pooled, maps, grad)[0]

    expected, results = run(torchvision.ops, maps.to(real)), []
    maps = maps.detach().contiguous(memory_format=order)
    for threads in (1, 7):
        with torch_threads(threads):
            results.append(run(ops, maps))
    share = {"float32": 1e-5, "float64": 1e-12, "bfloat16": 2**-8}[dtype]
    for ours, again, theirs in zip(*results, expected, strict=True):
        assert torch.equal(ours, again)
        torch.testing.assert_close(
            ours.to(real), theirs, rtol=share, atol=share * theirs.abs().max().item() / 4
        )
    assert torch.equal(getattr(ops, op)(maps.detach(), rois, bins, 1.0, *ratio), results[0][0])


@pytest.mark.parametrize("op", ["roi_align", "roi_pool"])
@pytest.mark.parametrize("bins", [2, 5, 20])
def test_a_result_has_the_same_bits_whatever_else_is_in_the_call(cpu, op, bins):
    rng, shape = np.random.default_rng(0), (1, 64, 20, 40)
    maps, rois = normal(rng, shape), random_rois(rng, 400, shape)
    maps[0, :3, 5:12, 7:20] = np.float32([-np.inf, np.nan, np.inf])[:, None, None]
    whole = cpu.call(op, maps, rois, bins)
    for channels, count in (1, 400), (3, 40), (64, 1):
        np.testing.assert_array_equal(
            cpu.call(op, maps[:, :channels], rois[:count], bins), whole[:count, :channels]
        )


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("ratio", [1, 2, 3])
def test_tiny_results_have_the_bits_of_many_channels(cpu, ratio, aligned):
    """Boxes are reversed, off the map, padding or not finite."""
    rng, shape = np.random.default_rng(0), (2, 64, 9, 12)
    maps, rois = normal(rng, shape), np.float32(rng.uniform(-4, 14, (700, 5)).round(1))
    maps[0, 0, 3:5, 4], rois[:, 0], rois[::50, 2] = np.inf, rng.integers(-1, 2, 700), np.nan
    arguments = rois, (2, 1), 1.0, ratio, aligned
    whole = cpu.call("roi_align", maps, *arguments)
    np.testing.assert_array_equal(cpu.call("roi_align", maps[:, :1], *arguments), whole[:, :1])
    grad = normal(rng, whole.shape)
    assert_close(
        cpu.vjp("roi_align", grad[:, :1], maps[:, :1], *arguments)[0],
        cpu.vjp("roi_align", grad, maps, *arguments)[0][:, :1],
    )


@pytest.mark.parametrize(
    "channels, outputs, groups, offset_groups",
    [
        (37, 37, 37, 1),
        (24, 72, 24, 2),
        (40, 10, 10, 1),
        (30, 20, 10, 2),
        (36, 36, 12, 9),
        (6, 6, 6, 6),
    ],
)
def test_a_deformable_convolution_of_narrow_groups(cpu, channels, outputs, groups, offset_groups):
    grad, args = deform.problem(
        (2, channels, 9, 13), outputs, groups=groups, offset_groups=offset_groups
    )
    tensors = [torch.tensor(x).requires_grad_() if isinstance(x, np.ndarray) else x for x in args]
    wrt, result = deform.trained(args), torchvision.ops.deform_conv2d(*tensors)
    expected = torch.autograd.grad(result, [tensors[i] for i in wrt], torch.tensor(grad))
    got = cpu.call("deform_conv2d", *args), *cpu.vjp("deform_conv2d", grad, *args, wrt=wrt)
    for ours, theirs in zip(got, (result.detach(), *expected), strict=True):
        assert_close(ours, theirs.numpy())
    args[0][:, 0] = np.nan  # No other group may see it.
    others = np.s_[:, outputs // groups :]
    assert_same_bits(cpu.call("deform_conv2d", *args)[others], got[0][others])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize("padding", ["zeros", "reflection"])
@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
def test_a_warp_of_few_channels(cpu, mode, padding, channels, order, dtype):
    """Some vectors of points lie inside the map, and others cross its edge."""
    torch.manual_seed(0)
    image = torch.randn(2, channels, 40, 70).to(dtype)
    theta = torch.tensor([[[1.1, 0.1, 0.03], [-0.1, 0.9, 0.02]]] * 2)
    grid, grad = F.affine_grid(theta, (2, 1, 23, 83), False), torch.randn(2, channels, 23, 83)

    def run(function, *tensors):
        result = function(*(x.requires_grad_() for x in tensors), mode, padding, False)
        return result, *torch.autograd.grad(result, tensors, grad.to(dtype).to(result))

    got = run(ops.grid_sample, image.clone(memory_format=order), grid)
    for ours, theirs in zip(got, run(F.grid_sample, image.float(), grid), strict=True):
        slack = 1e-4 * theirs.abs().max().item()
        torch.testing.assert_close(
            ours.float(), theirs, rtol=torch.finfo(ours.dtype).eps, atol=slack
        )


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize(("images", "groups"), [(1, 1), (3, 2), (37, 1)])
def test_a_deformable_convolution_of_few_pixels(cpu, layout, images, groups):
    rng = np.random.default_rng(0)
    weight, bias = normal(rng, (402, 70 // groups, 3, 3)), normal(rng, 402)
    maps, offset, mask = (normal(rng, (images, *s)) for s in ((70, 2, 3), (36, 1, 1), (18, 1, 1)))
    args = maps, offset, weight, bias, 3, 1, 1, mask
    expected = torchvision.ops.deform_conv2d(
        *(x if np.isscalar(x) else torch.tensor(x) for x in args)
    )
    with torch_threads(3):
        got = cpu.call("deform_conv2d", *args, layout=layout)
    assert_close(got, expected.numpy(), "float32")
    offset[0, 0], offset[-1, 2] = np.nan, np.inf
    with torch_threads(1):
        spoilt = cpu.call("deform_conv2d", *args, layout=layout)
    assert np.isnan(spoilt[0, :201]).all() and np.isfinite(spoilt[1:]).all()
    assert_same_bits(spoilt[1:-1], got[1:-1])


def dense(rng, count):
    return rng.uniform(0, 300, (count, 2)), rng.uniform(10, 210, (count, 2))


def thin(rng, count):
    return rng.uniform(0, 700, (count, 2)), rng.permuted(np.tile([300, 1], (count, 1)), axis=1)


def far_and_whole(rng, count):
    """Many IoUs are equal, and a coordinate is coarse beside a side."""
    return rng.integers(0, 30, (count, 2)) - 2**23, rng.integers(1, 40, (count, 2))


@pytest.mark.cases(quick=4, ci=12)
@pytest.mark.parametrize("classes", [1, 2])
@pytest.mark.parametrize("threshold", [0.2501, 0.5, 0.75, 0.9375, 0.999])
@pytest.mark.parametrize("scene", [dense, thin, far_and_whole])
def test_nms_of_crowded_boxes(cpu, scene, threshold, classes):
    rng, count = np.random.default_rng(0), 9000
    corner, size = scene(rng, count)
    boxes, labels = (
        np.float32(np.hstack([corner, corner + size])),
        rng.integers(classes, size=count),
    )
    boxes[::500] *= np.float32(10) ** rng.integers(-25, 12, (18, 1))
    scores = np.float32(rng.permutation(count))
    kept = [
        rows[
            torchvision.ops.nms(
                torch.tensor(boxes[rows]), torch.tensor(scores[rows]), float(np.float32(threshold))
            )
        ]
        for rows in (np.flatnonzero(labels == label) for label in range(classes))
    ]
    expected = sorted(np.concatenate(kept), key=lambda row: -scores[row])
    np.testing.assert_array_equal(cpu.nms(boxes, scores, threshold, labels), expected)
