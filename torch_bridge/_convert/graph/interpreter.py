"""Runs a functional FX graph on JAX arrays, after listing whatever would stop that."""

import functools
import itertools
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch import Tensor, fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from torch_bridge._convert.graph.constants import folded_constant, is_needed
from torch_bridge._convert.graph.derivatives import DERIVATIVES, is_deferred
from torch_bridge._convert.graph.doubles import is_lazy_float64, needs_x64, run_with_doubles
from torch_bridge._convert.graph.integers import (
    for_checks,
    narrowed,
    needs_64_bits,
    run_with_wide_integers,
)
from torch_bridge._convert.graph.nodes import (
    Values,
    args_of,
    checkpoints_of,
    graph_modules,
    has_dynamic_shape,
    line_of,
    tensors_of,
)
from torch_bridge._convert.graph.ranges import range_of
from torch_bridge._convert.markers import cotangent_of
from torch_bridge._core.stock import namesake_of
from torch_bridge._typing import Function, Kwargs, PyTree, Scalar
from torch_bridge.lowering._checks import ASSERTIONS, checks_of, has_checks
from torch_bridge.lowering._creation import set_drawing_node, using_key
from torch_bridge.lowering._failures import Subtraces, failures
from torch_bridge.lowering._indexing import is_mask
from torch_bridge.lowering._shapes import cast
from torch_bridge.lowering._table import as_numpy, jax_dtype, table
from xla_ops.extend.jax.meshes import explicitly_sharded, on_automatic_axes

aten = torch.ops.aten


def _cond(
    flag: jax.Array, if_true: Function, if_false: Function, operands: Sequence[jax.Array]
) -> PyTree:
    parts = Subtraces()
    sides = [functools.partial(parts.run, side, *operands) for side in (if_true, if_false)]
    return parts.join(*jax.lax.cond(jnp.squeeze(flag), *sides))


def _while_loop(
    proceeds: Function, step: Function, state: PyTree, constants: Sequence[jax.Array]
) -> PyTree:
    def test(state: Sequence[jax.Array]) -> jax.Array:
        return jnp.squeeze(jax.tree.leaves(proceeds(*state, *constants))[0])

    def turn(state: Sequence[jax.Array]) -> PyTree:
        state = tuple(step(*state, *constants))
        return state, test(state)

    parts = Subtraces()
    with using_key(None):  # Each turn would draw the same numbers.
        (state, _), failed = jax.lax.while_loop(
            lambda carried: carried[0][1] & (carried[1] == 0),
            lambda carried: parts.run(turn, carried[0][0]),
            ((tuple(state), test(state)), np.int32(0)),
        )
    return parts.join(state, failed)


def _extreme(of_sizes: Function, of_arrays: Function, *pair: Scalar) -> Scalar:
    return (of_arrays if any(isinstance(x, (jax.Array, float)) for x in pair) else of_sizes)(*pair)


_CONTROL: dict[object, Function] = {
    torch.ops.higher_order.cond: _cond,
    torch.ops.higher_order.while_loop: _while_loop,
    torch.sym_float: lambda x: 1.0 * x,
    torch.sym_not: jnp.logical_not,
    torch.sym_ite: jnp.where,
    torch.sym_max: lambda a, b: _extreme(jax.core.max_dim, jnp.maximum, a, b),
    torch.sym_min: lambda a, b: _extreme(jax.core.min_dim, jnp.minimum, a, b),
    torch.sym_sum: sum,
    folded_constant: folded_constant,
    # `run_nodes` sees to these.
    **dict.fromkeys((*ASSERTIONS, *DERIVATIVES, cotangent_of), lambda *_, **__: None),
}


def _function_of(target: Any) -> Function | None:
    if target in table:
        return table[target]
    if getattr(target, "__module__", "") == "_operator":
        return target
    return table.get(namesake_of(target)) or _CONTROL.get(target)


def _needs_mask_count(node: fx.Node) -> bool:
    """Whether an `index_put` spreads its values over the true places of a mask."""
    x, indices, values = fx.node.map_arg(args_of(node)[:3], lambda n: n.meta["val"])
    given = [(axis, index) for axis, index in enumerate(indices) if index is not None]
    if not any(is_mask(index) for _, index in given):
        return False
    rest = x.dim() - given[0][0] - given[0][1].dim()
    return len(given) > 1 or (values.numel() != 1 and values.dim() > rest)


def why_unsupported(node: fx.Node) -> str | None:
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
    for part in graph_modules(module):
        yield from (node for node in part.graph.nodes if node.op == "call_function")


def _is_of_values(assertion: fx.Node) -> bool:
    """Sizes and types have been checked, and no size varies with the data."""
    condition: Any = assertion.args[0]
    if not isinstance(condition, fx.Node):
        return False
    if assertion.target is not aten._assert_scalar.default:
        return True
    numbers = [condition]
    for number in numbers:
        numbers += [source for source in number.all_input_nodes if not tensors_of(number)]
    return not any(map(has_dynamic_shape, numbers)) and bool(
        free_unbacked_symbols(condition.meta["val"])
    )


def keep_checks_of_values(module: fx.GraphModule) -> None:
    """Takes out all other nodes that give no result."""
    for node in [*_calls(module)]:
        if node.target is torch.ops.higher_order.with_effects and node.args[1] in ASSERTIONS:
            (token, node.target, *args), node.meta["val"] = node.args, None  # type: ignore[assignment]
            node.args = tuple(args)
            for user in [*node.users]:
                user.replace_all_uses_with(token)  # type: ignore[arg-type]
                node.graph.erase_node(user)
    for part in graph_modules(module):
        part.graph.eliminate_dead_code(
            lambda n: is_needed(n) and (n.target not in ASSERTIONS or _is_of_values(n))
        )


