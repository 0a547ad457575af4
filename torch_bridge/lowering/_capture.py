"""Exports a module as a functional graph that keeps what PyTorch's export forgets of gradients."""

import operator
import traceback
from collections.abc import Container, Sequence
from typing import Any, NoReturn
from unittest import mock

import jax
import torch
from torch import Tensor, fx
from torch.export import ExportedProgram
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from torch_bridge import _torch_private as private
from torch_bridge import decomp, replace_out_dtype
from torch_bridge._library import COMPUTATIONS
from torch_bridge._stock import stock_operators
from torch_bridge.lowering._graph import obstacles, source_line
from torch_bridge.lowering._table import register, table

_HELP = """
For a missing lowering, give one, or a decomposition with torch_bridge.decomp:

    @torch_bridge.lowering.register(torch.ops.namespace.name.default)
    def name(*args, **kwargs):  # The operator's arguments, with JAX arrays for tensors.
        ...

Shapes are fixed under jit. Use torch.where for a mask, torch.cond for a branch, padded_nms for nms,
and torch_bridge.fixed_shape for a torchvision detector."""


def _unsupported(problems: Sequence[str]) -> NotImplementedError:
    listed = "".join(f"- {problem}\n" for problem in problems)
    return NotImplementedError(f"to_jax cannot convert this module:\n{listed}{_HELP}")


@torch.library.custom_op("xla_ops_lowering::without_gradient", mutates_args=())
def _without_gradient(x: Tensor, refusal: str) -> Tensor:
    """Its gradient is zero, or an error if `refusal` is not empty."""
    return x.clone()


_without_gradient.register_fake(lambda x, _: torch.empty_like(x))
_WITHOUT_GRADIENT = torch.ops.xla_ops_lowering.without_gradient.default


@register(_WITHOUT_GRADIENT)
def _lower_without_gradient(x: jax.Array, refusal: str) -> jax.Array:
    def refuse(*_: Any) -> NoReturn:
        raise NotImplementedError(refusal)

    identity = jax.custom_jvp(lambda x: x)
    identity.defjvp(refuse)
    return identity(x) if refusal else jax.lax.stop_gradient(x)


def _marking_custom_functions() -> Any:
    """Export traces a Function's forward and drops its backward, whose gradient may be another."""
    apply = vars(torch.autograd.Function)["apply"]

    def marked(cls: type, *args: Any, **kwargs: Any) -> Any:
        results = apply.__get__(None, cls)(*args, **kwargs)
        if cls.__module__.startswith("torch."):  # Such as the one behind each custom operator.
            return results
        refusal = (
            f"to_jax cannot differentiate {cls.__name__}, a torch.autograd.Function. Make it a"
            " custom operator, and give that a lowering with its own jax.custom_vjp"
        )

        def mark(result: Any) -> Any:
            is_float = isinstance(result, Tensor) and result.is_floating_point()
            return _WITHOUT_GRADIENT(result, refusal) if is_float else result

        return jax.tree.map(mark, results)

    return mock.patch.object(torch.autograd.Function, "apply", classmethod(marked))


def _is_view(node: fx.Node) -> bool:
    is_operator = isinstance(node.target, private.OpOverload)
    return is_operator and private.schema_of(node.target).returns[0].alias_info is not None


def _is_written(node: fx.Node) -> bool:
    """Whether an in-place operator writes to it, or to a view of it."""
    for user in node.users:
        if isinstance(user.target, private.OpOverload) and user.args and user.args[0] is node:
            alias = private.schema_of(user.target).arguments[0].alias_info
            if alias is not None and (alias.is_write or _is_written(user)):
                return True
    return False


def _has_no_gradient(node: Any) -> bool:
    if node.target is operator.getitem:
        region = node.args[0]
        return region.target is private.grad_mode_region and not region.args[0]
    return node.target in (torch.ops.aten.detach.default, torch.ops.aten.detach_.default)


def _mark_detached(module: fx.GraphModule, buffers: Container[str]) -> None:
    """Decomposition would turn `detach` and `no_grad` into nothing."""
    for node in list(module.graph.nodes):
        value = node.meta.get("val")
        if not (_has_no_gradient(node) and isinstance(value, Tensor) and value.is_floating_point()):
            continue
        # The mark is a copy, so a write to it would not reach the tensor that was detached.
        if node.target is not operator.getitem and _is_written(node):
            (source,) = node.all_input_nodes
            if source.name in buffers:
                continue
            if len(source.users) > 1 or source.op == "placeholder" or _is_view(source):
                line = source_line(node.stack_trace or "")
                raise _unsupported([f"a detached view is written to, at {line}. Clone it first"])
        with module.graph.inserting_after(node):
            marked = module.graph.call_function(_WITHOUT_GRADIENT, (node, ""))
        marked.meta = dict(node.meta)
        node.replace_all_uses_with(marked, lambda user, marked=marked: user is not marked)
    module.recompile()


def capture(module: torch.nn.Module, tensors: Sequence[Tensor]) -> ExportedProgram:
    stock_operators()  # Makes them all traceable.
    try:
        with torch.inference_mode(False), torch.enable_grad(), _marking_custom_functions():
            program = torch.export.export(module, tuple(tensors), strict=False)
    except GuardOnDataDependentSymNode as error:
        line = source_line("".join(traceback.format_tb(error.__traceback__)))
        raise _unsupported([f"a shape or a branch depends on the data, at {line}"]) from error
    replace_out_dtype(program)
    with private.renaming_outputs(program):
        for part in program.graph_module.modules():
            if isinstance(part, fx.GraphModule):
                _mark_detached(part, program.graph_signature.inputs_to_buffers)
    # A kernel's decomposition would hide that the length of NMS's result depends on the data.
    kept = {*table, *(op for op in COMPUTATIONS if "nms" in op.name())}
    program = program.run_decompositions(
        {op: function for op, function in decomp.decomposition_table.items() if op not in kept}
    )
    if problems := obstacles(program.graph_module):
        raise _unsupported(problems)
    return program
