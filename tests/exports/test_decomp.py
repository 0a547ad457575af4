"""The registry of decompositions, and graphs that hold none of our operators.

tests/operators checks the decompositions' values, as the platform "aten".
"""

import functools
import inspect
import itertools
import subprocess
import sys

import pytest
import torch
from support.operators import each_operator
from support.torch_calls import Calls, Model, dynamic_shapes, tensors_of, with_gradients
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from torch_bridge import _torch_private as private
from torch_bridge import decomp, ops, out_dtype
from torch_bridge.decomp import decomposition_table, get_decompositions, register_decomposition

aten = torch.ops.aten
numbers = itertools.count()


@pytest.fixture
def library():
    made = torch.library.Library(f"decomp_test_{next(numbers)}", "DEF")
    yield made
    made._destroy()


def defined(library, schema, key="CPU"):
    name = library.define(schema)
    library.impl(name, torch.clone, key)
    return getattr(getattr(torch.ops, library.ns), name).default


def test_overloads_packets_and_nested_lists():
    registry = {}
    function = register_decomposition([aten.neg.default, [[aten.add]]], registry)(torch.neg)
    assert function is torch.neg
    assert {aten.neg.default, aten.add.Tensor, aten.add.Scalar, aten.add.out} <= set(registry)
    assert aten.add.float_int not in registry and aten.neg.default not in decomposition_table
    with pytest.raises(TypeError, match="overload or a packet"):
        register_decomposition(torch.neg, registry)(torch.neg)


def test_registering_twice_changes_nothing():
    registry = {aten.neg.default: torch.neg}
    for again in ([aten.abs.default, aten.neg], [aten.abs.default, aten.abs]):
        with pytest.raises(RuntimeError, match="duplicate registrations for aten"):
            register_decomposition(again, registry)(torch.abs)
    assert registry == {aten.neg.default: torch.neg}


def test_a_tuple_out_gets_the_schemas_names():
    registry = {}

    @register_decomposition([aten.aminmax, aten.tanh_backward.grad_input], registry)
    def given_out(x, *, out=None):
        return out

    with_names = registry[aten.aminmax.out]
    assert list(inspect.signature(with_names).parameters) == ["x", "min", "max"]
    assert with_names(0, max=2, min=1) == (1, 2) and with_names(0) is None
    assert registry[aten.tanh_backward.grad_input](0, grad_input=3) == 3
    assert registry[aten.aminmax.default] is given_out
    with pytest.raises(TypeError, match="all of min, max, or none"):
        with_names(0, min=1)


def test_it_becomes_the_meta_kernel_only_where_there_is_none(library):
    meta = torch.empty(3, device="meta")
    keys = ["CPU", "CPU", "Meta", "CompositeImplicitAutograd", "CompositeExplicitAutograd"]
    bare, disabled, *served = (
        defined(library, f"op{i}(Tensor x) -> Tensor", key) for i, key in enumerate(keys)
    )
    register_decomposition([bare, *served], {})(lambda x: x.new_empty(7))
    register_decomposition(disabled, {}, disable_meta=True)(lambda x: x.new_empty(7))
    assert bare(meta).shape == (7,)
    assert all(op(meta).shape == (3,) for op in served)
    with pytest.raises(NotImplementedError):
        disabled(meta)


def test_a_view_is_refused_as_a_meta_kernel(library):
    view, registry = defined(library, "view(Tensor(a) x) -> Tensor(a)"), {}
    with pytest.raises(RuntimeError, match=r"view operator.*storage.*disable_meta=True"):
        register_decomposition(view, registry)(torch.clone)
    assert not registry
    register_decomposition(view, registry, disable_meta=True)(torch.clone)
    assert view in registry


def test_get_decompositions():
    ours = torch.ops.xla_ops
    found = get_decompositions([aten.silu.default, aten.mm.dtype, ours.out_dtype, ours.nms.default])
    overloads = [getattr(ours.out_dtype, name) for name in ours.out_dtype.overloads()]
    assert set(found) == {aten.silu.default, ours.nms.default, *overloads}


def test_get_decompositions_falls_back_to_pytorchs(monkeypatch):
    from torch._decomp import decomposition_table as pytorchs

    wanted = [op for op in pytorchs if isinstance(op, torch._ops.OpOverload)]
    assert set(get_decompositions(wanted)) == set(wanted)
    gelu, x = aten.gelu.default, torch.randn(5)
    torch.testing.assert_close(get_decompositions([aten.gelu])[gelu](x), gelu(x))

    monkeypatch.setattr(decomp, "decomposition_table", dict(decomp.decomposition_table))
    register_decomposition(gelu)(torch.relu)
    assert get_decompositions([gelu]) == {gelu: torch.relu}