def unsupported_nodes(module: fx.GraphModule) -> list[str]:
    found = (
        f"{node.target} {reason}, at {line_of(node)}"
        for node in _calls(module)
        if not is_deferred(node) and (reason := why_unsupported(node))
    )
    return list(dict.fromkeys(found))


def first_float64(module: fx.GraphModule) -> str | None:
    return next(map(line_of, filter(needs_x64, _calls(module))), None)


def in_types_of(results: PyTree, expected: PyTree) -> PyTree:
    if isinstance(expected, (list, tuple)) and results is not None:
        return [in_types_of(*pair) for pair in zip(results, expected, strict=True)]
    is_array = isinstance(expected, Tensor) and results is not None
    return cast(results, jax_dtype(expected.dtype)) if is_array else results


def _on_any_mesh(function: Function, args: Sequence[object], kwargs: Kwargs) -> PyTree:
    """A PyTorch model says nothing of sharding, so XLA decides wherever JAX's types cannot."""
    try:
        return function(*args, **kwargs)
    except Exception:  # JAX refuses in several ways. Any other failure comes again.
        if not explicitly_sharded((args, [*kwargs.values()])):
            raise
    return on_automatic_axes(lambda args, named: function(*args, **named), args, dict(kwargs))


def _run(node: fx.Node, value_of: Callable[[fx.Node], PyTree]) -> PyTree:
    if "array" in node.meta:
        return jnp.asarray(node.meta["array"])
    function: Any = _function_of(node.target)
    set_drawing_node(node)
    args, kwargs = fx.node.map_arg((node.args, node.kwargs), value_of)
    plain = [list(arg) if isinstance(arg, list) else arg for arg in args]
    try:
        return in_types_of(_on_any_mesh(function, plain, kwargs), node.meta.get("val"))
    except Exception as error:
        error.add_note(f"In {node.target}, at {line_of(node)}")
        raise


def _check(node: fx.Node, values: Values) -> None:
    if not has_checks(node.target):
        return
    given: Values = {source: for_checks(values[source], source) for source in node.all_input_nodes}
    for check in checks_of(
        node.target, *fx.node.map_arg((node.args, node.kwargs), given.__getitem__)
    ):
        source = next((n for n, x in given.items() if x is check.values), check.values)
        if not check.always_holds(*range_of(source)):
            message = f"to_jax: {check.message}, at {line_of(node)}"
            failures().check(check.holds(jnp.asarray(check.values)), (check.kind, message))


def run_nodes(nodes: Sequence[fx.Node], values: Values, depth: int = 0) -> None:
    """Enters their values. They are all inside `depth` checkpoints."""
    for checkpoint, run in itertools.groupby(nodes, lambda n: checkpoints_of(n)[depth : depth + 1]):
        if checkpoint:
            _run_checkpointed([*run], values, depth + 1)
            continue
        for node in itertools.filterfalse(is_lazy_float64, run):
            if any(map(is_lazy_float64, node.all_input_nodes)):
                values[node] = run_with_doubles(node, values, _run_part)
                continue
            _check(node, values)
            if derivative := DERIVATIVES.get(node.target):
                values[node] = derivative(node, values, _run_part)
            elif node.target in ASSERTIONS:
                values[node] = None
            elif any(map(needs_64_bits, (node, *node.all_input_nodes))):
                values[node] = run_with_wide_integers(node, functools.partial(_run, node), values)
            else:
                values[node] = _run(node, values.__getitem__)
            if values[node] is None and tensors_of(node):
                raise NotImplementedError(
                    f"the lowering of {(node.all_input_nodes or [node])[0].target} leaves out a"
                    f" result that is read at {line_of(node)}"
                )


def _run_part(nodes: Sequence[fx.Node], values: Values) -> None:
    """With no checkpoints."""
    run_nodes(nodes, values, sys.maxsize)


def _run_checkpointed(nodes: Sequence[fx.Node], values: Values, depth: int) -> None:
    inside = set(nodes)
    results = [
        node for node in nodes if not (inside.issuperset(node.users) or is_lazy_float64(node))
    ]

    def block() -> list[PyTree]:
        run_nodes(nodes, values, depth)
        return [
            values[node] if tensors_of(node) or isinstance(values[node], jax.Array) else None
            for node in results
        ]

    parts = Subtraces()
    found = parts.join(*jax.checkpoint(lambda: parts.run(block))())
    for node, value in zip(results, found, strict=True):
        if value is not None:  # Otherwise it is a size.
            values[node] = value


def evaluate(module: fx.GraphModule, *inputs: jax.Array | None) -> PyTree:
    nodes = [*module.graph.nodes]
    values: Values = dict(
        zip([node for node in nodes if node.op == "placeholder"], inputs, strict=True)
    )
    for node in nodes:
        if node.op == "get_attr":
            part = operator.attrgetter(str(node.target))(module)
            is_tensor = isinstance(part, Tensor)
            values[node] = (
                jnp.asarray(as_numpy(part)) if is_tensor else functools.partial(evaluate, part)
            )
    run_nodes(
        [node for node in nodes if node.op == "call_function" and not is_deferred(node)], values
    )
    return fx.node.map_arg(nodes[-1].args[0], lambda node: narrowed(values[node], node))
