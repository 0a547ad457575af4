"""What `_torch_private` assumes of PyTorch. A failure here names the private name that changed."""

import pytest
import torch
import xla_ops_ffi
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

from torch_bridge import _torch_private as private


class Passing(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args, kwargs=None):
        return op(*args, **(kwargs or {}))


def test_pytorchs_openmp_runtime_is_found():
    assert xla_ops_ffi.adopt_openmp_of(private.NATIVE_LIBRARY)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_current_stream_is_found():
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        assert private.current_cuda_stream(stream.device) == stream.cuda_stream != 0


def test_a_stated_fact_is_checked():
    private.check(True)
    with pytest.raises(RuntimeError):
        private.check(False)


def test_what_an_overload_tells_of_itself():
    assert isinstance(torch.ops.aten.mm.default, private.OpOverload)
    assert private.schema_of(torch.ops.aten.mul_.Tensor).is_mutable
    assert private.pytorchs_out_dtype is torch.ops.higher_order.out_dtype


def test_what_the_dispatcher_tells_of_an_overload():
    aten = torch.ops.aten
    assert isinstance(aten.add, private.OpOverloadPacket)
    assert private.is_dispatched(aten.add.Tensor) and not private.is_dispatched(aten.add.float_int)
    assert not any(map(private.lacks_meta_kernel, [aten.add.Tensor, aten.linear.default]))
    assert private.lacks_meta_kernel(aten._cudnn_ctc_loss.default)
    assert private.has_kernel(aten.mm.default, "CPU")
    assert not private.has_kernel(aten._cudnn_ctc_loss.default, "CPU")


def test_a_symbolic_size_can_be_read_without_fixing_it():
    class Ratio(torch.nn.Module):
        def forward(self, x):
            return x * (private.when_large(x.shape[0]) // private.when_large(x[::4].shape[0]))

    program = torch.export.export(
        Ratio(), (torch.ones(9),), None, dynamic_shapes=({0: torch.export.Dim.AUTO},)
    )
    assert program.module()(torch.ones(20)).tolist() == [4] * 20


def test_every_mode_can_be_turned_off():
    with torch.device("meta"), torch._subclasses.FakeTensorMode(), private.no_modes():
        assert torch.ones(2).tolist() == [1, 1]


def test_what_export_and_dynamo_are_assumed_to_do():
    class Frozen(torch.nn.Module):
        def forward(self, x):
            with torch.no_grad():
                return x + 1

    program = torch.export.export(Frozen(), (torch.ones(1),))
    (region,) = program.graph.find_nodes(op="call_function", target=private.grad_mode_region)
    (result,) = region.users
    with private.renaming_outputs(program):
        result.replace_all_uses_with(region)
    assert region.args[0] is False and program.graph_signature.user_outputs == (region.name,)

    seen = []
    opaque = private.as_one_graph_call(
        lambda x: seen.append(private.is_compiled_stand_in(x)) or {"y": -x}
    )
    torch.compile(lambda x: opaque(x)["y"], fullgraph=True, backend="aot_eager")(torch.ones(1))
    assert seen and all(seen)
    assert private.tree_flatten({"b": 1, "a": None})[0] == [1, None]


def test_the_loop_operator_takes_constants():
    zero, three = torch.tensor(0), torch.tensor(3)
    assert private.while_loop(torch.lt, lambda i, _: (i + 1,), (zero,), (three,)) == (three,)
    assert not private.is_fake(zero)


def test_autocast_can_be_turned_off_for_every_device():
    with torch.autocast("cpu"), private.autocast_disabled():
        assert (torch.ones(1, 1) @ torch.ones(1, 1)).dtype == torch.float32


def test_needs_derivative():
    plain, trained = torch.ones(1), torch.ones(1, requires_grad=True)
    assert not private.needs_derivative((plain, [plain], 2, None))
    assert private.needs_derivative((plain, trained))
    assert private.needs_derivative(([plain, trained], 2))
    with torch.no_grad():
        assert not private.needs_derivative((trained,))
        with forward_ad.dual_level():
            assert private.needs_derivative((plain,)) and private.is_in_forward_mode()
    assert not private.is_in_forward_mode()


def test_an_autograd_kernel_can_look_and_call_below_itself():
    library, direct = torch.library.Library("xla_ops_test", "DEF"), []
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: 2 * x, "CompositeExplicitAutograd")
    op = torch.ops.xla_ops_test.twice.default

    def autograd_kernel(keyset, x):
        direct.append(private.only_device_is_left(keyset))
        return private.call_below_autograd(op, keyset, x)

    library.impl("twice", autograd_kernel, "Autograd", with_keyset=True)
    try:
        result = op(torch.ones(1, requires_grad=True))
        op(torch.ones(1, device="meta"))
        with Passing():
            op(torch.ones(1))
    finally:
        library._destroy()
    assert result.item() == 2 and not result.requires_grad
    assert direct == [True, False, False]
    assert not hasattr(torch.ops.xla_ops_test, "twice")


