"""Works out constants in PyTorch: the range of indices, and float64 tables that are cast down."""

import functools
import operator
from typing import Any

import torch
from torch import Tensor, fx
from torch.export import ExportedProgram

from torch_bridge import _torch_private as private
from torch_bridge._convert.graph.nodes import has_float64, is_random, tensors_of
from torch_bridge._convert.markers import cotangent_of
from torch_bridge.lowering._checks import ASSERTIONS
from torch_bridge.lowering._table import as_numpy

_WHOLE = (torch.int32, torch.int64)
_CASTS = (torch.ops.aten._to_copy.default, torch.ops.aten.copy.default)


def folded_constant() -> None:
    """The target of a node whose value is `meta["array"]`."""


def is_needed(node: fx.Node) -> bool:
    """Even if nothing reads it."""
    return node.op != "call_function" or node.target in ASSERTIONS


def _is_pure(node: fx.Node) -> bool:
    if not isinstance(node.target, private.OpOverload):
        return node.target is operator.getitem
    is_mark = node.target is cotangent_of or node.target in ASSERTIONS
    return not (is_mark or is_random(node))


def _narrowed(value: object, user: fx.Node) -> object:
    """In the type that its user takes it in, if that is narrower."""
    if not isinstance(value, Tensor) or has_float64(user) or not (results := tensors_of(user)):
        return value
    if user.target in _CASTS:
        return value.to(results[0].dtype)
    # PyTorch takes one with no axes for a number.
    return value.float() if not value.dim() and not value.is_complex() else value


def fold_constants(program: ExportedProgram) -> None:
    names, graph = program.graph_signature.inputs_to_lifted_tensor_constants, program.graph

    @functools.cache
    def value_of(node: Any) -> Any:
        if node.op == "placeholder":
            return program.constants[names[node.name]]
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), value_of)
        with torch.no_grad(), private.autocast_disabled():
            return node.target(*args, **kwargs)

    # For each node that no input reaches, whether float64 goes into it.
    is_wide: dict[fx.Node, bool] = {}
    for node in graph.nodes:
        sources = node.all_input_nodes
        if node.name in names or (_is_pure(node) and all(n in is_wide for n in sources)):
            is_wide[node] = has_float64(node) or any(is_wide[n] for n in sources)
    for node in is_wide:
        is_whole = [t.dtype in _WHOLE and t.numel() > 0 for t in tensors_of(node)] == [True]
        if is_whole and node.users.keys() - is_wide and isinstance(value := value_of(node), Tensor):
            node.meta["range"] = int(value.min()), int(value.max())
    for node in filter(is_wide.__getitem__, is_wide):
        for user in [user for user in node.users if user not in is_wide]:
            value = value_of(node)
            if has_float64(node):
                value = _narrowed(value, user)
            if not isinstance(value, Tensor):
                continue
            with graph.inserting_before(user):
                folded = graph.call_function(folded_constant)
            folded.meta["val"], folded.meta["array"] = value, as_numpy(value)
            user.replace_input_with(node, folded)
    graph.eliminate_dead_code(is_needed)
