"""Calls a kernel with its derivatives.

Each kernel's derivative is a pair of kernels that are each other's transpose, and these have
derivatives in turn. `custom_vjp` runs the pair backward. The portable form runs it either way.
"""

import dataclasses
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad

from xla_ops import _primitive
from xla_ops._kernel import Kernel, Params, Spec
from xla_ops._primitive import FrozenParams, kernel_p
from xla_ops._rules import RULES, Arrays, LinearMap, Portable, Rules
from xla_ops._sharding import explicit_parts, in_parts, placed_alike


def call(kernel: Kernel, *operands: jax.Array, **params: Any) -> Arrays:
    """Runs a kernel, or its portable form. The parameters must be hashable."""
    rules, axis = RULES[kernel], _primitive.batch_rank(kernel, operands)
    if rules.shared and (parts := explicit_parts(operands, axis, rules.shared(params))) > 1:
        run = functools.partial(call, kernel, **params | {"in_parts": True})
        return in_parts(run, operands, axis, parts, rules.shared(params))
    if rules.linearize is None or params["implementation"] == "xla":
        return _primitive.bind(kernel, *operands, **params)
    # Placed out here, since a backward rule must give each gradient its operand's placement.
    return _reversible(kernel, tuple(params.items()), *placed_alike(operands, axis))


def define_linear_pair(
    forward: Kernel,
    backward: Kernel,
    portables: tuple[Portable, Portable],
    linear: slice = slice(1, None),
    per_box: bool = False,
) -> None:
    """Each kernel is the other's transpose in its `linear` operands. The rest get no gradient."""

    def linearize(kernel: Kernel, operands: Arrays, params: Params) -> tuple[Arrays, LinearMap]:
        return call(kernel, *operands, **params), _around(kernel, operands, linear)

    for kernel, other, portable in zip(
        (forward, backward), (backward, forward), portables, strict=True
    ):
        rule = functools.partial(linearize, kernel)
        RULES[kernel] = Rules(
            portable, rule, linear, (linear, other), per_box and kernel is forward
        )


def define_nonlinear_pair(
    forward: Kernel,
    backward: Kernel,
    portable: Portable,
    shared: Callable[[Params], Collection[int]] | None = None,
) -> None:
    """A kernel of float operands and one result, and `backward(*operands, grad) -> gradients`.

    Every other derivative comes from `portable`, which JAX must be able to differentiate.
    """
    RULES[forward] = dataclasses.replace(_smooth(forward, portable, backward), shared=shared)
    RULES[backward] = dataclasses.replace(_smooth(backward, _vjp(portable, -1)), shared=shared)


def _smooth(kernel: Kernel, portable: Portable, pullback: Kernel | None = None) -> Rules:
    def linearize(operands: Arrays, params: Params) -> tuple[Arrays, LinearMap]:
        pushforward = _derive(kernel, len(operands), pullback)
        return call(kernel, *operands, **params), LinearMap(pushforward, operands)

    return Rules(portable, linearize)


def _vjp(portable: Portable, count: int) -> Portable:
    def gradients(operands: Arrays, params: Params) -> Arrays:
        pullback = jax.vjp(lambda *xs: list(portable(xs, params)), *operands[:count])[1]
        return pullback(list(operands[count:]))

    return gradients


@functools.cache
def _derive(kernel: Kernel, count: int, pullback: Kernel | None) -> Kernel:
    """The derivative of a kernel of `count` operands, as a kernel that has only a portable form."""
    portable = RULES[kernel].portable

    def tangents(operands: Arrays, params: Params) -> Arrays:
        return jax.jvp(lambda *xs: portable(xs, params), operands[:count], operands[count:])[1]

    def derived(name: str, results: Callable[[Sequence[Spec], Params], Sequence[Spec]]) -> Kernel:
        return Kernel(f"{name}({kernel})", (), results, kernel.core_rank)

    if pullback is None:
        pullback = derived("vjp", lambda specs, _: specs[:count])
        RULES[pullback] = _smooth(pullback, _vjp(portable, count))
    pushforward = derived("jvp", lambda specs, params: kernel.results(specs[:count], params))
    transpose = slice(count, None), pullback
    RULES[pushforward] = dataclasses.replace(_smooth(pushforward, tangents), transpose=transpose)
    return pushforward


def _around(kernel: Kernel, operands: Sequence[Any], linear: slice) -> LinearMap:
    start, stop, _ = linear.indices(len(operands))
    return LinearMap(kernel, operands[:start], operands[stop:])


def _linearize(kernel: Kernel, params: FrozenParams, *operands: Any) -> tuple[Arrays, LinearMap]:
    linearize = RULES[kernel].linearize
    assert linearize is not None, f"the operands of {kernel} must pass through stop_gradient"
    return linearize(operands, dict(params))


def _transpose_of(kernel: Kernel) -> tuple[slice, Kernel]:
    if (transpose := RULES[kernel].transpose) is None:
        raise NotImplementedError(f"{kernel} is not linear, so it has no transpose")
    return transpose


def _pull_back(linear: LinearMap, cotangents: Arrays, params: FrozenParams) -> Arrays:
    floats = filter(_is_float, cotangents)
    transpose = _transpose_of(linear.kernel)[1]
    return call(transpose, *linear.before, *floats, *linear.after, **dict(params))


def _is_float(array: jax.Array) -> bool:
    return jnp.issubdtype(array.dtype, jnp.floating)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _reversible(kernel: Kernel, params: FrozenParams, *operands: jax.Array) -> Arrays:
    return _primitive.bind(kernel, *operands, **dict(params))


def _forward(kernel: Kernel, params: FrozenParams, *operands: jax.Array) -> Any:
    results, linear = _linearize(kernel, params, *operands)
    return results, (linear, [None] * len(operands))


def _backward(kernel: Kernel, params: FrozenParams, kept: Any, cotangents: Arrays) -> Any:
    linear, gradients = kept[0], list(kept[1])
    gradients[RULES[kernel].trained] = _pull_back(linear, cotangents, params)
    return tuple(gradients)


_reversible.defvjp(_forward, _backward)


# Only `implementation="xla"` reaches these two.
def _jvp(operands: Arrays, tangents: Sequence[Any], *, kernel: Kernel, params: FrozenParams) -> Any:
    results, linear = _linearize(kernel, params, *operands)
    given = map(ad.instantiate_zeros, tangents[RULES[kernel].trained])
    found = iter(call(linear.kernel, *linear.before, *given, *linear.after, **dict(params)))
    return results, [
        next(found) if _is_float(result) else ad.Zero(jax.typeof(result).to_tangent_aval())
        for result in results
    ]


def _transpose(cotangents: Any, *operands: Any, kernel: Kernel, params: FrozenParams) -> Any:
    linear = _transpose_of(kernel)[0]
    gradients: list[jax.Array | None] = [None] * len(operands)
    given = [ad.instantiate_zeros(cotangent) for cotangent in cotangents]
    found = _pull_back(_around(kernel, operands, linear), given, params)
    pairs = zip(operands[linear], found, strict=True)
    gradients[linear] = [c if ad.is_undefined_primal(operand) else None for operand, c in pairs]
    return gradients


ad.primitive_jvps[kernel_p] = _jvp
ad.primitive_transposes[kernel_p] = _transpose
