"""Every operator under autocast: float32 arithmetic, and a result in the input's type."""

import contextlib
from unittest import mock

import pytest
import torch
import torchvision
from support.operators import each_operator, operator_named
from support.torch_calls import Calls, tensors_of, with_gradients
from torch._subclasses import FakeTensorMode
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves, tree_map_only

import torch_bridge
from torch_bridge import ops

each_half = pytest.mark.parametrize("half", [torch.bfloat16, torch.float16], ids=str)


def mixtures(op, half):
    """The arguments with no float in the half type, the first, the others, and all."""
    tensors = tensors_of(op, dtype="float32")
    floats = [i for i, tensor in enumerate(tensors) if tensor.is_floating_point()]
    for halved in ([], floats[:1], floats[1:], floats):
        yield [t.to(half) if i in halved else t for i, t in enumerate(tensors)]


def in_float32(op):
    """What torchvision's autocast kernels do."""

    def through_copies(*tensors):
        result = op.torch(*[t.float() if t.is_floating_point() else t for t in tensors])
        is_cast = result.is_floating_point() and op.typed_like is not None
        return result.to(tensors[op.typed_like].dtype) if is_cast else result

    return through_copies


@each_operator()
@each_half
def test_results_are_those_of_float32_copies(op, half):
    for tensors in mixtures(op, half):
        got = with_gradients(op, torch.autocast("cpu", half)(op.torch), tensors)
        assert_close(got, with_gradients(op, in_float32(op), tensors), rtol=0, atol=0)


@each_operator()
def test_float64_stays(op):
    with torch.autocast("cpu"):
        got = op.torch(*tensors_of(op))
    assert_close(got, op.torch(*tensors_of(op)), rtol=0, atol=0)


@each_operator("trained")
def test_tangents_are_not_computed_in_the_half_type(op):
    function, trained = op.of_trained(op.torch, tensors_of(op, dtype="float32"))
    with torch.autocast("cpu"):
        got = torch.func.jvp(function, trained, trained)
    assert_close(got, torch.func.jvp(function, trained, trained), rtol=0, atol=0)


@contextlib.contextmanager
def autocast_key(device):
    """`torch.autocast` turns itself off where there is no such device."""
    torch.set_autocast_enabled(device, True)
    try:
        yield
    finally:
        torch.set_autocast_enabled(device, False)


@each_operator("has_fixed_shape")
@pytest.mark.parametrize("device", ["cpu", "cuda", "xpu"])
def test_each_key_hands_the_kernel_its_tensors_uncast(op, device):
    """On fake tensors, which take the dispatcher's path of their device without needing one."""
    for tensors in mixtures(op, torch.get_autocast_dtype(device)):
        with Calls() as plain:
            op.torch(*tensors)
        ((overload, args),) = plain.seen
        expected = tree_leaves(overload(*args))
        with FakeTensorMode(), autocast_key(device):
            matrix = torch.empty(2, 2, device=device)
            assert torch.mm(matrix, matrix).dtype == torch.get_autocast_dtype(device)
            fakes = tree_map_only(
                torch.Tensor, lambda t: torch.empty(t.shape, dtype=t.dtype, device=device), args
            )
            with Calls() as calls:
                got = overload(*fakes)
        kinds = [(result.dtype, result.device.type) for result in tree_leaves(got)]
        assert kinds == [(result.dtype, device) for result in expected]
        ((_, seen),) = calls.seen
        assert all(a is b for a, b in zip(seen, fakes, strict=True) if isinstance(a, torch.Tensor))


@pytest.mark.parametrize(
    "name", ["nms", "roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool", "deform_conv2d"]
)
@each_half
def test_torchvision_under_accelerate_gives_the_same(name, half):
    op = operator_named(name)

    def stock(first, second, *rest):
        with mock.patch.object(ops, name, getattr(torchvision.ops, name)):
            if "roi" not in name:
                return op.torch(first, second, *rest)
            # torchvision has no [N, K, 4] form.
            return op.torch(first, list(second)).unflatten(0, second.shape[:2])

    for tensors in mixtures(op, half):
        if all(tensor.dtype == torch.float16 for tensor in tensors):
            continue  # Stock has a kernel for that, which is left to run.
        with torch_bridge.accelerate():
            got = with_gradients(op, torch.autocast("cpu", half)(stock), tensors)
        assert_close(got, with_gradients(op, in_float32(op), tensors), rtol=0, atol=0)
