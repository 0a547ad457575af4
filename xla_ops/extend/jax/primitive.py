"""One JAX primitive for every operator."""

import functools
import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax.core import ShapedArray
from jax.extend.core import JaxprEqn, Primitive
from jax.interpreters import batching, partial_eval

from xla_ops.extend.arrays import Arrays
from xla_ops.extend.jax.params import KernelParams
from xla_ops.extend.jax.sharding import (
    explicit_parts,
    in_parts,
    is_explicitly_sharded,
    on_each_device,
    placed_alike,
    placed_like,
    repeated_like,
)

kernel_p = Primitive("xla_ops_kernel")
kernel_p.multiple_results = True


def bind(params: KernelParams, *operands: jax.Array) -> Sequence[jax.Array]:
    operator, rank = params.operator, params.batch_rank(operands)
    if operator.shared and (parts := explicit_parts(operands, rank, operator.shared)) > 1:
        run = functools.partial(bind, params.changed(is_in_parts=True))
        return in_parts(run, operands, rank, parts, operator)
    placed = placed_alike(operands, rank, operator.unbatched)
    if rank and operator.unbatched and not params.is_in_parts:
        return _over_devices(*placed, params=params)
    return kernel_p.bind(*placed, params=params)


@functools.partial(jax.jit, static_argnames="params", inline=True)
def _over_devices(*operands: jax.Array, params: KernelParams) -> Sequence[jax.Array]:
    run = functools.partial(bind, params.changed(is_in_parts=True))
    return on_each_device(run, operands, params.operator)


@kernel_p.def_abstract_eval
def _abstract_eval(*operands: ShapedArray, params: KernelParams) -> list[ShapedArray]:
    rank = params.batch_rank(operands)
    return [placed_like(operands, rank, result) for result in params.result_types(operands)]


def _batch(
    operands: Sequence[jax.Array], axes: Sequence[int | None], *, params: KernelParams
) -> tuple[Arrays, list[int]]:
    pairs = list(zip(operands, axes, strict=True))
    only_first = all(axis is None for axis in axes[1:]) and not is_explicitly_sharded(operands[0])
    if only_first and axes[0] is not None and params.operator.is_per_row:
        # More rows beside the same other operands, which saves a copy of those for each element.
        at = params.batch_rank(operands) - 1
        rows = jnp.moveaxis(operands[0], axes[0], at)
        results = bind(params, jax.lax.collapse(rows, at, at + 2), *operands[1:])
        split = [r.reshape(rows.shape[: at + 2] + r.shape[at + 1 :]) for r in results]
        return split, [at] * len(results)
    unbatched = params.operator.unbatched
    mapped = {i: jnp.moveaxis(x, axis, 0) for i, (x, axis) in enumerate(pairs) if axis is not None}

    def run(changed: dict[int, jax.Array]) -> Sequence[jax.Array]:
        given = (changed.get(i, x) for i, x in enumerate(operands))
        return bind(params.changed(is_in_parts=False) if unbatched else params, *given)

    if mapped.keys() & unbatched:
        results = jax.lax.map(run, mapped)
    else:
        rest = ((i, x) for i, x in enumerate(operands) if i not in (*mapped, *unbatched))
        results = run(mapped | {i: repeated_like(x, next(iter(mapped.values()))) for i, x in rest})
    return results, [0] * len(results)


batching.primitive_batchers[kernel_p] = _batch


def _drop_unused(used: Sequence[bool], *rest: JaxprEqn) -> tuple[list[bool], JaxprEqn | None]:
    """Under `jit`, a backward kernel gives only the gradients that are read."""
    equation = rest[-1]  # Later versions of JAX pass more before it.
    params = equation.params["params"]
    if any(used) and params.operator.output_mask:
        equation = equation.replace(
            outvars=[*itertools.compress(equation.outvars, used)],
            params={"params": params.changed(operator=params.operator.giving(used))},
        )
    return [any(used)] * len(equation.invars), equation if any(used) else None


partial_eval.dce_rules[kernel_p] = _drop_unused
