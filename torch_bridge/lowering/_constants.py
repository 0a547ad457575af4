"""Works out float64 constants in PyTorch, so that a table cast to float32 needs no 64-bit JAX."""

import functools
import operator
from typing import Any

import torch
from torch import Tensor, fx
from torch.export import ExportedProgram

from torch_bridge import _torch_private as private
from torch_bridge.lowering._table import as_numpy, tensors_of

_DOUBLES = (torch.float64, torch.complex128)
_CASTS = (torch.ops.aten._to_copy.default, torch.ops.aten.copy.default)


def has_float64(node: fx.Node) -> bool:
    return any(tensor.dtype in _DOUBLES for tensor in tensors_of(node))


def folded_constant() -> None:
    """The target of a node whose value is `meta["array"]`."""


def _is_pure(node: fx.Node) -> bool:
    if not isinstance(node.target, private.OpOverload):
        return node.target is operator.getitem
    return torch.Tag.nondeterministic_seeded not in node.target.tags


def _narrowed(value: Any, user: fx.Node) -> Tensor | None:
    """In the type that its user takes it in, if that is narrower."""
    if not isinstance(value, Tensor) or has_float64(user) or not (results := tensors_of(user)):
        return None
    if user.target in _CASTS:
        return value.to(results[0].dtype)
    # PyTorch takes one with no axes for a number.
    return value.float() if not value.dim() and not value.is_complex() else None


def fold_float64(program: ExportedProgram) -> None:
    names, graph = program.graph_signature.inputs_to_lifted_tensor_constants, program.graph

    @functools.cache
    def value_of(node: Any) -> Any:
        if node.op == "placeholder":
            return program.constants[names[node.name]]
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), value_of)
        return node.target(*args, **kwargs)

    # For each node that no input reaches, whether float64 goes into it.
    is_wide: dict[fx.Node, bool] = {}
    for node in graph.nodes:
        sources = node.all_input_nodes
        if node.name in names or (_is_pure(node) and all(n in is_wide for n in sources)):
            is_wide[node] = has_float64(node) or any(is_wide[n] for n in sources)
    for node in filter(is_wide.__getitem__, is_wide):
        for user in [user for user in node.users if user not in is_wide]:
            with torch.no_grad(), private.autocast_disabled():
                value = value_of(node)
            if has_float64(node):
                value = _narrowed(value, user)
            if not isinstance(value, Tensor):
                continue
            with graph.inserting_before(user):
                folded = graph.call_function(folded_constant)
            folded.meta["val"], folded.meta["array"] = value, as_numpy(value)
            user.replace_input_with(node, folded)
    graph.eliminate_dead_code(lambda node: node.op != "call_function")
