"""`torch.compile` beside `accelerate()`."""

import contextlib

import pytest
import torch
import torchvision
from support.mmcv_cases import with_gradients
from support.scripts import run_python
from torch._dynamo.utils import counters
from torch.nn import functional

import torch_bridge
from torch_bridge._accelerate import attention

MAPS, GRID = torch.rand(2, 3, 4, 5), torch.rand(2, 6, 7, 2) * 3 - 1.5


@pytest.fixture(autouse=True)
def _fresh():
    torch.compiler.reset()


def warp(maps, grid):
    return functional.grid_sample(maps, grid, padding_mode="border", align_corners=False)


@pytest.mark.cases(quick=1)
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_compiled_grid_sample_chooses_when_it_runs(targets, at_any_size, dynamic):
    compiled = torch.compile(warp, backend="aot_eager", fullgraph=True, dynamic=dynamic)

    def is_served(grid):
        targets.clear()
        got, was_served = with_gradients(compiled, MAPS.clone(), grid.clone()), len(targets) == 2
        torch.testing.assert_close(got, with_gradients(warp, MAPS.clone(), grid.clone()))
        return was_served

    with torch_bridge.accelerate():
        # PyTorch 2.11 does not say that it is compiling, so there the graph is stock's.
        assert is_served(GRID) or torch.__version__ < "2.12"
        assert not is_served(GRID.where(GRID < 1, 1e9))
    assert not is_served(GRID)


def test_a_graph_is_stocks_if_its_cache_key_would_be(targets, at_any_size):
    with torch_bridge.accelerate(), torch.compiler.config.patch(cache_key_tag="the user's"):
        torch.compile(warp, backend="aot_eager")(MAPS, GRID)
    assert not targets


def test_the_jax_back_end_takes_the_accelerated_graph(at_any_size, recwarn):
    from torch_bridge._convert.backend import compile_with_jax

    expected = with_gradients(warp, MAPS.clone(), GRID.clone())
    with torch_bridge.accelerate():
        got = with_gradients(torch.compile(warp, backend=compile_with_jax), MAPS.clone(), GRID + 0)
    torch.testing.assert_close(got, expected)
    assert not [warning for warning in recwarn if "runs in PyTorch" in str(warning.message)]


@pytest.mark.ci
@pytest.mark.parametrize("is_on_first", [False, True])
def test_switching_between_two_compiles(targets, is_on_first):
    from transformers.models.mask2former import modeling_mask2former as family

    maps = {str(i): torch.rand(1, 2, 16 >> i, 16 >> i) for i in range(2)}
    pool, boxes = torchvision.ops.MultiScaleRoIAlign([*maps], 2, 2), torch.tensor([[0.0, 0, 9, 9]])
    arrays = attention.sample(torch.rand)

    def model():
        return pool(maps, [boxes], [(64, 64)]), family.multi_scale_deformable_attention(*arrays)

    expected, compiled = model(), torch.compile(model, fullgraph=True, backend="eager")
    for is_on in (is_on_first, not is_on_first, is_on_first):
        with torch_bridge.accelerate() if is_on else contextlib.nullcontext():
            targets.clear()
            torch.testing.assert_close(compiled(), expected)
        assert targets == ({"roi_align", "ms_deform_attn"} if is_on else set())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("ops", [torchvision.ops, torch_bridge.ops], ids=["stock", "ours"])
def test_dynamo_stays_out_of_our_kernels(ops):
    args = torch.rand(90, 4).cumsum(1), torch.rand(90)
    counters.clear()
    with torch_bridge.accelerate():
        got = torch.compile(lambda *xs: ops.nms(*xs, 0.5), backend="eager")(*args)
    assert torch.equal(got, torchvision.ops.nms(*args, 0.5))
    assert all("nms" in reason for reason in counters["graph_break"]), counters["graph_break"]


@pytest.mark.rest
def test_inductors_cache_keeps_the_two_apart(tmp_path):
    script = """
import torch, torch_bridge
def is_ours():
    torch.compiler.reset()
    warp = torch.compile(lambda *xs: torch.nn.functional.grid_sample(*xs, align_corners=False))
    arrays = torch.ones(1, 8, 64, 64), torch.zeros(1, 64, 64, 2)
    warp(*arrays)
    with torch.profiler.profile() as profile:
        assert warp(*arrays).max() == 1
    return any("xla_ops" in event.name for event in profile.events())
for _ in range(2):
    with torch_bridge.accelerate():
        assert is_ours()
    assert not is_ours()
assert torch._dynamo.utils.counters["aot_autograd"]["autograd_cache_hit"] == 2
"""
    status, _, errors = run_python(tmp_path, "-c", script, TORCHINDUCTOR_CACHE_DIR=str(tmp_path))
    assert status == 0, errors
