"""Any call gives what the ATen form gives, or an error that names the cause.

That form shares no code with the kernels, and tests/operators holds it to outside references.
"""

import jax
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import CALLS, spoilt
from support.fronts import JaxFront, to_numpy
from support.platforms import CPUS, Aten
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from xla_ops_ffi import ArgumentError

from torch_bridge import ops, out_dtype

# What an error of ours says, or PyTorch's for a result that no machine has room for.
CLEAR = ("must", "batch index", "can't allocate memory", "overflow", "not enough memory")


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def result_and_gradients(call):
    args = tree_map_only(torch.Tensor, torch.Tensor.detach, call.args)
    trained = [t.requires_grad_() for t in tensors_in([args[i] for i in call.trained])]
    function = out_dtype if call.name == "out_dtype" else getattr(ops, call.name)
    result = function(*args, **call.kwargs)
    if not trained:
        return tensors_in(result)
    grad = torch.arange(result.numel()).cos().view(result.shape).to(result.dtype)
    return [result.detach(), *torch.autograd.grad(result, trained, grad)]


def or_clear_error(run):
    try:
        return tensors_in(run())
    except (ArgumentError, RuntimeError) as error:
        assert any(words in str(error) for words in CLEAR), error
        return None


def is_tame(tensor):
    return not tensor.is_floating_point() or bool((tensor.abs() < 1e4).all())


def assert_agree(got, expected, summed):
    """`summed` are the inputs whose values go into sums. Huge ones make the sums' order matter."""
    for ours, theirs in zip(got, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        if not all(map(is_tame, summed)):
            continue
        if not ours.is_floating_point():
            assert torch.equal(ours, theirs)
            continue
        largest = theirs.double().nan_to_num(0, 0, 0).abs().numpy().max(initial=1)
        is_double = all(t.dtype == torch.float64 for t in [*summed, ours])
        slack = (1e-11 if is_double else 2e-5) * largest
        rtol = 2 * torch.finfo(ours.dtype).eps
        torch.testing.assert_close(ours, theirs, rtol=rtol, atol=slack, equal_nan=True)


def summed_by(call):
    """Offsets and locations are geometry, as boxes are."""
    places = {"deform_conv2d": (0, 2, 3, 7), "ms_deform_attn": (0, 3)}.get(call.name, call.trained)
    return tensors_in([call.args[i] for i in places])


@pytest.mark.parametrize("name", CALLS)
def test_public_functions(kernels, name):
    @given(CALLS[name])
    def check(call):
        if (got := or_clear_error(lambda: result_and_gradients(call))) is not None:
            with Aten().active():
                assert_agree(got, result_and_gradients(call), summed_by(call))

    with kernels.active():
        check()


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args, kwargs=None):
        if op.namespace == "xla_ops":
            self.calls.append((op, tree_map_only(torch.Tensor, torch.Tensor.detach, list(args))))
        return op(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", CALLS)
def test_raw_operators_with_one_wrong_argument(kernels, name):
    @given(CALLS[name], st.data())
    def check(call, data):
        with Recording() as recording:
            or_clear_error(lambda: result_and_gradients(call))
        if not recording.calls:
            return
        op, args = recording.calls[data.draw(st.integers(0, len(recording.calls) - 1))]
        place = data.draw(st.integers(0, len(args) - 1))
        args[place] = data.draw(spoilt(args[place]))
        if (got := or_clear_error(lambda: op(*args))) is not None:
            with Aten().active():
                assert_agree(got, tensors_in(op(*args)), tensors_in(args))

    with kernels.active():
        check()


@pytest.mark.parametrize("name", [n for n in CALLS if "nms" not in n or n.startswith("padded")])
def test_jax_gives_pytorchs_result(name):
    front = JaxFront(CPUS[-1])

    @settings(max_examples=settings().max_examples // 5)  # Each one compiles.
    @given(CALLS[name])
    def check(call):
        if (
            expected := or_clear_error(lambda: result_and_gradients(call._replace(trained=())))
        ) is None:
            return
        args, kwargs = tree_map_only(torch.Tensor, to_numpy, (call.args, call.kwargs))
        if call.name == "out_dtype":
            got = front.out_dtype(args[0].overloadpacket.__name__, str(args[1])[6:], *args[2:])
        elif name == "padded_nms":
            got = front.padded_nms(*args, **kwargs)
        else:
            got = front.call(name.removeprefix("padded_"), *args, **kwargs)
        got = [
            torch.tensor(g.astype(np.float64) if e.is_floating_point() else g).to(e.dtype)
            for g, e in zip(jax.tree.leaves(got), expected, strict=True)
        ]
        assert_agree(got, expected, summed_by(call))

    check()
