"""Threads, forks, long runs, huge arrays and a cap on memory."""

import ctypes
import gc
import math
import resource
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
import torch
from support.data import assert_same_bits, torch_threads
from support.operators import OPERATORS, operator_named
from torch.utils.data import DataLoader

import xla_ops
from benchmarks.shapes.properties import in_fresh_process, resident_megabytes
from torch_bridge import ops, out_dtype


def outcome(op, size=40):
    """Large enough to wake further threads."""
    tensors = [*map(torch.from_numpy, op.arrays(images=3, size=size, dtype=np.float32))]
    trained = [tensors[i].requires_grad_() for i in op.trained]
    result = op.torch(*tensors)
    gradients = torch.autograd.grad(result, trained, result.detach()) if trained else []
    return [tensor.detach().numpy() for tensor in (result, *gradients)]


def crop_a_large_map(_=None):
    features = torch.arange(64 * 100 * 100.0).cos().view(1, 64, 100, 100)
    return [
        ops.roi_align(
            features, [torch.arange(1600.0).view(-1, 2, 2).sin().cumsum(1).flatten(1) * 40], 7
        ).numpy()
    ]


JOBS = [*(lambda op=op: outcome(op) for op in OPERATORS), crop_a_large_map]


@pytest.mark.cases(quick=0, ci=3)
@pytest.mark.parametrize("threads_each", [1, 16])
def test_many_python_threads_at_once(threads_each):
    expected = [job() for job in JOBS]
    with torch_threads(threads_each), ThreadPoolExecutor(8) as pool:
        got = list(pool.map(lambda job: job(), 8 * JOBS))
    jax.tree.map(assert_same_bits, got, 8 * expected)


@pytest.mark.ci
def test_many_python_threads_in_jax():
    calls = [(jax.jit(op.jax), op.arrays(size=40, dtype=np.float32)) for op in OPERATORS if op.jax]

    def run(call):
        return np.asarray(call[0](*call[1]))

    with ThreadPoolExecutor(8) as pool:
        jax.tree.map(assert_same_bits, list(pool.map(run, 8 * calls)), 8 * [*map(run, calls)])


def forward_of_every_operator(_):
    tensors = ([*map(torch.from_numpy, op.arrays(size=40))] for op in OPERATORS)
    return [
        op.torch(*t).numpy() for op, t in zip(OPERATORS, tensors, strict=True)
    ], crop_a_large_map()


@pytest.mark.cases(quick=0, ci=3)
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_data_loader_workers():
    # By now the parent has used both its OpenMP threads and JAX's.
    expected = forward_of_every_operator(None)
    xla_ops.nms(np.ones((1, 4)), [1.0], 0.5).count.block_until_ready()
    options = dict(num_workers=2, multiprocessing_context="fork", timeout=120)
    batches = list(DataLoader(range(4), collate_fn=forward_of_every_operator, **options))
    jax.tree.map(assert_same_bits, batches, 4 * [expected])


def megabytes_gained_over_100_000_calls():
    torch.set_num_threads(1)
    calls = [(op.torch, [*map(torch.from_numpy, op.arrays())]) for op in OPERATORS]
    align = operator_named("roi_align")
    calls.append((jax.jit(align.jax), jax.device_put(align.arrays(dtype=np.float32))))
    features = torch.ones(1, 1, 4, 4, requires_grad=True)
    calls.append((lambda: ops.roi_align(features, [torch.ones(1, 4)], 2).sum().backward(), []))
    # The handler itself refuses this one.
    calls.append((pytest.raises, [ValueError, ops.roi_align, features, torch.full((1, 5), 9.0), 2]))
    sizes = []
    for count in (200_000, 100_000):  # The process grows by 2 MB in the first, and then stops.
        for _ in range(count // len(calls) + 1):
            for function, args in calls:
                function(*args)
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        sizes.append(resident_megabytes("VmRSS"))
    return sizes[1] - sizes[0]


@pytest.mark.rest
def test_nothing_leaks():
    assert in_fresh_process(megabytes_gained_over_100_000_calls) < 1  # 10 bytes a call.


def errors_under_a_memory_cap():
    features, boxes, rois = torch.ones(1, 64, 8, 8), torch.ones(100_000, 5), torch.zeros(1000, 5)
    many = torch.from_numpy(np.zeros((100_000_000, 5), np.float32))
    in_jax = (
        jax.jit(lambda boxes: xla_ops.box_iou_rotated(boxes, boxes)).lower(boxes.numpy()).compile()
    )
    crop_a_large_map()
    in_use = int(resident_megabytes("VmSize")) << 20
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (1 << 30), resource.RLIM_INFINITY))
    requests = [
        lambda: ops.roi_align(features, rois, 4000),
        lambda: ops.box_iou_rotated(boxes, boxes),
        lambda: in_jax(boxes.numpy()).block_until_ready(),
        lambda: ops.padded_nms(rois[:, 1:], rois[:, 0], 0.5, max_output_size=2**31 - 1),
        # The results of these fit, and the kernels' own memory does not.
        lambda: ops.padded_soft_nms(
            many.view(-1)[:400_000_000].view(-1, 4), many.view(-1)[:100_000_000], max_output_size=1
        ),
        lambda: ops.roi_align_rotated(features[:, :1], many.view(-1)[:480_000_000].view(-1, 6), 1),
    ]
    errors = []
    for request in requests:
        with pytest.raises((RuntimeError, MemoryError)) as caught:
            request()
        errors.append(str(caught.value))
    return errors, ops.roi_align(features, rois, 2).mean().item()


