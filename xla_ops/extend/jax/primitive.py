"""One JAX primitive for every operator."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import batching, partial_eval

from xla_ops.extend.jax.params import KernelParams
from xla_ops.extend.jax.sharding import is_explicitly_sharded, placed_alike, placed_like

kernel_p = Primitive("xla_ops_kernel")
kernel_p.multiple_results = True


def bind(call: KernelParams, *operands: jax.Array) -> list[jax.Array]:
    return kernel_p.bind(*placed_alike(operands, call.batch_rank(operands)), call=call)


@kernel_p.def_abstract_eval
def _abstract_eval(*operands: Any, call: KernelParams) -> Sequence[Any]:
    rank = call.batch_rank(operands)
    return [placed_like(operands, rank, result) for result in call.result_types(operands)]


@functools.partial(jax.jit, static_argnames="call")
def _compiled(*operands: jax.Array, call: KernelParams) -> list[jax.Array]:
    return kernel_p.bind(*operands, call=call)


@kernel_p.def_impl
def _run_eagerly(*operands: jax.Array, call: KernelParams) -> list[jax.Array]:
    with jax.disable_jit(False):
        return _compiled(*operands, call=call)


def _batch(operands: Sequence[jax.Array], axes: Sequence[int | None], *, call: KernelParams) -> Any:
    pairs = list(zip(operands, axes, strict=True))
    size = next(operand.shape[axis] for operand, axis in pairs if axis is not None)
    only_first = all(axis is None for axis in axes[1:]) and not is_explicitly_sharded(operands[0])
    if only_first and axes[0] is not None and call.operator.is_per_row:
        # More rows beside the same other operands, which saves a copy of those for each element.
        at = call.batch_rank(operands) - 1
        rows = jnp.moveaxis(operands[0], axes[0], at)
        results = bind(call, jax.lax.collapse(rows, at, at + 2), *operands[1:])
        split = [r.reshape(rows.shape[: at + 2] + r.shape[at + 1 :]) for r in results]
        return split, [at] * len(results)
    stacked = [
        jnp.broadcast_to(operand, (size, *operand.shape))
        if axis is None
        else jnp.moveaxis(operand, axis, 0)
        for operand, axis in pairs
    ]
    results = bind(call, *stacked)
    return results, [0] * len(results)


batching.primitive_batchers[kernel_p] = _batch


def _drop_unused(used: Sequence[bool], *rest: Any) -> Any:
    """Under `jit`, a backward kernel gives only the gradients that are read."""
    equation = rest[-1]  # Later versions of JAX pass more before it.
    call = equation.params["call"]
    if any(used) and call.operator.output_mask:
        equation = equation.replace(
            outvars=[*itertools.compress(equation.outvars, used)],
            params={"call": call.changed(operator=call.operator.giving(used))},
        )
    return [any(used)] * len(equation.invars), equation if any(used) else None


partial_eval.dce_rules[kernel_p] = _drop_unused
