"""Paths of the CUDA kernels that the operator tests do not reach, or cannot tell apart."""

from unittest import mock

import jax
import numpy as np
import pytest
import torch
from reference import nms as nms_reference
from reference import roi_align as roi_align_reference
from support import deform
from support.clouds import cloud
from support.data import assert_close, assert_same_bits, normal, random_rois
from support.fronts import BFLOAT16, LAYOUTS, TorchFront
from support.platforms import ASAN, CPUS, EMULATORS

from torch_bridge import ops
from xla_ops._ops.nms import NMS
from xla_ops.extend.arrays import Spec
from xla_ops.extend.cuda import Cuda

pytestmark = pytest.mark.ci


def on(emulator, method, *args, **kwargs):
    with emulator.active():
        return getattr(TorchFront(emulator), method)(*args, **kwargs)


@pytest.mark.parametrize("op", ["roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool"])
def test_only_the_deterministic_gradient_ignores_the_order_of_threads(op):
    rng, shape = np.random.default_rng(0), (1, 8, 9, 9)
    features, rois = normal(rng, shape), random_rois(rng, 300, shape)
    grad = normal(rng, (300, 2 if op.startswith("ps_") else 8, 2, 2))
    fast, fast_reversed, *repeatable = (
        on(emulator, "vjp", op, grad, features, rois, 2)[0] for emulator in EMULATORS
    )
    assert_same_bits(*repeatable)
    assert_close(fast, repeatable[0])
    assert fast.tobytes() != fast_reversed.tobytes()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "channels, output_size, dtype",
    [
        (264, (3, 2), "float16"),
        (132, (9, 9), "float32"),
        (66, (2, 70), "float64"),
        (13, (40, 35), "float32"),
        (6, (40, 35), "float16"),
        (1, (2, 3), "float32"),
    ],
)
def test_roi_align_over_several_runs_of_channels_and_bins(
    front, layout, channels, output_size, dtype
):
    rng, shape = np.random.default_rng(0), (1, channels, 10, 19)
    features, rois = normal(rng, shape, dtype), random_rois(rng, 70, shape)
    grad = normal(rng, (70, channels, *output_size), dtype)
    expected = roi_align_reference.roi_align_and_gradient(features, rois, grad, output_size)
    arguments = features, rois, output_size
    assert_close(front.call("roi_align", *arguments, layout=layout), expected[0], dtype)
    assert_close(front.vjp("roi_align", grad, *arguments, layout=layout)[0], expected[1], dtype)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("op", ["roi_pool", "ps_roi_align", "ps_roi_pool"])
def test_pooling_over_several_runs_of_channels_and_boxes(op, dtype, layout):
    rng, shape = np.random.default_rng(0), (2, 6 * 44, 9, 13)
    arguments = normal(rng, shape, dtype), random_rois(rng, 90, shape), (2, 3)
    expected = on(CPUS[0], "call", op, *arguments)
    grad = normal(rng, expected.shape, dtype)
    for emulator in (EMULATORS[0], ASAN[1]):
        assert_close(on(emulator, "call", op, *arguments, layout=layout), expected)
        got = on(emulator, "vjp", op, grad, *arguments, layout=layout)
        assert_close(got[0], on(CPUS[0], "vjp", op, grad, *arguments)[0])


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("shape", [(2, 3, 9, 11), (1, 70, 5, 6), (2, 6, 4, 5, 6)], ids=str)
def test_grid_sample_adds_runs_of_channels(shape, dtype):
    rng, rank = np.random.default_rng(0), len(shape) - 2
    arguments = normal(rng, shape, dtype), normal(rng, (shape[0], *shape[2:], rank))
    grad = normal(rng, shape, dtype)
    got, expected = (
        on(p, "vjp", "grid_sample", grad, *arguments, wrt=[0, 1]) for p in (ASAN[0], CPUS[0])
    )
    jax.tree.map(assert_close, got, expected)


def test_an_assignment_too_large_for_shared_memory():
    costs = normal(np.random.default_rng(0), (2, 5, 1100))
    got, expected = (on(p, "call", "linear_sum_assignment", costs) for p in (ASAN[0], CPUS[0]))
    jax.tree.map(assert_same_bits, got, expected)


