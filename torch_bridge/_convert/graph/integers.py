"""int64 without `jax_enable_x64`: it is int32, but for the steps whose results may not fit that."""

import functools
import math
import operator
from collections.abc import Callable, Container, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir
from jax.typing import DTypeLike
from torch import fx

from torch_bridge._convert.graph.nodes import (
    Values,
    args_of,
    graph_modules,
    line_of,
    name_of,
    tensors_of,
)
from torch_bridge._convert.graph.ranges import range_of
from torch_bridge._core.autograd import is_float
from torch_bridge._typing import Function, PyTree
from torch_bridge.lowering._failures import failures
from torch_bridge.lowering._table import jax_dtype

_LIMITS = np.iinfo(np.int32)
# A counter, an index or a size stays below this, so adding two of them is safe.
_COUNT = 2**30 - 1
_POSITIONS = (
    *("argmax", "argmin", "searchsorted", "bucketize", "randperm", "sym_size", "sym_numel"),
    *("max_pool2d_with_indices", "max_pool3d_with_indices"),
    *("adaptive_max_pool2d", "adaptive_max_pool3d"),
)
_SELECTIONS = ("sort", "topk", "max", "min", "cummax", "cummin", "median", "kthvalue")
_SUMS = ("sum", "cumsum", "scatter_add", "linalg_vector_norm")
_UNBOUNDED = (
    *("pow", "prod", "cumprod", "__lshift__", "bitwise_left_shift", "scatter_reduce"),
    *("mm", "bmm", "addmm", "linear", "convolution", "addcmul", "random"),
)
_READING_INDICES = ("index", "gather", "scatter", "embedding")


def _is_ours(node: fx.Node) -> bool:
    return getattr(node.target, "namespace", "aten") != "aten"


def _bound(node: fx.Node, bounds: dict[fx.Node, float]) -> float:
    """On the size of an int64 result."""

    def of(value: object) -> float:
        if isinstance(value, fx.Node):
            return bounds[value]
        if isinstance(value, (list, tuple)):
            return max(map(of, value), default=0)
        return abs(value) if isinstance(value, (int, float)) else 0

    name, args = name_of(node), args_of(node)
    sizes = [t.numel() for n in node.all_input_nodes for t in tensors_of(n)]
    most = max((n if isinstance(n, int) else _COUNT for n in sizes), default=_COUNT)
    if "array" in node.meta:
        return float(np.abs(node.meta["array"].astype(float)).max(initial=0))
    if not name:  # One result of several.
        source = args[0]
        is_index = name_of(source) in _SELECTIONS and args[1] == 1
        return _COUNT if is_index or not name_of(source) else bounds[source]
    if _is_ours(node) or name in _POSITIONS:
        return math.inf if "out_dtype" in name else _COUNT
    if name in ("add", "sub", "rsub"):
        return (of(args[0]) + of(args[1])) * max(of(node.kwargs.get("alpha")), of(args[2:]), 1)
    if name == "mul":
        return max(of(args[0]), 1) * max(of(args[1]), 1)
    if name in ("remainder", "fmod"):
        return of(args[1])
    if name in _SUMS or (name == "index_put" and args[3:] == (True,)):
        return max(of(args[0]), of(args[2:4]) if name not in _SUMS[:2] else 0) * (most + 1)
    if name in _UNBOUNDED:
        return math.inf
    if name in ("index", "index_select", "gather", "embedding", "slice", "select", "div"):
        return of(args[0])
    if name in ("full_like", "fill", "copy"):
        return of(args[1])
    return max(of(args), of(list(node.kwargs.values())))


def find_wide_integers(module: fx.GraphModule, counters: Container[str]) -> None:
    """Sets `meta["is_wide"]` where an int64 may not fit int32. `counters` are small inputs."""
    for part in graph_modules(module):
        bounds: dict[fx.Node, float] = {}
        for node in part.graph.nodes:
            types = [tensor.dtype for tensor in tensors_of(node)]
            if not types:
                bounds[node] = _COUNT
            elif torch.int64 not in types:
                is_integer = not (types[0].is_floating_point or types[0].is_complex)
                most = 1 if types[0] == torch.bool else is_integer and torch.iinfo(types[0]).max
                bounds[node] = most or math.inf
            elif node.op == "placeholder":
                bounds[node] = _COUNT if node.name in counters else _LIMITS.max
            else:
                bounds[node] = min(_bound(node, bounds), max(map(abs, range_of(node))))
                # Beside floats, it can only be an index.
                is_alone = set(types) == {torch.int64}
                node.meta["is_wide"] = is_alone and bounds[node] > _LIMITS.max
                if not is_alone:
                    bounds[node] = _COUNT


