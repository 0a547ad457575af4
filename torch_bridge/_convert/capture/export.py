"""Exports a module as a functional graph that keeps what PyTorch's export forgets."""

import functools
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.export import ExportedProgram

from torch_bridge import _torch_private as private
from torch_bridge import decomp, replace_out_dtype
from torch_bridge._convert.capture.branches import Undecided
from torch_bridge._convert.capture.running import Modes, Run
from torch_bridge._convert.capture.traceable import TraceableForms
from torch_bridge._convert.fused import FUSED
from torch_bridge._convert.graph.constants import fold_constants
from torch_bridge._convert.graph.derivatives import plan_derivatives
from torch_bridge._convert.graph.integers import find_wide_integers
from torch_bridge._convert.graph.interpreter import (
    keep_checks_of_values,
    unsupported_nodes,
    why_unsupported,
)
from torch_bridge._convert.graph.nodes import args_of, graph_modules, line_of
from torch_bridge._convert.graph.ranges import note_ranges
from torch_bridge._convert.markers import without_gradient
from torch_bridge._convert.refusals import unsupported
from torch_bridge._convert.trees import Structure
from torch_bridge._convert.weights import address_of
from torch_bridge._core.registry import registry
from torch_bridge._core.stock import stock_operators
from torch_bridge._typing import Function, OpOverload, PyTree
from torch_bridge.lowering._table import table


class _Weights(nn.Module):
    """What export sees: each weight once, as `w0`, `w1` and so on, and a function of them."""

    def __init__(self, weights: Sequence[Tensor], function: Function) -> None:
        super().__init__()
        self.names, self.function = [f"w{i}" for i in range(len(weights))], function
        for name, weight in zip(self.names, weights, strict=True):
            is_parameter = isinstance(weight, nn.Parameter)
            (self.register_parameter if is_parameter else self.register_buffer)(name, weight)  # type: ignore[arg-type]

    def forward(self, *tensors: Tensor) -> PyTree:
        with TraceableForms():
            return self.function([getattr(self, name) for name in self.names], tensors)


@dataclass(frozen=True)
class Program:
    """Its result is the tensors of the call's, and the buffers that the call assigned to."""

    exported: ExportedProgram
    # The module's name for each weight of the program.
    names: dict[str, str]
    # The weights and constants that the graph reads, by the program's names.
    read: frozenset[str]
    # The structure of the call's result.
    result: Structure
    # By the number of an input, the line that has taken it to need no gradient.
    untrained: dict[int, str]


def _has_no_gradient(node: fx.Node) -> bool:
    if node.target is operator.getitem:
        region = args_of(node)[0]
        return region.target is private.grad_mode_region and not region.args[0]
    return node.target is torch.ops.aten.detach.default


def _mark_detached(module: fx.GraphModule) -> None:
    """For the branches of `torch.cond` and its like, which `AutogradRules` does not see."""
    for node in list(module.graph.nodes):
        value = node.meta.get("val")
        if _has_no_gradient(node) and isinstance(value, Tensor) and value.is_floating_point():
            with module.graph.inserting_after(node):
                marked = module.graph.call_function(without_gradient, (node,))
            marked.meta = dict(node.meta)
            node.replace_all_uses_with(marked, lambda user, marked=marked: user is not marked)
    module.recompile()


def _from_the_front(
    decompose: Callable[..., Tensor],
    x: Tensor,
    dim: int,
    index: Tensor,
    *args: object,
    **kwargs: object,
) -> Tensor:
    """The operator refuses a negative index, which its decomposition would count from the end."""
    beyond = index.where(index >= 0, x.shape[dim] if x.dim() else 1)
    return decompose(x, dim, beyond, *args, **kwargs)


