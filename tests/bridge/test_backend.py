"""`torch.compile(backend="jax")` against eager PyTorch."""

import copy
import subprocess
import sys
from importlib import metadata

import pytest
import torch
from support.models import Lambda, outcome, unsettled
from torch import nn
from torch.testing import assert_close

from torch_bridge import ops
from torch_bridge._convert import backend

pytestmark = pytest.mark.filterwarnings("error:.*runs in PyTorch")


@pytest.fixture(autouse=True)
def stretches(monkeypatch):
    """Those that ran."""
    ran, call = [], backend._Partition.__call__
    monkeypatch.setattr(backend._Partition, "__call__", lambda *a: ran.append(a[0]) or call(*a))
    torch.compiler.reset()
    return ran


def check(model, *batches, **options):
    compiled = copy.deepcopy(model)
    compiled.compile(backend=backend.compile_with_jax, fullgraph=True, **options)
    for x in batches:
        assert_close(outcome(compiled, x), outcome(model, x), rtol=1e-4, atol=1e-4)


@pytest.mark.ci
@pytest.mark.parametrize("training", [True, False])
def test_forward_and_backward_are_one_program_each_at_any_size(training, stretches):
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    model = unsettled(nn.Sequential(*layers, nn.Linear(16, 5), nn.LayerNorm(5))).train(training)
    batches = [torch.randn(n, 3, 6, 6) for n in (2, 3, 5)]
    check(model, *batches[:2], batches[2].contiguous(memory_format=torch.channels_last))
    assert len(stretches) == 6


@pytest.mark.ci
@pytest.mark.parametrize("dynamic", [False, True])
def test_results_alias_as_in_eager(dynamic):
    def forward(x):
        y = x.t().sin()
        x[0] += 1
        return x[1:, ::2], y, y[1:], y.t()[0], x.long() << 40

    x, twin = torch.rand(3, 4), torch.empty(3, 4)
    expected = forward(twin.copy_(x))
    got = torch.compile(forward, backend=backend.compile_with_jax, dynamic=dynamic)(x)
    for results in (got, expected):
        results[0].neg_()
        results[2].mul_(3)
    assert_close((x, got), (twin, expected), check_stride=True)


def test_our_operators_and_a_custom_backward():
    class Reversed(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, grad: -grad)

    def forward(m, x):
        return ops.roi_align(Reversed.apply(m.w * x), [torch.tensor([[1.0, 0, 4, 3]])], 2).sin()

    check(Lambda(forward, w=torch.randn(5)), torch.randn(1, 2, 5, 5))


@pytest.mark.ci
def test_what_has_no_lowering_runs_in_pytorch_with_a_warning():
    model = Lambda(lambda m, x: torch.special.airy_ai(x.detach()) * m.w * x, w=torch.randn(3))
    with pytest.warns(RuntimeWarning, match="has no lowering, so it runs in PyTorch"):
        check(model, torch.randn(3))


@pytest.mark.ci
def test_dropout_follows_pytorchs_seed():
    drop = torch.compile(nn.Dropout(), backend=backend.compile_with_jax)
    x, draws = torch.ones(500, requires_grad=True), []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        draws.append(drop(x))
    assert draws[0].equal(draws[1]) and not draws[0].equal(draws[2])
    assert torch.autograd.grad(draws[0].sum(), x)[0].equal(draws[0])


@pytest.mark.ci
def test_it_is_found_with_no_import():
    if not metadata.packages_distributions().get("torch_bridge"):
        pytest.skip("needs the package installed")
    program = (
        "import torch; assert torch.compile(lambda x: x + 1, backend='jax')(torch.ones(())) == 2"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