def test_deform_conv_rounds_to_tf32_only_where_it_is_allowed():
    grad, args = deform.problem((1, 40, 13, 12), 136)
    wrt = deform.trained(args)

    def results(platform):
        forward = on(platform, "call", "deform_conv2d", *args)
        return [forward, *on(platform, "vjp", "deform_conv2d", grad, *args, wrt=wrt)]

    expected, before = results(CPUS[0]), torch.backends.cuda.matmul.fp32_precision
    jax.tree.map(assert_close, results(EMULATORS[0]), expected)
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    try:
        rounded = results(EMULATORS[0])
    finally:
        torch.backends.cuda.matmul.fp32_precision = before
    errors = [abs(a - b).max() / abs(b).max() for a, b in zip(rounded, expected, strict=True)]
    assert errors[0] > 2e-5 and max(errors) < 2**-10


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16], ids=str)
def test_deform_conv_keeps_the_digits_and_range_of_a_float32_weight(dtype):
    """Rounded to the half type, it would be 0 in some groups and infinite in others."""
    grad, args = deform.problem((1, 24, 5, 6), 36, groups=3, offset_groups=3, bias=False)
    args[2] *= np.float32([1e-7, 1, 1e5]).repeat(12)[:, None, None, None]
    args[0] *= np.float32([1e3, 1, 1e-2]).repeat(8)[:, None, None]
    args[0], grad = args[0].astype(dtype), grad.astype(dtype)

    def results(platform):
        gradient = on(platform, "vjp", "deform_conv2d", grad, *args, wrt=[1])[0]
        return np.split(on(platform, "call", "deform_conv2d", *args), 3, 1), np.split(
            gradient, 3, 1
        )

    jax.tree.map(assert_close, results(EMULATORS[0]), results(CPUS[0]))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    "levels, queries, depth",
    [([(30, 40), (1, 9), (7, 1), (1, 1)], 70, 24), ([(190, 190)], 300, 3), ([(1, 2)], 900, 8)],
    ids=["two digits", "three digits", "too many samples to sort"],
)
def test_repeatable_attention_ignores_the_order_of_threads(levels, queries, depth, dtype):
    rng, samples = np.random.default_rng(0), (2, queries, 2, len(levels), 3)
    value = normal(rng, (2, np.prod(levels, 1).sum(), 2, depth), dtype)
    locations = rng.uniform(-0.2, 1.2, (*samples, 2)).astype(dtype)
    locations[:, ::5] = locations[:, :1]
    call = normal(rng, (2, queries, 2 * depth), dtype), value, levels, locations
    first, second, expected = (
        on(
            platform,
            "vjp",
            "ms_deform_attn",
            *call,
            normal(np.random.default_rng(1), samples, dtype),
        )[0]
        for platform in (*EMULATORS[2:], CPUS[0])
    )
    assert_same_bits(first, second)
    assert_close(first, expected)