def test_a_single_level_function_sees_the_modes_that_it_turns_back_on():
    modes = []

    def note_modes():
        modes.append((torch.is_grad_enabled(), forward_ad._is_fwd_grad_enabled()))

    class Twice(private.SingleLevelFunction):
        @staticmethod
        def forward(ctx, x):
            note_modes()
            with private.outer_derivatives_enabled():
                note_modes()
            with private.outer_tangents_enabled():
                note_modes()
            return 2 * x

        @staticmethod
        def backward(ctx, grad):
            return 7 * grad

    with private.allow_single_level_function():
        assert torch.func.grad(Twice.apply)(torch.tensor(1.0)) == 7
    assert modes == [(False, False), (True, True), (False, True)]


def test_what_the_jax_device_asks_of_operators():
    aten = torch.ops.aten
    assert private.is_composite_for_autograd(aten.linear.default)
    assert not private.is_composite_for_autograd(aten.mm.default)
    assert aten.native_group_norm_backward.default in private.all_decompositions()
    assert private.outside_device_name() == "privateuseone"


def test_a_mode_sees_only_the_recorded_change_of_grad_mode():
    seen = []

    class Noting(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append(func)
            return func(*args, **(kwargs or {}))

    with Noting():
        with private.grad_disabled_unrecorded():
            assert not torch.is_grad_enabled() and not seen
        with torch.no_grad():
            assert seen == [private.set_grad_enabled]


def test_a_checkpoint_runs_between_two_steps_of_a_generator(monkeypatch):
    events = []

    def steps(*_, **__):
        events.append("before")
        yield
        events.append("after")

    for name in private.CHECKPOINT_GENERATORS:
        monkeypatch.setattr(torch.utils.checkpoint, name, steps)
    torch.utils.checkpoint.checkpoint(events.append, "within", use_reentrant=False)
    assert events == ["before", "within", "after"]


def test_backward_hooks_are_found():
    layer = torch.nn.Linear(1, 1)
    layer.weight.register_hook(abs)
    layer.register_full_backward_pre_hook(min)
    layer.register_full_backward_hook(max)
    assert private.gradient_hooks_of(layer.weight) == [abs]
    layer.register_forward_hook(len)
    with torch.nn.modules.module.register_module_forward_pre_hook(any):
        assert private.hooks_of(layer) == [len, min, max, any]
    assert private.take_backward_hooks(layer) == [[min], [max]]
    assert private.take_backward_hooks(layer) == [[], []]


def test_a_back_end_gets_both_graphs_with_their_strides():
    strides = []

    def compiler(graph, examples):
        result = next(filter(None, graph.graph.output_node().args[0]))
        strides.append(private.traced_strides(result.meta["val"]))
        return graph.forward

    compiled = torch.compile(
        torch.sin, backend=private.through_aot_autograd(compiler, {}), dynamic=True
    )
    compiled(torch.ones(2, 5, requires_grad=True)).sum().backward()
    assert strides == [[5, 1], [5, 1]]


def test_what_intercepts_an_operator():
    assert not private.is_intercepted() and private.is_ordinary(torch.ones(1))
    assert not private.is_ordinary(torch.ones(1).to_sparse())
    with torch.device("cpu"), torch.profiler.profile():
        assert not private.is_intercepted()
    with Passing():
        assert private.is_intercepted() and not private.only_fakes()
    with torch.overrides.BaseTorchFunctionMode():
        assert private.is_intercepted()
    with torch._subclasses.FakeTensorMode():
        assert private.is_intercepted() and private.only_fakes()
    assert torch.vmap(lambda x: x * private.is_intercepted())(torch.ones(1)) == 1


def test_a_subclass_can_be_set_aside():
    tensor = torch.nn.Parameter(torch.ones(1))
    base = private.as_base_tensor(tensor)
    assert type(base) is torch.Tensor and base.data_ptr() == tensor.data_ptr()


def test_what_dynamo_is_told_of_a_function():
    def is_compiled(x):
        return x + torch.compiler.is_dynamo_compiling()

    @private.hidden_from_dynamo
    def hidden(x):
        return is_compiled(x)

    @private.constant_to_dynamo
    def constant():
        return int(torch.compiler.is_dynamo_compiling())

    assert torch.compile(hidden, backend="eager")(torch.zeros(1)) == 0
    assert torch.compile(lambda x: x + constant(), backend="eager")(torch.zeros(1)) == 0


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_autograd_can_be_restored_below_itself():
    class Differentiating(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args, kwargs=None):
            assert private.is_below_autograd() and not private.can_enter_transform()
            with private.autograd_restored():
                x = args[0].clone().requires_grad_()
                return torch.autograd.grad(x.reshape(1) ** 2, x)[0]

    x = torch.tensor(3.0)
    with Differentiating():
        slope = x.neg()
    assert slope == 6 and not private.is_below_autograd()
    assert torch.vmap(lambda x: x * private.can_enter_transform())(x[None]) == 3


def test_an_integer_result_gets_no_cotangent():
    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            private.leave_integer_cotangents_out(ctx)
            return x * 2, x.long()

        @staticmethod
        def backward(ctx, grad, other):
            return grad * (other is None)

    x = torch.ones((), requires_grad=True)
    assert torch.autograd.grad(Pair.apply(x)[0], x)[0] == 1


def test_a_trace_can_be_paused():
    def traced(x):
        with private.tracing_paused():
            assert not torch.jit.is_tracing()
        return -x

    assert torch.jit.trace(traced, torch.ones(1))(torch.ones(1) * 2) == -2


def test_what_a_tensor_and_a_function_tell_of_themselves():
    x = torch.ones(1, requires_grad=True)
    x.register_post_accumulate_grad_hook(print)
    assert private.accumulation_hooks_of(x) == [print]
    y = torch.ones(1)
    assert private.version_of(y) + 1 == private.version_of(y.add_(1))

    class WithSetup(torch.autograd.Function):
        setup_context = staticmethod(print)

    assert private.has_own_setup(WithSetup) and not private.has_own_setup(torch.autograd.Function)
    assert private.function_of(WithSetup._backward_cls()) is WithSetup


def test_an_export_records_an_assertion_and_nothing_untraced():
    class Asserting(torch.nn.Module):
        def forward(self, x):
            with private.untraced():
                x.cos()
            private.assert_value(x.all(), "a zero")
            return x.sin()

    program = torch.export.export(Asserting(), (torch.ones(2),))
    assert torch.ops.aten.cos.default not in [node.target for node in program.graph.nodes]
    with pytest.raises(RuntimeError, match="a zero"):
        program.module()(torch.zeros(2))


def test_a_transform_that_has_ended_is_taken_off():
    escaped, x = [], torch.ones(2)
    torch.func.vjp(lambda x: torch.func.vjp(lambda y: escaped.append(y) or y, x)[0], x)
    assert escaped[0].requires_grad and private.without_ended_transforms(escaped[0]) is x
    assert private.without_ended_transforms(None) is None


def test_only_aotinductor_compiles_ahead_of_time():
    from torch._inductor.virtualized import V

    assert not private.is_compiling_ahead_of_time()
    with V.set_aot_compilation(True):
        assert private.is_compiling_ahead_of_time()


def test_a_fake_kernel_is_replaced_for_a_while():
    op, boxes = torch.ops.xla_ops.box_iou_rotated.default, torch.empty(2, 5, device="meta")
    with private.with_fake_kernel(op, lambda a, b: a.new_empty(7)):
        assert op(boxes, boxes).shape == (7,)
    assert op(boxes, boxes).shape == (2, 2)
