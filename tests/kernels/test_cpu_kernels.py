"""What is particular to the CPU: threads, and the paths that only large calls take."""

import functools
import os
import subprocess
import sys

import jax
import numpy as np
import pytest
import xla_ops_ffi
from reference import points as points_reference
from reference import roi_align as reference
from support import deform
from support.clouds import assert_equal, cloud
from support.data import (
    assert_close,
    assert_same_bits,
    normal,
    random_integers,
    random_rois,
    torch_threads,
)
from support.fronts import BFLOAT16, LAYOUTS, TorchFront
from support.platforms import Cpu

from benchmarks.operators import workloads


@pytest.fixture(params=xla_ops_ffi.supported_isas())
def cpu(request):
    platform = Cpu(request.param)
    with platform.active():
        yield TorchFront(platform)


def at_each_thread_count(function):
    results = []
    for count in (1, 2, 7):
        with torch_threads(count):
            results.append(function())
        jax.tree.map(assert_same_bits, results[-1], results[0])
    return results[0]


@pytest.mark.cases(quick=2)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "shape, count",
    [
        ((1, 20, 90, 130), 400),
        ((2, 2, 300, 200), 3000),
        pytest.param((1, 4, 40, 50), 12000, id="more weights than the plan stores"),
        pytest.param((1, 3, 700, 900), 1500, id="too tall to sweep"),
    ],
)
def test_roi_align_gives_the_same_bits_on_any_threads(cpu, layout, shape, count):
    rng = np.random.default_rng(0)
    arguments = normal(rng, shape), random_rois(rng, count, shape), 7
    grad = normal(rng, (count, shape[1], 7, 7))
    pooled = at_each_thread_count(lambda: cpu.call("roi_align", *arguments, layout=layout))
    at_each_thread_count(lambda: cpu.vjp("roi_align", grad, *arguments, layout=layout)[0])

    some = slice(None, None, count // 40)
    kept = np.zeros_like(grad)
    kept[some] = grad[some]
    expected = reference.roi_align_and_gradient(arguments[0], arguments[1][some], grad[some], 7)
    assert_close(pooled[some], expected[0], "float32")
    assert_close(cpu.vjp("roi_align", kept, *arguments, layout=layout)[0], expected[1], "float32")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("op", ["roi_pool", "ps_roi_align", "ps_roi_pool"])
def test_pooling_gives_the_same_bits_on_any_threads(cpu, layout, op):
    rng, shape = np.random.default_rng(0), (2, 9 * 19, 30, 41)
    features, rois = normal(rng, shape), random_rois(rng, 700, shape)
    pooled = at_each_thread_count(lambda: cpu.call(op, features, rois, 3, layout=layout))
    grad = normal(rng, pooled.shape)
    (gradient,) = at_each_thread_count(lambda: cpu.vjp(op, grad, features, rois, 3, layout=layout))
    # Each is linear in the map, or is so near it, and so its gradient is its transpose.
    forward, backward = np.vdot(pooled, np.float64(grad)), np.vdot(features, np.float64(gradient))
    np.testing.assert_allclose(forward, backward, rtol=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_multiscale_roi_align_gives_the_same_bits_on_any_threads(cpu, layout):
    rng, shape = np.random.default_rng(0), (2, 20, 96, 128)
    maps = [normal(rng, (2, 20, 96 // stride, 128 // stride)) for stride in (1, 2, 4)]
    arguments = maps, random_rois(rng, 600, shape, 0.25), 7, [1 / 4, 1 / 8, 1 / 16]
    op, grad = "multiscale_roi_align", normal(rng, (600, 20, 7, 7))
    at_each_thread_count(lambda: cpu.call(op, *arguments, layout=layout))
    at_each_thread_count(lambda: cpu.vjp(op, grad, *arguments, layout=layout))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("groups, offset_groups", [(1, 1), (1, 6), (12, 2)])
def test_deform_conv_gives_the_same_bits_on_any_threads(cpu, layout, groups, offset_groups):
    grad, args = deform.problem((2, 48, 30, 37), 72, groups=groups, offset_groups=offset_groups)
    wrt = deform.trained(args)
    at_each_thread_count(lambda: cpu.call("deform_conv2d", *args, layout=layout))
    at_each_thread_count(lambda: cpu.vjp("deform_conv2d", grad, *args, wrt=wrt, layout=layout))
    _, args = deform.problem((1, 64 * groups, 30, 37), 12 * groups, groups=groups, dtype=BFLOAT16)
    at_each_thread_count(lambda: cpu.call("deform_conv2d", *args, layout=layout))


@pytest.mark.parametrize("rows", [1, 250])
def test_integer_products_give_the_same_bits_on_any_threads(cpu, rows):
    rng = np.random.default_rng(0)
    input, weight = (
        random_integers(rng, (n, 2500), "int8") for n in (rows, 2100 if rows == 1 else 130)
    )
    expected = (np.float64(input) @ np.float64(weight).T).astype(np.int32)
    assert_same_bits(
        at_each_thread_count(lambda: cpu.out_dtype("linear", "int32", input, weight)), expected
    )
    assert_same_bits(
        at_each_thread_count(lambda: cpu.out_dtype("mm", "int32", input, weight.T.copy())), expected
    )
    maps = input.reshape(1, rows, 50, 50)[..., : 2500 // rows]
    kernels = random_integers(rng, (200, rows, 3, 3), "int8")
    at_each_thread_count(lambda: cpu.out_dtype("conv2d", "int32", maps, kernels))


def test_nms_gives_the_same_result_on_any_threads(cpu):
    boxes, scores, labels, threshold = workloads.nms("nms_classes")
    at_each_thread_count(lambda: cpu.nms(boxes, scores.round(2), threshold, labels))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_roi_align_rotated_gives_the_same_bits_on_any_threads(cpu, layout):
    rng, shape = np.random.default_rng(0), (1, 70, 60, 80)
    rois = np.abs(random_rois(rng, 300, shape))
    arguments = normal(rng, shape), np.c_[rois[:, :1], workloads.turned(rois[:, 1:])], 5
    op, grad = "roi_align_rotated", normal(rng, (300, 70, 5, 5))
    at_each_thread_count(lambda: cpu.call(op, *arguments, layout=layout))
    at_each_thread_count(lambda: cpu.vjp(op, grad, *arguments, layout=layout))


@pytest.mark.parametrize("points", [1, 3, 4])
def test_attention_gives_the_same_bits_on_any_threads(cpu, points):
    value, shapes, locations, weights = workloads.attention("attn_encoder")
    samples = (array[:, :, :2, :, :points] for array in (locations, weights))
    arguments = value[:, :, :2], shapes, *samples
    grad = at_each_thread_count(lambda: cpu.call("ms_deform_attn", *arguments))
    at_each_thread_count(lambda: cpu.vjp("ms_deform_attn", grad, *arguments, wrt=(0, 2, 3)))


def test_rotated_and_soft_selections_give_the_same_bits_on_any_threads(cpu):
    boxes, scores, labels, threshold = workloads.nms("nms_classes")
    turned = workloads.turned(boxes)
    at_each_thread_count(lambda: cpu.call("box_iou_rotated", turned[:700], turned[:1500]))
    at_each_thread_count(lambda: cpu.call("nms_rotated", turned, scores, threshold, labels))
    images = boxes[:4000].reshape(8, 500, 4), scores[:4000].reshape(8, 500)
    at_each_thread_count(lambda: cpu.padded("soft_nms", *images))


def describe_installation(isa):
    command = [sys.executable, "-m", "xla_ops"]
    environment = {**os.environ, "XLA_OPS_ISA": isa}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_environment_forces_an_instruction_set():
    lines = describe_installation("baseline").stdout
    assert "instruction set  baseline" in lines and "kernels          cpu" in lines


def test_unknown_instruction_set_is_refused():
    assert "XLA_OPS_ISA) must be one that this processor has" in describe_installation("mmx").stderr


@pytest.mark.cases(quick=2)
@pytest.mark.parametrize("kind", ["scan", "line", "no returns", "zeros"])
def test_large_clouds_give_the_same_bits_on_any_threads(cpu, kind):
    """Queries then go in another order, and crowded balls through several trees."""
    points = np.stack([cloud(kind, 30_000, seed=seed) for seed in range(2)])
    queries, some = points[:, -9000:], slice(None, None, 450)
    for op, *settings in ("knn", 20), ("ball_query", 6.0, 20):
        got = at_each_thread_count(functools.partial(cpu.call, op, points, queries, *settings))
        expected = getattr(points_reference, op)(points[1], queries[1, some], *settings)
        assert_equal([x[1, some] for x in got], expected)
    got = at_each_thread_count(lambda: cpu.call("furthest_point_sample", points, 60))
    assert_equal([got[1]], [points_reference.furthest_point_sample(points[1], 60)])
    grid = workloads.VOXELS["voxel_pillars"][1:3]
    at_each_thread_count(lambda: cpu.call("voxelize", points, *grid, 8, 9000))
    boxes = np.stack([workloads.in_boxes("points_in_boxes")[1]] * 2)
    at_each_thread_count(lambda: cpu.call("points_in_boxes", points, boxes))
