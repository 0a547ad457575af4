"""Any call gives what the ATen form gives, or that form refuses it too, and both name the cause.

That form shares no code with the kernels, and tests/operators holds it to outside references.
"""

import collections
import contextlib
import re
from unittest import mock

import jax
import numpy as np
import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import strategies
from support.fronts import JaxFront, to_numpy
from support.operators import OPERATORS
from support.platforms import CPUS, Aten, calls_going_to
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only
from xla_ops_ffi import ArgumentError

from torch_bridge import ops, out_dtype

CALLS = strategies.CALLS | {op.name: op.calls for op in OPERATORS if op.calls is not None}
# What PyTorch says of a result that no machine has room for.
TOO_LARGE = ("can't allocate memory", "overflow", "not enough memory")
# The least share of calls whose values are compared. The others are refused by both sides, or hold
# values so large that only their results' shapes and types can be.
PUBLIC_SHARE, RAW_SHARE = 0.25, 0.05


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


def outcome(run):
    """The results, or an error that names the cause."""
    try:
        return tensors_in(run())
    except ArgumentError as error:
        return error
    except RuntimeError as error:
        assert any(words in str(error) for words in TOO_LARGE), error
        return error


def is_refused_for_its_values(error, tensors):
    """Only the CPU kernels refuse these. Everything else gives NaN for that box, or -1."""
    if re.search("cost must (have no NaN|allow a full)", str(error)):
        return True
    found = re.search(r"box (\d+) has batch index .*batch size is (\d+)", str(error))
    if found is None:
        return False
    box, images = map(int, found.groups())
    lists = [t for t in tensors if t.dim() == 2 and t.shape[1] in (5, 6, 7) and len(t) > box]
    return any(not -1 <= np.trunc(rois[box, 0].item()) < images for rois in lists)


def compare(run, tensors, summed, sampling_ratio):
    """Runs it on the kernels and in the ATen form. Gives what could be compared."""
    got = outcome(run)
    if is_refused_for_its_values(got, tensors):
        return "nothing"
    with Aten().active():
        expected = outcome(run)
    refusals = [side for side in (got, expected) if isinstance(side, Exception)]
    assert len(refusals) != 1, f"only one side refuses: {refusals[0]}"
    return "nothing" if refusals else assert_agree(got, expected, summed, sampling_ratio)


@contextlib.contextmanager
def comparing_at_least(share):
    """Gives a counter of what each call had compared."""
    compared = collections.Counter()
    yield compared
    assert compared["values"] >= max(share * compared.total(), 1), f"too few compared: {compared}"


def is_tame(tensor):
    return not tensor.is_floating_point() or bool((tensor.abs() < 1e4).all())


def assert_agree(got, expected, summed, sampling_ratio=1):
    """`summed` are the inputs whose values go into sums. Huge ones make the sums' order matter."""
    are_tame = all(map(is_tame, summed))
    # A small box adds all its samples to one pixel's gradient, and they round alike. From float64,
    # float32 is then off by up to 7e-6 at 3 x 3 samples a bin, and 2e-4 at 18 x 18.
    single_slack = 2e-5 * max(sampling_ratio / 3, 1) ** 2
    for ours, theirs in zip(got, expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        if not are_tame:
            continue
        if not ours.is_floating_point():
            assert torch.equal(ours, theirs)
            continue
        largest = theirs.double().nan_to_num(0, 0, 0).abs().numpy().max(initial=1)
        is_double = all(t.dtype == torch.float64 for t in [*summed, ours])
        slack = (1e-11 if is_double else single_slack) * largest
        rtol = 2 * torch.finfo(ours.dtype).eps
        torch.testing.assert_close(ours, theirs, rtol=rtol, atol=slack, equal_nan=True)
    return "values" if are_tame else "shapes"


def summed_by(call):
    return tensors_in([call.args[i] for i in call.trained if i not in call.geometry])


def check_public_function(name, **changes):
    @settings(**changes)
    @given(CALLS[name])
    def check(call):
        known = tensors_in(call.args), summed_by(call), call.sampling_ratio
        compared[compare(lambda: result_and_gradients(call), *known)] += 1

    with comparing_at_least(PUBLIC_SHARE) as compared:
        check()


@pytest.mark.cases(quick=4, ci=6)
@pytest.mark.parametrize("name", CALLS)
def test_public_functions(kernels, name):
    with kernels.active():
        check_public_function(name)


@pytest.mark.parametrize("name", ["roi_align", "nms", "out_dtype-mm"])
def test_a_kernel_that_refuses_good_calls_is_found(name):
    refuse = mock.Mock(side_effect=ArgumentError("workspace must have at least 8 bytes, got 0"))
    with (
        calls_going_to(refuse),
        pytest.raises(AssertionError, match="only one side refuses: workspace"),
    ):
        check_public_function(name, phases=[Phase.generate])


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, op, types, args, kwargs=None):
        if op.namespace == "xla_ops":
            self.calls.append((op, tree_map_only(torch.Tensor, torch.Tensor.detach, list(args))))
        return op(*args, **(kwargs or {}))


