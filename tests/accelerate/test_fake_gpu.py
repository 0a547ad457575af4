"""What `accelerate()` decides for a GPU's tensors, on fake ones."""

import sys
import types

import pytest
import torch
import torchvision
from torch._subclasses import FakeTensorMode

import torch_bridge
from torch_bridge._accelerate import torchvision_kernels
from torch_bridge._core import launch

ROI_OPERATORS = ["roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool"]
with_alerts_in_python = pytest.mark.skipif(
    "torchvision._autograd_registrations" not in sys.modules,
    reason="this torchvision has its derivatives and alerts in C++",
)


@pytest.fixture(params=[False, True], ids=["strict", "warn_only"])
def warn_only(request):
    torch.use_deterministic_algorithms(True, warn_only=request.param)
    yield request.param
    torch.use_deterministic_algorithms(False)


@pytest.fixture
def card(monkeypatch):
    """One that our kernels run on, until its `reason` is set."""
    torch_bridge.accelerate().undo()  # Kernels are registered once, and for the real build.
    state = types.SimpleNamespace(reason=None)
    monkeypatch.setattr(launch, "CUDA_HANDLERS", {"": None})
    monkeypatch.setattr(launch, "why_no_kernels", lambda _: state.reason)
    return state


def on_gpu(*shape):
    return torch.empty(shape, device="cuda")


@with_alerts_in_python
@pytest.mark.filterwarnings("error:.*deterministic")
@pytest.mark.parametrize("name", [*ROI_OPERATORS, "deform_conv2d"])
def test_backward_in_deterministic_mode_neither_raises_nor_warns(card, warn_only, name):
    with torch_bridge.accelerate(), FakeTensorMode():
        maps = on_gpu(1, 8, 6, 6).requires_grad_()
        rest = (on_gpu(3, 5), 2) if "roi" in name else (on_gpu(1, 2, 6, 6), on_gpu(8, 8, 1, 1))
        result = getattr(torchvision.ops, name)(maps, *rest)
        cotangents = [torch.empty_like(result)] * (2 if "ps_" in name or "pool" in name else 1)
        with torch.no_grad():  # The engine would ask for a real card's stream.
            gradients = result.grad_fn.apply(*cotangents)
    assert maps.shape in [gradient.shape for gradient in gradients if gradient is not None]


def test_the_python_form_of_roi_align_gives_way_to_our_operator(card, warn_only):
    with torch_bridge.accelerate(), FakeTensorMode():
        align = sys.modules["torchvision.ops.roi_align"]._roi_align
        result = align(on_gpu(1, 8, 6, 6).requires_grad_(), on_gpu(3, 5), 1, 2, 2, -1, False)
    assert result.shape == (3, 8, 2, 2) and "torchvision" not in result.grad_fn.name()


@with_alerts_in_python
def test_stocks_kernel_runs_and_alerts_on_a_card_that_is_not_served(card, warn_only, monkeypatch):
    card.reason, stock = "has no kernel that loads", types.SimpleNamespace(call_boxed=lambda *_: 7)
    monkeypatch.setattr(torch.library, "get_kernel", lambda *_: stock)
    op = torch.ops.torchvision._roi_align_backward.default
    kernel = torchvision_kernels.Switch(op, "CUDA").on_device
    alerted = pytest.warns(UserWarning) if warn_only else pytest.raises(RuntimeError)
    with torch_bridge.accelerate(), FakeTensorMode(), alerted as caught:
        assert kernel(None, on_gpu(3, 8, 2, 2), on_gpu(3, 5), 1.0, 2, 2, 1, 8, 6, 6, 2, False) == 7
    assert "roi_align_backward_kernel" in str(caught[0].message if warn_only else caught.value)


@pytest.mark.parametrize("reason", [None, "has no kernel that loads"])
def test_the_handle_tells_of_a_card_that_is_not_served(card, monkeypatch, reason):
    card.reason = reason
    with torch_bridge.accelerate() as handle, monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_initialized", lambda: True)
        patch.setattr(torch.cuda, "current_device", lambda: 1)
        assert ("torchvision.ops.nms" in handle.covered) == (reason is None)
        assert reason is None or f"on cuda:1 xla-ops {reason}" in handle.left["torchvision.ops.nms"]
        assert "torch.nn.functional.grid_sample" in handle.covered


def test_no_card_is_asked_until_one_is_in_use(monkeypatch):
    monkeypatch.setattr(launch, "why_no_kernels", pytest.fail)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    with torch_bridge.accelerate() as handle:
        torchvision.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5)
        assert "covered  torchvision.ops.nms" in str(handle)
