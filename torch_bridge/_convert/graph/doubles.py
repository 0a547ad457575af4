"""float64 without `jax_enable_x64`, between a step that makes it and one that casts it down.

Such steps wait until a narrower result needs them, and then run together with 64-bit types on.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import torch
from jax import Array
from torch import fx

from torch_bridge import _torch_private as private
from torch_bridge._convert.graph.integers import in_64_bits
from torch_bridge._convert.graph.nodes import (
    Values,
    checkpoints_of,
    has_float64,
    is_random,
    tensors_of,
)
from torch_bridge._convert.jaxprs import partial_of
from torch_bridge._typing import Function, PyTree
from torch_bridge.lowering._failures import Subtraces
from torch_bridge.lowering._precision import Precision, as_pytorch_computes
from torch_bridge.lowering._table import is_inexact, jax_dtype


def is_lazy_float64(node: fx.Node) -> bool:
    return has_float64(node) and jax_dtype(torch.float64) != np.float64


def _is_plain(node: fx.Node) -> bool:
    if not isinstance(node.target, private.OpOverload):
        return node.target is operator.getitem or "array" in node.meta
    has_wide_integers = any(n.meta.get("is_wide") for n in (node, *node.all_input_nodes))
    is_list = node.target.namespace == "xla_ops_lowering" and "part" in node.meta
    return bool(tensors_of(node)) and not (is_random(node) or has_wide_integers or is_list)


def needs_x64(node: fx.Node) -> bool:
    """Whether it is float64 that cannot wait: a result, say."""
    if not has_float64(node):
        return False
    places = {checkpoints_of(n) for n in (node, *node.users)}
    is_contained = "array" in node.meta or len(places) == 1
    return not (is_contained and all(map(_is_plain, (node, *node.users))))


def _with_gradient(function: Function, arrays: Sequence[Array]) -> PyTree:
    """Calls it on the list, with 64-bit types on. Its arrays and results are narrower."""

    @jax.custom_vjp
    def run(arrays: Sequence[Any]) -> Any:
        return in_64_bits(function, arrays)

    def backward(arrays: Sequence[Array], pulled: PyTree) -> tuple[list[Array | None]]:
        is_varied, count = [*map(is_inexact, arrays)], len(arrays)

        def gradients(given: Sequence[Array]) -> list[Array]:
            of_varied, varied = partial_of(lambda *xs: function(xs), given[:count], is_varied)

            def floats(*varied: Array) -> list[Array]:
                return [*filter(is_inexact, jax.tree.leaves(of_varied(*varied)))]

            return jax.vjp(floats, *varied)[1]([*given[count:]])

        cotangents = [x for x in jax.tree.leaves(pulled) if x.dtype != jax.dtypes.float0]
        found = iter(_with_gradient(gradients, [*arrays, *cotangents]))
        return ([next(found) if is_so else None for is_so in is_varied],)

    run.defvjp(lambda arrays: (run(arrays), arrays), backward)
    return run([*arrays])


def run_with_doubles(node: fx.Node, values: Values, run: Callable[..., None]) -> PyTree:
    """The value of a node that reads float64, and gives none."""
    part, sources = [node], {}
    for step in part:
        for source in step.all_input_nodes:
            if not has_float64(source):
                sources[source] = values[source]
            elif source not in part:
                part.append(source)
    traced = [source for source, x in sources.items() if isinstance(x, jax.Array)]
    sizes = {source: x for source, x in sources.items() if source not in traced}
    parts, precision = Subtraces(), Precision.now()

    def widely(arrays: Sequence[Array]) -> PyTree:
        known = sizes | dict(zip(traced, arrays, strict=True))
        with as_pytorch_computes(precision):
            _, failed = parts.run(run, sorted(part), known)
        return jax.tree.map(
            lambda x: x.astype(np.int32) if x.dtype == np.int64 else x, known[node]
        ), failed

    return parts.join(*_with_gradient(widely, [sources[source] for source in traced]))