def _at_any_index(decompose: Function, x: Tensor, values: Tensor, dim: int, index: Any) -> Tensor:
    """The decomposition of `select_scatter` branches on its index, which may be data."""
    if isinstance(index, int):
        return decompose(x, values, dim, index)
    places = torch.arange(size := x.shape[dim], device=x.device)
    is_chosen = (places == index) | (places - size == index)
    is_chosen = is_chosen.view(size, *[1] * (x.dim() - 1 - dim % x.dim()))
    return torch.where(is_chosen, values.unsqueeze(dim).to(x.dtype), x)


def decompositions(more: Mapping[OpOverload, Function] | None = None) -> dict[OpOverload, Function]:
    """Those that take a graph to operators that have a lowering."""
    # Ours that have none are kept too, or it would be hidden that their results' length varies.
    kept = {*table, *registry}
    known = {**decomp.decomposition_table, **(more or {})}
    for op in (torch.ops.aten.index_add.default, torch.ops.aten.index_copy.default):
        known[op] = functools.partial(_from_the_front, known[op])
    op = torch.ops.aten.select_scatter.default
    known[op] = functools.partial(_at_any_index, known[op])
    return {op: function for op, function in known.items() if op not in kept}


def _changing_constants(program: ExportedProgram, changing: Mapping[int, str]) -> list[str]:
    """Tensors that are no weights are frozen, which is wrong for some."""
    constants, problems = program.graph_signature.inputs_to_lifted_tensor_constants, []
    for node in program.graph.nodes:
        if node.name in constants and node.users:
            tensor: Any = program.constants[constants[node.name]]
            if tensor.numel() and (problem := changing.get(address_of(tensor))):
                problems.append(f"{problem} at {line_of(next(iter(node.users)))}")
    return problems


def _export(
    module: nn.Module,
    tensors: Sequence[Tensor],
    dynamic_shapes: Sequence[Mapping[int, object]] | None,
) -> ExportedProgram:
    shapes = dynamic_shapes and (dynamic_shapes,)
    try:
        return torch.export.export(module, tuple(tensors), dynamic_shapes=shapes, strict=False)
    except private.size_errors() as error:
        if not shapes:
            raise
        reasons = re.findall(r"^ +- (.*)", str(error), re.M) or [str(error).partition("\n")[0]]
        problem = f"it does not run alike at every size, so give it fixed ones. {reasons[0]}"
        raise unsupported([problem]) from None


def capture(
    module: nn.Module,
    arguments: Structure,
    tensors: Sequence[Tensor],
    modes: Modes,
    dynamic_shapes: Sequence[Mapping[int, object]] | None = None,
) -> Program:
    """Exports a call, of whose (args, kwargs) `arguments` is the structure. Hold EXPORT_LOCK."""
    stock_operators()  # Makes them all traceable.
    run = Run(module, arguments, [x.requires_grad for x in tensors], modes)
    traced, tensors = _Weights([*run.weights.values()], run), [x.detach() for x in tensors]
    with torch.inference_mode(False), torch.enable_grad(), private.autocast_disabled():
        try:
            program = _export(traced, tensors, dynamic_shapes)
        except Undecided:
            run.decides_branches = True
        if run.decides_branches:
            program = _export(traced, tensors, dynamic_shapes)
        replace_out_dtype(program)
        with private.renaming_outputs(program):
            for part in graph_modules(program.graph_module):
                _mark_detached(part)
        program = program.run_decompositions(decompositions(FUSED))
    keep_checks_of_values(program.graph_module)
    problems = _changing_constants(program, run.changing)
    fold_constants(program)
    problems += plan_derivatives(program.graph, why_unsupported)
    if problems := unsupported_nodes(program.graph_module) + problems:
        raise unsupported(problems)
    note_ranges(program.graph_module)
    find_wide_integers(program.graph_module, program.graph_signature.inputs_to_buffers)
    used = {node.name for node in program.graph.nodes if node.users}
    specs = program.graph_signature.input_specs
    read = frozenset(spec.target for spec in specs if spec.target and spec.arg.name in used)
    names = dict(zip(traced.names, run.weights, strict=True))
    return Program(program, names, read, run.result, run.untrained)