def in_64_bits(function: Function, *args: object) -> PyTree:
    """Calls it with 64-bit types on, and with no gradient.

    It is a primitive, since JAX traces parts of it again for `vmap` and for lowering.
    """
    arrays, structure = jax.tree.flatten(jax.lax.stop_gradient(args))
    with jax.enable_x64():
        traced, shapes = jax.make_jaxpr(
            lambda *xs: function(*jax.tree.unflatten(structure, xs)), return_shape=True
        )(*arrays)
        flat = functools.partial(_evaluate, traced.jaxpr, len(traced.consts))
        results = _wide_p.bind(*traced.consts, *arrays, function=flat)
    return jax.tree.unflatten(jax.tree.structure(shapes), results)


def _evaluate(jaxpr: Any, constants: int, *arrays: Array) -> Sequence[Array]:
    return jax.core.eval_jaxpr(jaxpr, arrays[:constants], *arrays[constants:])


def _under_x64(rule: Function) -> Function:
    def with_64_bits(*args: object, function: Function) -> object:
        with jax.enable_x64():
            return rule(function, *args)

    return with_64_bits


def _batched(
    function: Function, arrays: Sequence[Array], axes: Sequence[int | None]
) -> tuple[Sequence[Array], list[int]]:
    results = _wide_p.bind(*arrays, function=jax.vmap(function, tuple(axes)))
    return results, [0] * len(results)


_wide_p = Primitive("to_jax_in_64_bits")
_wide_p.multiple_results = True
_wide_p.def_impl(_under_x64(lambda function, *arrays: function(*arrays)))
_wide_p.def_abstract_eval(
    _under_x64(lambda function, *avals: jax.make_jaxpr(function)(*avals).out_avals)
)
batching.primitive_batchers[_wide_p] = _under_x64(_batched)
mlir.register_lowering(_wide_p, _under_x64(lambda function, *args: mlir.lower_fun(function)(*args)))


def _saturated(x: Array) -> Array:
    return in_64_bits(lambda x: jnp.clip(x, _LIMITS.min, _LIMITS.max).astype(jnp.int32), x)


def for_checks(x: Array, node: fx.Node) -> Array:
    """A node's value in 32 bits. One that is out of any range stays so."""
    return _saturated(x) if needs_64_bits(node) else x


def narrowed(x: Any, node: fx.Node) -> Any:
    """A node's value as it leaves a graph: int32, with a check that it fits."""
    if needs_64_bits(node):
        message = (
            f"to_jax: an int64 result does not fit 32 bits, at {line_of(node)}. Call"
            ' jax.config.update("jax_enable_x64", True)'
        )
        fits = in_64_bits(lambda x: (x == x.astype(jnp.int32)).all(), x)
        failures().check(fits, (OverflowError, message))
    return for_checks(x, node)


def needs_64_bits(node: fx.Node) -> bool:
    return node.meta.get("is_wide", False) and jax_dtype(torch.int64) != np.int64


def run_with_wide_integers(
    node: fx.Node,
    run: Callable[[Callable[[fx.Node], PyTree]], PyTree],
    values: Values,
) -> PyTree:
    """Gives `run(value of each input node)`, for a node that takes or gives a wide integer."""
    results, name = tensors_of(node), name_of(node)
    is_operator = bool(name) or node.target is operator.getitem or "array" in node.meta
    if not results or not is_operator:
        return run(lambda source: narrowed(values[source], source))
    if is_float(results[0]):
        # Our own operators take integers as sizes or class ids.
        is_index = _is_ours(node) or any(word in name for word in _READING_INDICES)

        def taken(source: fx.Node) -> PyTree:
            if not needs_64_bits(source):
                return values[source]
            if is_index:  # One that is out of range stays so.
                return _saturated(values[source])
            return in_64_bits(lambda x: x.astype(jnp.float32), values[source])

        return run(taken)

    def resized(x: PyTree, of: fx.Node, dtype: DTypeLike) -> PyTree:
        is_int64 = any(t.dtype == torch.int64 for t in tensors_of(of))
        return jax.tree.map(lambda a: a.astype(dtype) if is_int64 and a.dtype.kind == "i" else a, x)

    sources = [source for source in node.all_input_nodes if tensors_of(source)]

    def step(*arrays: Array) -> Any:
        wide = {s: resized(x, s, np.int64) for s, x in zip(sources, arrays, strict=True)}
        result = run(lambda source: wide.get(source, values[source]))
        return result if node.meta.get("is_wide") else resized(result, node, np.int32)

    return in_64_bits(step, *(values[source] for source in sources))
