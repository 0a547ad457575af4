"""Runs a functional FX graph on JAX arrays, after listing whatever would stop that."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch import Tensor, fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from torch_bridge._core.stock import namesake_of
from torch_bridge.lowering._constants import folded_constant, has_float64
from torch_bridge.lowering._creation import drawing_from
from torch_bridge.lowering._indexing import is_mask
from torch_bridge.lowering._integers import narrowed, needs_64_bits, run_with_wide_integers
from torch_bridge.lowering._refusals import line_of
from torch_bridge.lowering._shapes import cast
from torch_bridge.lowering._table import as_numpy, jax_dtype, table, tensors_of
from xla_ops._door import explicitly_sharded, on_automatic_axes

aten = torch.ops.aten
# Under this key of `meta["custom"]`, a node has the numbers of the checkpoints around it.
CHECKPOINTS = "xla_ops_checkpoints"


def _cond(flag: Any, if_true: Any, if_false: Any, operands: Sequence[Any]) -> Any:
    return jax.lax.cond(jnp.squeeze(flag), lambda: if_true(*operands), lambda: if_false(*operands))


def _while_loop(proceeds: Any, step: Any, state: Sequence[Any], constants: Sequence[Any]) -> Any:
    with drawing_from(None):  # Each turn would draw the same numbers.
        return jax.lax.while_loop(
            lambda state: jnp.squeeze(jax.tree.leaves(proceeds(*state, *constants))[0]),
            lambda state: tuple(step(*state, *constants)),
            tuple(state),
        )


def _extreme(of_sizes: Any, of_arrays: Any, *pair: Any) -> Any:
    return (of_arrays if any(isinstance(x, (jax.Array, float)) for x in pair) else of_sizes)(*pair)


_CONTROL: dict[Any, Callable[..., Any]] = {
    torch.ops.higher_order.cond: _cond,
    torch.ops.higher_order.while_loop: _while_loop,
    torch.sym_float: lambda x: 1.0 * x,
    torch.sym_not: jnp.logical_not,
    torch.sym_ite: jnp.where,
    torch.sym_max: lambda a, b: _extreme(jax.core.max_dim, jnp.maximum, a, b),
    torch.sym_min: lambda a, b: _extreme(jax.core.min_dim, jnp.minimum, a, b),
    torch.sym_sum: sum,
    folded_constant: folded_constant,
}


def _function_of(target: Any) -> Callable[..., Any] | None:
    if target in table:
        return table[target]
    if getattr(target, "__module__", "") == "_operator":
        return target
    return table.get(namesake_of(target)) or _CONTROL.get(target)


def has_dynamic_shape(node: fx.Node) -> bool:
    return any(free_unbacked_symbols(tensor.shape) for tensor in tensors_of(node))


def _needs_mask_count(node: Any) -> bool:
    """Whether an `index_put` spreads its values over the true places of a mask."""
    x, indices, values = fx.node.map_arg(node.args[:3], lambda n: n.meta["val"])
    given = [(axis, index) for axis, index in enumerate(indices) if index is not None]
    if not any(is_mask(index) for _, index in given):
        return False
    rest = x.dim() - given[0][0] - given[0][1].dim()
    return len(given) > 1 or (values.numel() != 1 and values.dim() > rest)


def obstacle(node: Any) -> str | None:
    if any(map(has_dynamic_shape, node.all_input_nodes)):
        is_known = _function_of(node.target) is not None or has_dynamic_shape(node)
        return None if is_known or "aten.sym_" in str(node.target) else "has no lowering"
    if has_dynamic_shape(node) or (
        node.target is aten.index_put.default and _needs_mask_count(node)
    ):
        return "has a shape that depends on the data"
    if _function_of(node.target) is None:
        return "has no lowering"
    if node.target is aten.as_strided.default:
        (x,), (view,) = tensors_of(node.args[0]), tensors_of(node)
        steps = zip(view.shape, view.stride(), strict=True)
        last = view.storage_offset() + sum((size - 1) * step for size, step in steps)
        if not x.is_contiguous() or x.storage_offset() or (view.numel() and last >= x.numel()):
            return "reads the storage under a view"
    return None


def _calls(module: fx.GraphModule) -> Iterator[fx.Node]:
    for part in module.modules():
        if isinstance(part, fx.GraphModule):
            yield from (node for node in part.graph.nodes if node.op == "call_function")


def drop_assertions(module: fx.GraphModule) -> None:
    """Checks of values cannot raise under `jit`, and those of types have been made."""

    def is_needed(node: fx.Node) -> bool:
        return node.op != "call_function"

    for part in module.modules():
        if isinstance(part, fx.GraphModule):
            part.graph.eliminate_dead_code(is_needed)


def obstacles(module: fx.GraphModule) -> list[str]:
    found = (
        f"{node.target} {reason}, at {line_of(node)}"
        for node in _calls(module)
        if (reason := obstacle(node))
    )
    return list(dict.fromkeys(found))


def first_float64(module: fx.GraphModule) -> str | None:
    for node in _calls(module):
        if has_float64(node):
            return line_of(node)
    return None


def in_types_of(results: Any, expected: Any) -> Any:
    if isinstance(expected, (list, tuple)) and results is not None:
        return [in_types_of(*pair) for pair in zip(results, expected, strict=True)]
    is_array = isinstance(expected, Tensor) and results is not None
    return cast(results, jax_dtype(expected.dtype)) if is_array else results


def _on_any_mesh(function: Any, args: Sequence[Any], kwargs: Any) -> Any:
    """A PyTorch model says nothing of sharding, so XLA decides wherever JAX's types cannot."""
    try:
        return function(*args, **kwargs)
    except Exception:  # JAX refuses in several ways. Any other failure comes again.
        if not explicitly_sharded((args, [*kwargs.values()])):
            raise
    return on_automatic_axes(lambda args, named: function(*args, **named), args, dict(kwargs))