@pytest.mark.ci
def test_a_request_that_cannot_fit_raises():
    errors, afterwards = in_fresh_process(errors_under_a_memory_cap)
    assert all("memory" in error.lower() for error in errors), errors
    assert afterwards == 1


def huge(*shape, dtype=np.float16):
    """Zeros that take no memory until they are written, with ones in the last of the first axis."""
    assert math.prod(shape) > 2**31
    tensor = torch.from_numpy(np.zeros(shape, dtype))
    tensor[-1] = 1
    return tensor


POOLING = {
    "roi_align": ops.roi_align,
    "roi_pool": ops.roi_pool,
    "ps_roi_align": ops.ps_roi_align,
    "ps_roi_pool": ops.ps_roi_pool,
    "multiscale_roi_align": lambda x, rois, size: ops.multiscale_roi_align([x], rois, size, [1.0]),
    "roi_align_rotated": lambda x, rois, size: ops.roi_align_rotated(
        x, rois[:, [0, 3, 4, 1, 2, 1]], size
    ),
}


@pytest.mark.cases(quick=0, ci=3)
@pytest.mark.parametrize("is_last", [False, True], ids=["NCHW", "NHWC"])
@pytest.mark.parametrize("name", POOLING)
def test_pooling_past_two_to_the_31_elements(name, is_last, pytestconfig):
    features = huge(513, 256, 256, 64).permute(0, 3, 1, 2) if is_last else huge(513, 64, 256, 256)
    pooled = POOLING[name](features.requires_grad_(), torch.tensor([[512, 2, 2, 6, 6.0]]), 2)
    assert (pooled == 1).all()
    if pytestconfig.getoption("long") or (name, is_last) == ("roi_align", False):  # It fills 4 GB.
        (gradient,) = torch.autograd.grad(pooled, features, torch.ones_like(pooled))
        assert gradient[-1].float().sum().item() == pytest.approx(pooled.numel(), rel=1e-2)


@pytest.mark.ci
def test_attention_and_products_past_two_to_the_31_elements():
    value, samples = huge(513, 65536, 2, 32), torch.full((513, 1, 2, 1, 1, 2), 0.5)
    attended = ops.ms_deform_attn(value, [(256, 256)], samples, samples[..., 0])
    assert (attended[-1] == 0.5).all() and not attended[:-1].any()
    rows, ones = huge(2**17 + 1, 2**14, dtype=np.int8), torch.ones(2**14, 1, dtype=torch.int8)
    sums = out_dtype(torch.ops.aten.mm.default, torch.int32, rows, ones)
    assert sums[-1] == sums.sum() == 2**14


@pytest.mark.cases(quick=0, ci=3)
def test_results_and_convolutions_past_two_to_the_31_elements(pytestconfig):
    if not pytestconfig.getoption("long"):
        pytest.skip("fills 9 GB: pass --long")
    boxes = torch.tensor([3.0, 0, 0, 0, 0]) * torch.arange(46400)[:, None] + 1
    ious = ops.box_iou_rotated(boxes, boxes)
    assert (ious.diagonal() == 1).all() and ious[-1].sum() == 1
    del ious
    offset, weight = torch.zeros(513, 2, 1, 1), torch.ones(1, 64, 1, 1)
    sums = ops.deform_conv2d(huge(513, 64, 256, 256), offset, weight, stride=256)
    assert sums[-1] == sums.sum() == 64
    maps = huge(513, 64, 256, 256, dtype=np.int8)
    sums = out_dtype(torch.ops.aten.conv2d.default, torch.int32, maps, weight.char(), None, 256)
    assert sums[-1] == sums.sum() == 64
