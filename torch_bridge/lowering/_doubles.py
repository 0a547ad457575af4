"""float64 without `jax_enable_x64`, between a step that makes it and one that casts it down.

Such steps wait until a narrower result needs them, and then run together with 64-bit types on.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import torch
from torch import fx

from torch_bridge import _torch_private as private
from torch_bridge.lowering._constants import has_float64
from torch_bridge.lowering._failures import Parts
from torch_bridge.lowering._integers import in_64_bits
from torch_bridge.lowering._precision import Precision, as_pytorch_computes
from torch_bridge.lowering._refusals import CHECKPOINTS
from torch_bridge.lowering._table import is_inexact, jax_dtype, tensors_of


def waits(node: fx.Node) -> bool:
    return has_float64(node) and jax_dtype(torch.float64) != np.float64


def _is_plain(node: Any) -> bool:
    if not isinstance(node.target, private.OpOverload):
        return node.target is operator.getitem or "array" in node.meta
    is_random = torch.Tag.nondeterministic_seeded in node.target.tags
    has_wide_integers = any(n.meta.get("is_wide") for n in (node, *node.all_input_nodes))
    is_list = node.target.namespace == "xla_ops_lowering" and "part" in node.meta
    return bool(tensors_of(node)) and not (is_random or has_wide_integers or is_list)


def needs_x64(node: fx.Node) -> bool:
    """Whether it is float64 that cannot wait: a result, say."""
    if not has_float64(node):
        return False
    places = {str(n.meta.get("custom", {}).get(CHECKPOINTS) or ()) for n in (node, *node.users)}
    is_contained = "array" in node.meta or len(places) == 1
    return not (is_contained and all(map(_is_plain, (node, *node.users))))


def _with_gradient(function: Callable[..., Any], arrays: Sequence[Any]) -> Any:
    """Calls it on the list, with 64-bit types on. Its arrays and results are narrower."""

    @jax.custom_vjp
    def run(arrays: Sequence[Any]) -> Any:
        return in_64_bits(function, arrays)

    def backward(arrays: Sequence[Any], pulled: Any) -> Any:
        varied = [i for i, x in enumerate(arrays) if is_inexact(x)]

        def gradients(given: Sequence[Any]) -> Any:
            def of_varied(*floats: Any) -> Any:
                mixed = dict(enumerate(given[: len(arrays)])) | dict(
                    zip(varied, floats, strict=True)
                )
                return [*filter(is_inexact, jax.tree.leaves(function([*mixed.values()])))]

            return jax.vjp(of_varied, *[given[i] for i in varied])[1]([*given[len(arrays) :]])

        cotangents = [x for x in jax.tree.leaves(pulled) if x.dtype != jax.dtypes.float0]
        found = dict(zip(varied, _with_gradient(gradients, [*arrays, *cotangents]), strict=True))
        return ([*map(found.get, range(len(arrays)))],)

    run.defvjp(lambda arrays: (run(arrays), arrays), backward)
    return run([*arrays])


def run_with_doubles(node: fx.Node, values: dict[fx.Node, Any], run: Callable[..., None]) -> Any:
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
    parts, precision = Parts(), Precision.now()

    def widely(arrays: Sequence[Any]) -> Any:
        known = sizes | dict(zip(traced, arrays, strict=True))
        with as_pytorch_computes(precision):
            _, failed = parts.run(run, sorted(part), known)
        return jax.tree.map(
            lambda x: x.astype(np.int32) if x.dtype == np.int64 else x, known[node]
        ), failed

    return parts.join(*_with_gradient(widely, [sources[source] for source in traced]))
