"""Runs a functional FX graph on JAX arrays, after listing whatever would stop that."""

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch import Tensor, fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from torch_bridge._stock import namesake_of
from torch_bridge.lowering._creation import drawing_from
from torch_bridge.lowering._indexing import is_mask
from torch_bridge.lowering._shapes import cast
from torch_bridge.lowering._table import jax_dtype, table

aten = torch.ops.aten
_OWN_FILES = re.compile(r"[/\\](torch|torch_bridge|torchvision[/\\]ops)[/\\]")


def _cond(flag: Any, if_true: Any, if_false: Any, operands: Sequence[Any]) -> Any:
    return jax.lax.cond(jnp.squeeze(flag), lambda: if_true(*operands), lambda: if_false(*operands))


def _while_loop(proceeds: Any, step: Any, state: Sequence[Any], constants: Sequence[Any]) -> Any:
    with drawing_from(None):  # Each turn would draw the same numbers.
        return jax.lax.while_loop(
            lambda state: jnp.squeeze(jax.tree.leaves(proceeds(*state, *constants))[0]),
            lambda state: tuple(step(*state, *constants)),
            tuple(state),
        )


_CONTROL: dict[Any, Callable[..., Any]] = {
    torch.ops.higher_order.cond: _cond,
    torch.ops.higher_order.while_loop: _while_loop,
    torch.sym_float: lambda x: 1.0 * x,
}


def _function_of(target: Any) -> Callable[..., Any] | None:
    if target in table:
        return table[target]
    if getattr(target, "__module__", "") == "_operator":
        return target
    # Checks of values cannot raise under `jit`, and those of types have been made.
    if str(target).startswith(("aten._assert", "aten.sym_constrain")):
        return lambda *_, **__: None
    return table.get(namesake_of(target)) or _CONTROL.get(target)


def source_line(stack: str) -> str:
    """The innermost line of a stack trace that is the model's, and not PyTorch's or ours."""
    frames = re.findall(r'File "(.*)", line (\d+).*\n\s*(.*)', stack)
    frames = [frame for frame in frames if not _OWN_FILES.search(frame[0])] or frames
    return "{}:{}: {}".format(*frames[-1]) if frames else "an unknown line"


def _tensors_of(node: Any) -> list[Tensor]:
    return [v for v in jax.tree.leaves(node.meta.get("val")) if isinstance(v, Tensor)]


def _has_dynamic_shape(node: fx.Node) -> bool:
    return any(free_unbacked_symbols(tensor.shape) for tensor in _tensors_of(node))


def _needs_mask_count(node: Any) -> bool:
    """Whether an `index_put` spreads its values over the true places of a mask."""
    x, indices, values = fx.node.map_arg(node.args[:3], lambda n: n.meta["val"])
    given = [(axis, index) for axis, index in enumerate(indices) if index is not None]
    if not any(is_mask(index) for _, index in given):
        return False
    rest = x.dim() - given[0][0] - given[0][1].dim()
    return len(given) > 1 or (values.numel() != 1 and values.dim() > rest)


def _obstacle(node: Any) -> str | None:
    if any(map(_has_dynamic_shape, node.all_input_nodes)):
        is_known = _function_of(node.target) is not None or _has_dynamic_shape(node)
        return None if is_known or "aten.sym_" in str(node.target) else "has no lowering"
    if _has_dynamic_shape(node) or (
        node.target is aten.index_put.default and _needs_mask_count(node)
    ):
        return "has a shape that depends on the data"
    if _function_of(node.target) is None:
        return "has no lowering"
    if node.target is aten.as_strided.default:
        (x,), (view,) = _tensors_of(node.args[0]), _tensors_of(node)
        steps = zip(view.shape, view.stride(), strict=True)
        last = view.storage_offset() + sum((size - 1) * step for size, step in steps)
        if not x.is_contiguous() or x.storage_offset() or (view.numel() and last >= x.numel()):
            return "reads the storage under a view"
    return None


def _calls(module: fx.GraphModule) -> Iterator[fx.Node]:
    for part in module.modules():
        if isinstance(part, fx.GraphModule):
            yield from (node for node in part.graph.nodes if node.op == "call_function")


def obstacles(module: fx.GraphModule) -> list[str]:
    found = (
        f"{node.target} {reason}, at {source_line(node.stack_trace or '')}"
        for node in _calls(module)
        if (reason := _obstacle(node))
    )
    return list(dict.fromkeys(found))


def first_float64(module: fx.GraphModule) -> str | None:
    for node in _calls(module):
        if any(t.dtype in (torch.float64, torch.complex128) for t in _tensors_of(node)):
            return source_line(node.stack_trace or "")
    return None


def in_types_of(results: Any, expected: Any) -> Any:
    if isinstance(expected, (list, tuple)) and results is not None:
        return [in_types_of(*pair) for pair in zip(results, expected, strict=True)]
    is_array = isinstance(expected, Tensor) and results is not None
    return cast(results, jax_dtype(expected.dtype)) if is_array else results


def evaluate(module: fx.GraphModule, *inputs: Any) -> Any:
    values: dict[fx.Node, Any] = {}
    given = iter(inputs)
    for node in module.graph.nodes:
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
        if node.op == "placeholder":
            values[node] = next(given)
        elif node.op == "get_attr":
            part = operator.attrgetter(node.target)(module)
            values[node] = lambda *inputs, part=part: evaluate(part, *inputs)
        elif node.op == "output":
            return args[0]
        else:
            function: Any = _function_of(node.target)
            plain = [list(arg) if isinstance(arg, list) else arg for arg in args]
            try:
                values[node] = in_types_of(function(*plain, **kwargs), node.meta.get("val"))
            except Exception as error:
                error.add_note(f"In {node.target}, at {source_line(node.stack_trace or '')}")
                raise