def _run(node: Any, value_of: Callable[[fx.Node], Any]) -> Any:
    if "array" in node.meta:
        return jnp.asarray(node.meta["array"])
    function: Any = _function_of(node.target)
    args, kwargs = fx.node.map_arg((node.args, node.kwargs), value_of)
    plain = [list(arg) if isinstance(arg, list) else arg for arg in args]
    try:
        return in_types_of(_on_any_mesh(function, plain, kwargs), node.meta.get("val"))
    except Exception as error:
        error.add_note(f"In {node.target}, at {line_of(node)}")
        raise


def run_nodes(nodes: Sequence[fx.Node], values: dict[fx.Node, Any], depth: int = 0) -> None:
    """Enters their values. They are all inside `depth` checkpoints."""

    def checkpoint_of(node: fx.Node) -> tuple[int, ...]:
        return node.meta.get("custom", {}).get(CHECKPOINTS, ())[depth : depth + 1]

    for checkpoint, run in itertools.groupby(nodes, checkpoint_of):
        if checkpoint:
            _run_checkpointed([*run], values, depth + 1)
            continue
        for node in run:
            if any(map(needs_64_bits, (node, *node.all_input_nodes))):
                values[node] = run_with_wide_integers(node, functools.partial(_run, node), values)
            else:
                values[node] = _run(node, values.__getitem__)
            if values[node] is None and tensors_of(node):
                raise NotImplementedError(
                    f"the lowering of {(node.all_input_nodes or [node])[0].target} leaves out a"
                    f" result that is read at {line_of(node)}"
                )


def _run_checkpointed(nodes: Sequence[fx.Node], values: dict[fx.Node, Any], depth: int) -> None:
    inside = set(nodes)
    results = [node for node in nodes if not inside.issuperset(node.users)]

    def block() -> list[Any]:
        run_nodes(nodes, values, depth)
        return [
            values[node] if tensors_of(node) or isinstance(values[node], jax.Array) else None
            for node in results
        ]

    for node, value in zip(results, jax.checkpoint(block)(), strict=True):
        if value is not None:  # Otherwise it is a size.
            values[node] = value


def evaluate(module: fx.GraphModule, *inputs: Any) -> Any:
    nodes = [*module.graph.nodes]
    values = dict(zip([node for node in nodes if node.op == "placeholder"], inputs, strict=True))
    for node in nodes:
        if node.op == "get_attr":
            part = operator.attrgetter(str(node.target))(module)
            is_tensor = isinstance(part, Tensor)
            values[node] = (
                jnp.asarray(as_numpy(part)) if is_tensor else functools.partial(evaluate, part)
            )
    run_nodes([node for node in nodes if node.op == "call_function"], values)
    return fx.node.map_arg(nodes[-1].args[0], lambda node: narrowed(values[node], node))