@pytest.mark.cases(quick=2, ci=12)
@pytest.mark.parametrize("name", CALLS)
def test_raw_operators_with_one_wrong_argument(kernels, name):
    def compare_raw(op, args, sampling_ratio):
        tensors = tensors_in(args)
        compared[compare(lambda: op(*args), tensors, tensors, sampling_ratio)] += 1

    @settings(max_examples=2 * settings().max_examples)  # Most are refused, which is quick.
    @given(CALLS[name], st.data())
    def check(call, data):
        with Recording() as recording:
            outcome(lambda: result_and_gradients(call))
        if not recording.calls:
            return
        op, args = recording.calls[data.draw(st.integers(0, len(recording.calls) - 1))]
        compare_raw(op, args, call.sampling_ratio)
        place = data.draw(st.integers(0, len(args) - 1))
        args[place] = data.draw(strategies.spoilt(args[place]))
        compare_raw(op, args, call.sampling_ratio)

    with kernels.active(), comparing_at_least(RAW_SHARE) as compared:
        check()


def widens_a_subnormal(tensors):
    """In JAX the cast to float64 is XLA's, which makes it 0."""
    singles = [t.abs() for t in tensors if t.dtype == torch.float32]
    has_one = any(((t > 0) & (t < torch.finfo(t.dtype).tiny)).any() for t in singles)
    return has_one and any(t.dtype == torch.float64 for t in tensors)


@pytest.mark.cases(quick=1, ci=6)
@pytest.mark.parametrize(
    "name", [n for n in CALLS if "nms" not in n or n.startswith(("padded", "multi"))]
)
def test_jax_gives_pytorchs_result(name):
    front = JaxFront(CPUS[-1])

    def in_jax(call):
        args, kwargs = tree_map_only(torch.Tensor, to_numpy, (call.args, call.kwargs))
        if call.name == "out_dtype":
            return front.out_dtype(args[0].overloadpacket.__name__, str(args[1])[6:], *args[2:])
        if name == "padded_nms":
            return front.padded_nms(*args, **kwargs)
        return front.call(name.removeprefix("padded_"), *args, **kwargs)

    @settings(max_examples=settings().max_examples // 3)  # Each one compiles.
    @given(CALLS[name])
    def check(call):
        expected = outcome(lambda: result_and_gradients(call._replace(trained=())))
        tensors = tensors_in(call.args)
        if is_refused_for_its_values(expected, tensors) or widens_a_subnormal(tensors):
            compared["nothing"] += 1
        elif isinstance(expected, Exception):
            with pytest.raises(ValueError, match="must"):
                in_jax(call)
            compared["nothing"] += 1
        else:
            got = [
                torch.tensor(g.astype(np.float64) if e.is_floating_point() else g).to(e.dtype)
                for g, e in zip(jax.tree.leaves(in_jax(call)), expected, strict=True)
            ]
            compared[assert_agree(got, expected, summed_by(call))] += 1

    with comparing_at_least(PUBLIC_SHARE) as compared:
        check()
