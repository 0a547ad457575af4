"""What only a GPU can show. `--device cpu` rehearses it with stand-ins for streams and graphs."""

import subprocess
import sys

import jax
import numpy as np
import pytest
import torch
from support.data import assert_close, normal, random_rois
from support.platforms import GPUS

import xla_ops
from benchmarks import cuda
from benchmarks.harness.race import agree
from benchmarks.operators import workloads
from torch_bridge import ops

# Variable-length NMS reads its count back, which no graph can capture.
VARYING = {*workloads.NMS, *workloads.NMS_3D} - {*workloads.NMS_LIMIT}
CAPTURABLE = [name for name in cuda.RACES if name not in VARYING]


@pytest.fixture
def scene():
    rng, shape = np.random.default_rng(0), (2, 64, 90, 120)
    features, rois = map(torch.from_numpy, (normal(rng, shape), random_rois(rng, 50, shape)))
    return features, rois, ops.roi_align(features, rois, 7).numpy()


@pytest.mark.parametrize("name", cuda.RACES)
def test_workloads_match_torchvision_and_the_cpu(device, name):
    on_cpu = cuda.races_on(torch.device("cpu"), name)
    for race, cpu_race in zip(cuda.races_on(device, name), on_cpu, strict=True):
        with device:
            baseline = next(iter(race.peers.values()))()
        results = [cuda.result_of(race, run) for run in (race.from_torch, race.from_jax)]
        for run, slack in ((baseline, race.slack), (cpu_race.from_torch, cpu_race.slack)):
            expected = cuda.result_of(race, run)
            assert all(agree(result, expected, slack) for result in results)


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("name", CAPTURABLE)
def test_graph_capture(device, name, deterministic):
    for race in cuda.races_on(device, name):
        with GPUS[deterministic].active():
            side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
            torch.cuda.synchronize()
            with torch.cuda.stream(side):
                expected = cuda.result_of(race, race.from_torch)
            with torch.cuda.graph(graph, stream=side):
                captured = race.from_torch()
        for tensor in jax.tree.leaves(captured) if device.type == "cuda" else []:
            tensor.fill_(7)
        graph.replay()
        assert agree(cuda.result_of(race, lambda captured=captured: captured), expected)


def test_work_is_ordered_on_a_side_stream(device, scene):
    features, rois = (tensor.to(device) for tensor in scene[:2])
    late = torch.zeros_like(features)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        pooled = ops.roi_align(late.copy_(features), rois, 7)
    torch.cuda.synchronize()
    assert_close(pooled.cpu().numpy(), scene[2])


def test_inputs_are_not_copied(device, scene):
    features = scene[0].to(device, memory_format=torch.channels_last)
    rois = scene[1].to(device)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    pooled = ops.roi_align(features, rois, 7)
    assert torch.cuda.max_memory_allocated() - before < pooled.nbytes + features.nbytes // 2
    assert pooled.is_contiguous(memory_format=torch.channels_last)


def test_frameworks_share_arrays_in_one_process(device, scene):
    features, rois = (jax.dlpack.from_dlpack(tensor.to(device)) for tensor in scene[:2])
    pooled = torch.from_dlpack(xla_ops.roi_align(features, rois, 7, implementation="ffi"))
    assert pooled.device.type == device.type
    assert_close(pooled.cpu().numpy(), scene[2])


def test_a_device_that_is_not_current(device, scene):
    if device.type == "cuda" and torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    other = torch.device(device.type, 1)
    pooled = ops.roi_align(scene[0].to(other), scene[1].to(other), 7)
    assert_close(pooled.cpu().numpy(), scene[2])
    assert torch.empty(1, device=device).device.index in (0, None)


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last], ids=str)
def test_gradient_past_two_to_the_31_elements(device, memory_format):
    shape = (2**9 + 1, 64, 256, 256) if device.type == "cuda" else (3, 64, 16, 16)
    features = torch.empty(shape, dtype=torch.half, device=device, memory_format=memory_format)
    features.fill_(1)[-1] = 2
    rois = torch.tensor([[shape[0] - 1, 2, 2, 6, 6.0]], device=device)
    pooled = ops.roi_align(features.requires_grad_(), rois, 2)
    (gradient,) = torch.autograd.grad(pooled, features, torch.ones_like(pooled))
    assert (pooled == 2).all()
    assert gradient[-1].sum() == pooled.numel() and not gradient[:-1].any()


JAX_DEVICE = """
import sys, torch, torch_bridge
try:
    torch_bridge.device.register()
except RuntimeError as error:
    print("refused" if "replace_cuda=True" in str(error) else error)
    torch_bridge.device.register(replace_cuda=True)
x = torch.ones(4, device=sys.argv[1], requires_grad=True)
there = x.detach().to("jax").requires_grad_()
(there * there).sum().backward()
assert there.grad.to(x.device).tolist() == [2] * 4
print(torch_bridge.device.to_array(there).device.platform, flush=True)
(x * x).sum().backward()
"""


def test_the_jax_device_is_refused_exactly_when_it_breaks_backward(device):
    command = [sys.executable, "-c", JAX_DEVICE, device.type]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert done.stdout == ("refused\ngpu\n" if device.type == "cuda" else "cpu\n"), done.stderr
    assert bool(done.returncode) == ("refused" in done.stdout)
