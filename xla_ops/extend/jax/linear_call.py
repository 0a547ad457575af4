"""A linear function with a transpose of its own. JAX's `linear_call` has no rule for `vmap`."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import jax
from jax import Array
from jax.core import ShapedArray
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from xla_ops.extend.arrays import Arrays

Residuals = TypeVar("Residuals")

linear_call_p = Primitive("xla_ops_linear_call")
linear_call_p.multiple_results = True


@dataclass(frozen=True)
class _Pair:
    # Both take the residuals and then their own arguments.
    forward: Callable[..., Arrays]
    transpose: Callable[..., Arrays]
    residual_count: int
    result_types: tuple[ShapedArray, ...]


def linear_call(
    forward: Callable[[Residuals, Arrays], Arrays],
    transpose: Callable[[Residuals, Arrays], Arrays],
    residuals: Residuals,
    arguments: Arrays,
    result_types: Sequence[ShapedArray],
) -> Arrays:
    """`forward(residuals, arguments)`. Reverse mode never traces it."""
    leaves, tree = jax.tree.flatten(residuals)
    count = len(leaves)

    def flat(function: Callable[[Residuals, Arrays], Arrays], *arrays: Array) -> Arrays:
        return [*function(jax.tree.unflatten(tree, arrays[:count]), [*arrays[count:]])]

    first, second = (functools.partial(flat, function) for function in (forward, transpose))
    pair = _Pair(first, second, count, tuple(result_types))
    return linear_call_p.bind(*leaves, *arguments, pair=pair)


def _run(*arrays: Array, pair: _Pair) -> Arrays:
    return pair.forward(*arrays)


def _transpose(cotangents: Arrays, *arrays: Array, pair: _Pair) -> list[Array | None]:
    count = pair.residual_count
    found = pair.transpose(*arrays[:count], *map(ad.instantiate_zeros, cotangents))
    each = zip(arrays, [*[None] * count, *found], strict=True)
    return [cotangent if ad.is_undefined_primal(x) else None for x, cotangent in each]


def _jvp(arrays: Arrays, tangents: Arrays, *, pair: _Pair) -> tuple[Arrays, Arrays]:
    varied = {i: dot for i, dot in enumerate(tangents) if not isinstance(dot, ad.Zero)}

    def forward(changed: dict[int, Array]) -> Arrays:
        return pair.forward(*(changed.get(i, x) for i, x in enumerate(arrays)))

    dots = jax.jvp(forward, [{i: arrays[i] for i in varied}], [varied])[1]
    return linear_call_p.bind(*arrays, pair=pair), dots


def _batch(arrays: Arrays, axes: Sequence[int | None], *, pair: _Pair) -> tuple[Arrays, list[int]]:
    count, outputs = pair.residual_count, [0] * len(pair.result_types)
    mapped, at = next(
        (jax.typeof(x), a) for x, a in zip(arrays, axes, strict=True) if a is not None
    )

    def transpose(*given: Array) -> Arrays:
        found = jax.vmap(pair.transpose, (*axes[:count], *outputs))(*given)
        each = zip(found, axes[count:], strict=True)
        return [x.sum(0) if axis is None else jax.numpy.moveaxis(x, 0, axis) for x, axis in each]

    def stacked(aval: ShapedArray) -> ShapedArray:
        sharding = aval.sharding if mapped.sharding.mesh.empty else mapped.sharding
        spec = jax.P(mapped.sharding.spec[at], *aval.sharding.spec)
        return aval.update(
            shape=(mapped.shape[at], *aval.shape), sharding=sharding.update(spec=spec)
        )

    types = tuple(map(stacked, pair.result_types))
    batched = _Pair(jax.vmap(pair.forward, tuple(axes)), transpose, count, types)
    return linear_call_p.bind(*arrays, pair=batched), outputs


linear_call_p.def_impl(_run)
linear_call_p.def_abstract_eval(lambda *_, pair: pair.result_types)
mlir.register_lowering(linear_call_p, mlir.lower_fun(_run))
ad.primitive_jvps[linear_call_p], ad.primitive_transposes[linear_call_p] = _jvp, _transpose
batching.primitive_batchers[linear_call_p] = _batch