@pytest.mark.parametrize("op", ["nms", "nms_rotated"])
@pytest.mark.parametrize("limit", [1, 30, 100])
def test_nms_whose_limit_is_reached_early_late_or_never(op, limit):
    rng = np.random.default_rng(0)
    # Each box is a copy of one of 80, and lower scores bring new ones.
    low, sides = rng.uniform(1, 30, (80, 2)), rng.uniform(2, 9, (80, 2))
    originals = np.hstack([low, low + sides] if op == "nms" else [low, sides, 9 * low[:, :1]])
    boxes = np.float32(originals[rng.integers(np.arange(3400) ** 3 // 5e8 + 1, size=(2, 3400))])
    scores = np.float32([-np.arange(3400)] * 2)
    keywords = dict(max_output_size=limit, score_threshold=-3300, valid=rng.random((2, 3400)) < 0.9)
    got, expected = (
        on(p, "padded", op, boxes, scores, 0.7, **keywords) for p in (EMULATORS[1], CPUS[0])
    )
    jax.tree.map(assert_same_bits, got, expected)
    assert (expected.count == limit).all() == (limit < 100)


@pytest.mark.parametrize("multi_label", [True, False])
@pytest.mark.parametrize("boxes, classes, least", [(4500, 5, 0.0), (300, 20, 0.0), (4200, 2, 0.99)])
def test_multiclass_nms_with_several_blocks_for_an_image(boxes, classes, least, multi_label):
    rng = np.random.default_rng(0)
    low, scores = rng.uniform(0, 9, (2, boxes, 2)), rng.random((2, boxes, classes)).round(3)
    arguments = np.float32(np.dstack([low, low + 5])), np.float32(scores), 0.3
    keywords = dict(score_threshold=least, multi_label=multi_label, max_candidates=1100)
    got, expected = (
        on(p, "call", "multiclass_nms", *arguments, **keywords) for p in (EMULATORS[1], CPUS[0])
    )
    jax.tree.map(assert_same_bits, got, expected)


def test_nms_on_a_chain_where_each_box_decides_the_next(front):
    boxes = np.float32([0, 0, 3, 1]) + np.arange(1100, dtype=np.float32)[:, None] * [1, 0, 1, 0]
    kept = front.nms(boxes.astype(np.float32), -np.arange(1100, dtype=np.float32), 0.4)
    np.testing.assert_array_equal(kept, np.arange(0, 1100, 2))


def test_nms_with_more_kept_boxes_than_one_round_of_slices():
    rng = np.random.default_rng(0)
    low = np.vstack([np.indices((130, 130)).reshape(2, -1).T, rng.integers(130, size=(1700, 2))])
    boxes = np.hstack([low, low + 1]).astype(np.float32)
    scores = np.concatenate([1 + rng.random(16900), rng.random(1700)]).astype(np.float32).round(3)
    kept = on(EMULATORS[0], "nms", boxes, scores, 0.5)
    np.testing.assert_array_equal(kept, nms_reference.nms(boxes, scores, 0.5))


def test_tensors_that_are_not_aligned_for_packs():
    rng, shape = np.random.default_rng(0), (1, 8, 6, 6)
    storage, rois = map(torch.from_numpy, (normal(rng, 289), random_rois(rng, 5, shape)))
    features = storage[1:].view(1, 6, 6, 8).permute(0, 3, 1, 2)
    with ASAN[0].active():
        got = ops.roi_align(features, rois, 2)
    assert_close(got.numpy(), ops.roi_align(features, rois, 2).numpy())


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last], ids=str)
def test_reads_past_two_to_the_31_elements(memory_format):
    # Pages that are never touched take no memory.
    features = torch.empty((2**9 + 1, 64, 256, 256), dtype=torch.half, memory_format=memory_format)
    features[-1] = 2
    with EMULATORS[0].active():
        assert (ops.roi_align(features, torch.tensor([[2**9, 2, 2, 6, 6.0]]), 2) == 2).all()


def test_a_short_workspace_is_refused():
    with (
        mock.patch.object(Cuda, "workspace", lambda *_: [Spec((8192,), "uint8")]),
        pytest.raises(ValueError, match="workspace"),
    ):
        on(EMULATORS[0], "nms", np.ones((900, 4), np.float32), np.ones(900, np.float32), 0.5)


def test_nms_workspace_is_linear_and_takes_symbolic_sizes():
    def size(count):
        return NMS.workspace(
            Cuda(False, False, jax.core.min_dim), None, Spec((count, 4), "float32")
        )

    assert size(100_000) < 10e6
    assert "count" in str(size(*jax.export.symbolic_shape("count")))


@pytest.mark.parametrize("kind", ["scan", "lattice"])
def test_searches_over_more_branches_than_a_warp_has_lanes(kind):
    points = cloud(kind, 35_000)
    queries = points[np.argsort(points[:, 0])[[0, 20_000, -1]]]
    for op, *args in (
        ("knn", queries, 40),
        ("ball_query", queries, 3.0, 40),
        ("furthest_point_sample", 9),
    ):
        got, expected = (on(p, "call", op, points, *args) for p in (EMULATORS[0], CPUS[0]))
        jax.tree.map(assert_same_bits, got, expected)
