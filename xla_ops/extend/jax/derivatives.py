"""Calls an operator with its derivatives.

Each derivative is a pair of operators that are each other's transpose, and these have derivatives
in turn. `custom_vjp` runs the pair backward. With forward mode, the primitive runs it either way.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad

from xla_ops.extend.arrays import Namespace, Spec
from xla_ops.extend.jax import lowering  # noqa: F401  (registers the rules and the handlers)
from xla_ops.extend.jax.params import KernelParams
from xla_ops.extend.jax.primitive import bind, kernel_p
from xla_ops.extend.jax.sharding import explicit_parts, in_parts, placed_alike
from xla_ops.extend.operator import Linear, Nonlinear, Operator, Selection, Settings

Arrays = Sequence[jax.Array]


def differentiable(call: KernelParams, *operands: jax.Array) -> Arrays:
    operator, axis = call.operator, call.batch_rank(operands)
    if operator.shared and (parts := explicit_parts(operands, axis, operator.shared)) > 1:
        run = functools.partial(differentiable, call.changed(is_in_parts=True))
        return in_parts(run, operands, axis, parts, operator)
    if operator.derivative is None or call.has_forward_mode:
        return bind(call, *operands)
    # Placed out here, since a backward rule must give each gradient its operand's placement.
    return _reversible(call, *placed_alike(operands, axis))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _LinearMap:
    """An operator as a function of the operands that go between `before` and `after`."""

    operator: Operator = field(metadata={"static": True})
    before: Arrays
    after: Arrays = ()

    def apply(self, call: KernelParams, arrays: Any) -> Arrays:
        operands = *self.before, *arrays, *self.after
        return differentiable(call.changed(operator=self.operator), *operands)

    def pull_back(self, call: KernelParams, cotangents: Arrays) -> Arrays:
        transposed = replace(self, operator=_linearity(self.operator).transpose)
        return transposed.apply(call, filter(_is_float, cotangents))


def _linearity(operator: Operator) -> Linear:
    kind = operator.derivative
    if not isinstance(linear := kind.linear if isinstance(kind, Nonlinear) else kind, Linear):
        raise NotImplementedError(f"{operator} is not linear, so it has no transpose")
    return linear


def _around(operator: Operator, operands: Sequence[Any]) -> _LinearMap:
    start, stop, _ = _linearity(operator).operands.indices(len(operands))
    return _LinearMap(operator, operands[:start], operands[stop:])


@functools.cache
def _pushforward(operator: Operator) -> Operator:
    """Of a nonlinear one: (*operands, *tangents) -> the results' tangents. It has no kernel."""
    count = len(operator.operands)
    dots = [
        replace(o, name=f"{o.name} along {operator}") for o in operator.operands if o.is_trained
    ]

    def shapes(settings: Settings, *specs: Spec) -> list[Spec]:
        found = operator.shapes(settings, *operator.with_nones(specs[:count]))
        return [s for s, result in zip(found, operator.results, strict=True) if result.is_trained]

    def tangents(xp: Namespace, settings: Settings, *arrays: jax.Array) -> Arrays:
        trained = tuple(arrays[i] for i in operator.trained(count))
        return jax.jvp(operator.of_trained(xp, settings, arrays[:count]), trained, arrays[count:])[
            1
        ]

    return Operator(
        f"jvp({operator})",
        (*operator.operands, *dots),
        tuple(result for result in operator.results if result.is_trained),
        shapes,
        tangents,
        derivative=Nonlinear(linear=Linear(slice(count, None), operator.backward)),
        has_kernel=False,
    )


def _linearize(call: KernelParams, operands: Arrays) -> tuple[Arrays, _LinearMap]:
    """The results, and the map from the trained operands' tangents to the float results'."""
    operator, kind = call.operator, call.operator.derivative
    if isinstance(kind, Selection):
        values, places = differentiable(call.changed(operator=kind.finder), *operands)
        return [values, places][: len(operator.results)], _around(kind.reader, [*operands, places])
    results = differentiable(call, *operands)
    if isinstance(kind, Nonlinear):
        return results, _LinearMap(_pushforward(operator), operands)
    return results, _around(operator, operands)


def _is_float(array: jax.Array) -> bool:
    return jnp.issubdtype(array.dtype, jnp.floating)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _reversible(call: KernelParams, *operands: jax.Array) -> Arrays:
    return bind(call, *operands)


def _forward(call: KernelParams, *operands: jax.Array) -> Any:
    results, linear = _linearize(call, operands)
    return results, (linear, [None] * len(operands))


def _backward(call: KernelParams, kept: Any, cotangents: Arrays) -> Any:
    linear, nothing = kept
    trained = call.operator.trained(len(nothing))
    found = dict(zip(trained, linear.pull_back(call, cotangents), strict=True))
    return tuple(map(found.get, range(len(nothing))))


_reversible.defvjp(_forward, _backward)


def _jvp(operands: Arrays, tangents: Sequence[Any], *, call: KernelParams) -> Any:
    results, linear = _linearize(call, operands)
    given = [ad.instantiate_zeros(tangents[i]) for i in call.operator.trained(len(operands))]
    found = iter(linear.apply(call, given))
    return results, [
        next(found) if _is_float(result) else ad.Zero(jax.typeof(result).to_tangent_aval())
        for result in results
    ]


def _transpose(cotangents: Any, *operands: Any, call: KernelParams) -> Any:
    linear = _linearity(call.operator).operands
    gradients: list[jax.Array | None] = [None] * len(operands)
    given = [ad.instantiate_zeros(cotangent) for cotangent in cotangents]
    pairs = zip(
        operands[linear], _around(call.operator, operands).pull_back(call, given), strict=True
    )
    gradients[linear] = [c if ad.is_undefined_primal(operand) else None for operand, c in pairs]
    return gradients


ad.primitive_jvps[kernel_p] = _jvp
ad.primitive_transposes[kernel_p] = _transpose
