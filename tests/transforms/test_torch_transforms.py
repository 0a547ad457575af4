"""Every operator under PyTorch's transforms."""

from unittest import mock

import pytest
import torch
import xla_ops_ffi
from support.operators import argument_subsets, each_operator, stacked_inputs
from support.torch_calls import Calls, Model, dynamic_shapes, tensors_of, with_gradients
from torch.testing import assert_close
from torch.utils._pytree import tree_map_only

from torch_bridge import ops


def with_func_gradients(op):
    def both(*tensors):
        if not op.trained:
            return op.torch(*tensors), ()
        gradient = torch.func.grad(lambda *ts: op.torch(*ts).sin().sum(), op.trained)
        return op.torch(*tensors), gradient(*tensors)

    return both


def calls_of(op, tensors):
    """With gradients and without, since an operator may have a lighter form for that."""
    with Calls() as calls:
        with_gradients(op, op.torch, tensors)
        op.torch(*tensors)
    assert calls.seen
    return calls.seen


@pytest.mark.cases(quick=2)
@each_operator("trained")
def test_first_and_second_derivatives_in_both_modes(op):
    function, trained = op.of_trained(op.torch, tensors_of(op))
    trained = [tensor.requires_grad_() for tensor in trained]
    assert torch.autograd.gradcheck(function, trained, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, trained, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.cases(quick=1, ci=3)
@each_operator("trained")
def test_third_derivatives(op):
    def gradients(*trained):
        return torch.autograd.grad(function(*trained).sin().sum(), trained, create_graph=True)

    function, trained = op.of_trained(op.torch, tensors_of(op))
    assert torch.autograd.gradgradcheck(
        gradients, [t.requires_grad_() for t in trained], fast_mode=True
    )


@pytest.mark.cases(quick=2)
@each_operator("trained")
def test_func_grad_jvp_and_hessian(op):
    tensors = tensors_of(op, images=1)
    assert_close(with_func_gradients(op)(*tensors), with_gradients(op, op.torch, tensors))
    function, trained = op.of_trained(op.torch, tensors)
    tangents = tuple(torch.randn_like(tensor) for tensor in trained)
    expected = torch.autograd.functional.jvp(function, trained, tangents)
    assert expected[1].any()
    assert_close(torch.func.jvp(function, trained, tangents), expected)

    def loss(*trained):
        return function(*trained).sin().sum()

    every, jacfwd, jacrev = tuple(range(len(trained))), torch.func.jacfwd, torch.func.jacrev
    expected = torch.func.hessian(loss, every)(*trained)
    by_autograd = torch.autograd.functional.hvp(loss, trained, tangents)[1]
    for row, product in zip(expected, by_autograd, strict=True):
        terms = [torch.tensordot(block, t, t.dim()) for block, t in zip(row, tangents, strict=True)]
        assert_close(sum(terms), product)
    for outer, inner in ((jacrev, jacrev), (jacrev, jacfwd), (jacfwd, jacfwd)):
        assert_close(outer(inner(loss, every), every)(*trained), expected)


@each_operator("has_fixed_shape")
def test_vmap_over_any_arguments_is_one_call(op):
    for mask in argument_subsets(len(op.arrays())):
        calls, stacked = stacked_inputs(op, mask)
        stacked, axes = [*map(torch.from_numpy, stacked)], tuple(1 if m else None for m in mask)
        each = [with_gradients(op, op.torch, [*map(torch.from_numpy, call)]) for call in calls]
        result, gradients = torch.vmap(with_func_gradients(op), axes)(*stacked)
        assert_close(result, torch.stack([result for result, _ in each]))
        assert_close(
            gradients, [*map(torch.stack, zip(*[found for _, found in each], strict=True))]
        )
        with Calls() as seen:
            torch.vmap(op.torch, axes)(*stacked)
        assert len(seen.seen) == (1 if op.maps_any_argument or not any(mask[1:]) else len(calls))


@each_operator("has_fixed_shape")
def test_nested_vmap(op):
    draws = [tensors_of(op, seed=seed) for seed in range(3)]
    firsts, seconds = torch.stack([d[0] for d in draws]), torch.stack([d[1] for d in draws[:2]])

    def function(first, second):
        return op.torch(first, second, *draws[0][2:])

    expected = torch.stack([torch.stack([function(a, b) for b in seconds]) for a in firsts])
    assert_close(torch.vmap(torch.vmap(function, (None, 0)), (0, None))(firsts, seconds), expected)
    assert_close(
        torch.vmap(torch.vmap(function, (0, None)), (None, 0), 1)(firsts, seconds), expected
    )


@pytest.mark.parametrize("index", [2, 3, -2, float("nan")])
def test_vmap_does_not_turn_a_bad_batch_index_into_another_elements_image(index):
    features, rois = torch.ones(3, 2, 1, 4, 4), torch.zeros(3, 1, 5)
    rois[1, 0, 0] = index
    with pytest.raises(RuntimeError, match="batch index"):
        torch.vmap(ops.roi_align, (0, 0, None))(features, rois, 2)


def test_vmap_of_variable_length_nms_names_the_alternative():
    with pytest.raises(RuntimeError, match="use padded_nms"):
        torch.vmap(ops.nms, (0, 0, None))(torch.ones(2, 3, 4), torch.ones(2, 3), 0.5)


@pytest.mark.cases(quick=0, ci=2)
@each_operator()
def test_compile_on_inductor_serves_other_sizes(op):
    torch.compiler.reset()
    compiled = torch.compile(op.torch, fullgraph=True, dynamic=True)
    # PyTorch takes sizes that are equal in the first call to be one, and 3-d boxes have 7 columns.
    for size, stance in ((11, "default"), (9, "fail_on_recompile"), (12, "fail_on_recompile")):
        tensors = tensors_of(op, images=3, size=size)
        with torch.compiler.set_stance(stance):
            got = with_gradients(op, compiled, tensors)
        assert_close(got, with_gradients(op, op.torch, tensors))


@pytest.mark.cases(quick=2)
@each_operator()
def test_export_saved_and_loaded(op, tmp_path):
    example, other = tensors_of(op, size=7), tensors_of(op, images=3, size=9)
    shapes = dynamic_shapes(example, other)
    program = torch.export.export(Model(op.torch), (example,), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "model.pt2")
    loaded = torch.export.load(tmp_path / "model.pt2").module()
    got = with_gradients(op, lambda *tensors: loaded([*tensors]), other)
    assert_close(got, with_gradients(op, op.torch, other))


@pytest.mark.cases(quick=1, ci=8)
@each_operator()
def test_opcheck(op):
    """Of the backward operators too, which need gradients in turn."""
    for overload, args in dict(calls_of(op, tensors_of(op))).items():
        args = tree_map_only(
            torch.Tensor,
            lambda t: t.detach().requires_grad_(t.dim() == 4 and t.is_floating_point()),
            args,
        )
        assert set(torch.library.opcheck(overload, args).values()) == {"SUCCESS"}


@pytest.mark.cases(quick=2)
@each_operator("trained")
def test_fake_kernels_give_the_strides_of_channels_last(op):
    """Inductor relies on them."""
    tensors = [
        t.contiguous(memory_format=torch.channels_last) if t.dim() == 4 else t
        for t in tensors_of(op)
    ]
    for overload, args in calls_of(op, tensors):
        args = tree_map_only(torch.Tensor, torch.detach, args)
        results = torch.library.opcheck(overload, args, test_utils="test_faketensor")
        assert set(results.values()) == {"SUCCESS"}


@each_operator("has_fixed_shape")
def test_meta_tensors(op):
    tensors = tensors_of(op)
    expected = tree_map_only(
        torch.Tensor, lambda t: t.to("meta"), with_gradients(op, op.torch, tensors)
    )
    assert_close(
        with_gradients(op, op.torch, [t.to("meta") for t in tensors]), expected, check_stride=True
    )


def test_variable_length_nms_of_meta_tensors_names_the_alternative():
    with pytest.raises(RuntimeError, match="use padded_nms"):
        ops.nms(torch.ones(3, 4, device="meta"), torch.ones(3, device="meta"), 0.5)


@each_operator()
def test_inference_mode(op):
    expected = op.torch(*tensors_of(op))
    with torch.inference_mode():
        assert_close(op.torch(*tensors_of(op)), expected)


@each_operator()
@pytest.mark.parametrize("device", ["MPS", "XPU"])
def test_a_device_without_kernels_gets_the_decomposition(op, device):
    """CPU tensors stand in, and are sent to that device's entry of the dispatcher."""
    keys = torch.DispatchKeySet(getattr(torch.DispatchKey, device))
    for overload, args in calls_of(op, tensors_of(op)):
        with mock.patch.object(xla_ops_ffi.CallFrame, "run", None):
            got = overload.redispatch(keys, *args)
        assert_close(got, overload(*args))


def test_sparse_tensors_get_a_clear_error():
    with pytest.raises(NotImplementedError, match="takes dense tensors"):
        ops.nms(torch.ones(2, 4).to_sparse(), torch.ones(2), 0.5)