def test_every_operator_of_ours_has_one():
    for name in torch.ops.xla_ops:
        packet = getattr(torch.ops.xla_ops, name)
        assert len(get_decompositions([packet])) == len(packet.overloads())


@pytest.mark.ci
def test_importing_changes_none_of_pytorchs_tables():
    program = """
import torch, torch.onnx, torch_bridge, torch._dynamo
def tables():
    return {name: dict(table) for name, table in torch._decomp.global_decomposition_table.items()}
before, default = tables(), set(torch.export.default_decompositions())
import torch_bridge.decomp, torch_bridge.onnx
torch_bridge.onnx.decomposition_table()
assert tables() == before and set(torch.export.default_decompositions()) == default
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def outside_core_aten(module):
    graphs = [m.graph for m in module.modules() if isinstance(m, torch.fx.GraphModule)]
    calls = {n.target for g in graphs for n in g.nodes if isinstance(n.target, private.OpOverload)}
    names = {str(op) for op in calls if torch.Tag.core not in op.tags}
    # Export adds these checks itself.
    return {name for name in names if not name.startswith(("aten._assert", "aten.sym_constrain"))}


def decomposed(function, example, other):
    shapes = dynamic_shapes(example, other)
    program = torch.export.export(Model(function), (example,), dynamic_shapes=shapes)
    program = program.run_decompositions(decomposition_table)
    assert not outside_core_aten(program.graph_module)
    return program.module()


@pytest.mark.cases(quick=2, ci=5)
@each_operator()
def test_an_exported_program_becomes_core_aten(op):
    example, other = tensors_of(op, images=3, size=7), tensors_of(op, images=5, size=9)
    assert_close(decomposed(op.torch, example, other)(other), op.torch(*other))


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("count", [0, 1])
def test_a_decomposed_program_takes_few_boxes(count):
    def detect(features, boxes, scores):
        rois = torch.nn.functional.pad(boxes[ops.nms(boxes, scores, 0.5)], (1, 0))
        return ops.roi_align(features, rois, 2), ops.roi_pool(features, rois, 2)

    def inputs(count):
        return [torch.rand(1, 2, 9, 9), 4 * torch.rand(count, 4).cumsum(1), torch.rand(count)]

    few = inputs(count)
    assert_close(decomposed(detect, inputs(5), few)(few), detect(*few))


@pytest.mark.cases(quick=1, ci=4)
@each_operator("trained", "has_own_gradient")
def test_backward_operators_become_core_aten(op):
    with Calls() as calls:
        with_gradients(op, op.torch, tensors_of(op))
    overload, args = calls.seen[-1]
    assert "backward" in overload.name()
    count = sum(isinstance(arg, torch.Tensor) for arg in args)
    tensors = [tensor.detach() for tensor in args[:count]]

    def backward(*tensors):
        return overload(*tensors, *args[count:])

    assert_close(decomposed(backward, tensors, tensors)(tensors), backward(*tensors))
    traced = make_fx(backward, decomposition_table, tracing_mode="fake")(*tensors)
    assert_close(traced(*tensors), backward(*tensors))


@pytest.mark.cases(quick=0, ci=["roi_align", "padded_soft_nms"])
@each_operator("trained")
def test_gradients_pass_through_the_core_program(op):
    tensors = tensors_of(op)
    module = decomposed(op.torch, tensors, tensors)
    got = with_gradients(op, lambda *xs: module([*xs]), tensors)
    assert_close(got, with_gradients(op, op.torch, tensors))


def test_requantising_becomes_core_aten():
    def requantise(sums, scale):
        halves = out_dtype(aten.div.Scalar, torch.int16, sums, 2)
        return halves, out_dtype(aten.mul.Tensor, torch.int8, sums, scale)

    tensors = [torch.arange(-900, 900, 7, dtype=torch.int32), torch.tensor(0.3)]
    assert_close(decomposed(requantise, tensors, tensors)(tensors), requantise(*tensors))


def largest_array(function, *tensors):
    graph = make_fx(function, decomposition_table, tracing_mode="fake")(*tensors)
    nodes = [node for module in graph.modules() for node in module.graph.nodes]
    return max(n.meta["val"].numel() for n in nodes if isinstance(n.meta.get("val"), torch.Tensor))


def test_no_array_outgrows_the_inputs_and_results():
    boxes, features = torch.empty(10**5, 4), torch.empty(1, 98, 200, 300)
    assert largest_array(lambda b: ops.padded_nms(b, b[:, 0], 0.5), boxes) < 40 * len(boxes)
    for name in ("roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool"):
        pool = getattr(ops, name)
        largest = largest_array(
            Model(functools.partial(pool, output_size=7)), [features, torch.empty(1000, 5)]
        )
        assert largest < 1.1 * features.numel()
