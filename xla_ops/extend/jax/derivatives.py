"""The primitive's derivatives.

A `custom_vjp` states the reverse rule, and JAX cannot run that forward. So the primitive's own rule
gives the tangents, as a linear function whose transpose is that reverse rule. A `custom_jvp` around
the `custom_vjp` would not do, since `scan` removes the outer one.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import cast

import jax
import jax.numpy as jnp
from jax import Array
from jax.interpreters import ad

from xla_ops.extend.arrays import Arrays, Namespace, Spec
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.linear_call import linear_call
from xla_ops.extend.jax.params import KernelParams
from xla_ops.extend.jax.primitive import bind, kernel_p
from xla_ops.extend.jax.sharding import is_explicitly_sharded, sharded_like
from xla_ops.extend.operator import (
    Linear,
    Nonlinear,
    Operator,
    Rule,
    Rules,
    Selection,
    Settings,
)


def _is_float(array: Array) -> bool:
    return jnp.issubdtype(array.dtype, jnp.inexact)


def _default_platform() -> str:
    device = jax.default_device.value or jax.default_backend()
    return getattr(device, "platform", str(device)).replace("gpu", "cuda")


def _trained(params: KernelParams, operands: Arrays) -> list[int]:
    return [i for i in params.operator.trained(len(operands)) if _is_float(operands[i])]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _OperatorMap:
    """A derivative as two operators, of the operands that go between `before` and `after`."""

    forward: Operator = field(metadata={"static": True})
    transpose: Operator = field(metadata={"static": True})
    before: Arrays
    after: Arrays = ()

    def push_forward(self, params: KernelParams, tangents: Arrays) -> Arrays:
        operands = *self.before, *tangents, *self.after
        return bind(params.changed(operator=self.forward), *operands)

    def pull_back(self, params: KernelParams, cotangents: Arrays) -> Arrays:
        return replace(self, forward=self.transpose).push_forward(params, cotangents)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _RuleMap:
    """A derivative as the record's `Rules` state it."""

    rules: Rules = field(metadata={"static": True})
    operands: Arrays
    results: Arrays

    def _run(self, rule: Rule, params: KernelParams, arrays: Arrays) -> Arrays:
        launch = InJax(params.operator.name, params.implementation)
        return [*rule(launch, params.settings, self.operands, self.results, arrays)]

    def push_forward(self, params: KernelParams, tangents: Arrays) -> Arrays:
        return self._run(self.rules.jvp, params, tangents)

    def pull_back(self, params: KernelParams, cotangents: Arrays) -> Arrays:
        rule, reference = self.rules.backward, self.rules.reference_backward
        assert rule is not None

        def by(rule: Rule) -> Callable[[_RuleMap, Arrays], Arrays]:
            def run(linear: _RuleMap, cotangents: Arrays) -> Arrays:
                return linear._run(rule, params, cotangents)

            if not any(map(is_explicitly_sharded, self.operands)):
                return run
            # A rule is written with no mesh in mind.
            places = [jax.typeof(x).sharding for x in filter(_is_float, self.operands)]
            return jax.sharding.auto_axes(run, out_sharding=places)

        if reference is None:
            found = by(rule)(self, cotangents)
        elif _default_platform() not in params.operator.handlers:
            found = by(reference)(self, cotangents)
        else:  # The rule may call kernels that have no derivative.
            gradients, slow = jax.custom_jvp(by(rule)), by(reference)
            gradients.defjvp(lambda xs, dots: (gradients(*xs), jax.jvp(slow, xs, dots)[1]))
            found = gradients(self, cotangents)
        return [*map(sharded_like, found, filter(_is_float, self.operands))]


def _around(operator: Operator, operands: Arrays) -> _OperatorMap:
    transpose, kind = operator.transpose, operator.derivative
    start, stop, _ = cast(Linear, kind).operands.indices(len(operands))
    return _OperatorMap(operator, transpose, operands[:start], operands[stop:])


@functools.cache
def _pushforward(operator: Operator) -> Operator:
    """Of a nonlinear one: (*operands, *tangents) -> the results' tangents. It has no kernel."""
    count, trained = len(operator.operands), operator.trained(len(operator.operands))
    dots = [
        replace(o, name=f"{o.name} along {operator}") for o in operator.operands if o.is_trained
    ]

    def shapes(settings: Settings, *specs: Spec) -> list[Spec]:
        found = operator.shapes(settings, *operator.with_nones(specs[:count]))
        return [s for s, result in zip(found, operator.results, strict=True) if result.is_trained]

    def tangents(xp: Namespace, settings: Settings, *arrays: Array) -> Arrays:
        function = operator.of_trained(xp, settings, arrays[:count])
        return xp.push_forward(function, [arrays[i] for i in trained], arrays[count:])

    return Operator(
        f"jvp({operator})",
        (*operator.operands, *dots),
        tuple(result for result in operator.results if result.is_trained),
        shapes,
        tangents,
        derivative=Nonlinear(),
        has_kernel=False,
    )


_Derivative = _OperatorMap | _RuleMap


def _derivative_at(operator: Operator, operands: Arrays, results: Arrays) -> _Derivative:
    """The map from the trained operands' tangents to the float results'."""
    kind = operator.derivative
    if isinstance(kind, Rules):
        return _RuleMap(kind, operands, results if kind.keeps_results else ())
    if isinstance(kind, Selection):
        return _around(kind.reader, [*operands, results[1]])
    if isinstance(kind, Nonlinear):
        return _OperatorMap(_pushforward(operator), operator.backward, operands)
    return _around(operator, operands)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _reversible(params: KernelParams, *operands: Array) -> Arrays:
    return bind(params, *operands)


# The second has a key for each operand, which is None unless that one is trained.
_Residuals = tuple[_Derivative, dict[int, tuple[()] | None]]


def _forward(params: KernelParams, *operands: Array) -> tuple[Arrays, _Residuals]:
    results, trained = bind(params, *operands), _trained(params, operands)
    places = {i: () if i in trained else None for i in range(len(operands))}
    return results, (_derivative_at(params.operator, operands, results), places)


def _backward(params: KernelParams, kept: _Residuals, grads: Arrays) -> tuple[Array | None, ...]:
    found = iter(kept[0].pull_back(params, [*filter(_is_float, grads)]))
    return tuple(None if place is None else next(found) for place in kept[1].values())


_reversible.defvjp(_forward, _backward)


def _jvp(operands: Arrays, tangents: Arrays, *, params: KernelParams) -> tuple[Arrays, Arrays]:
    operator, kind = params.operator, params.operator.derivative
    if isinstance(kind, Selection) and operator is not kind.finder:
        results, dots = _jvp(operands, tangents, params=params.changed(operator=kind.finder))
        return results[:1], dots[:1]
    trained = _trained(params, operands)
    varied = {i: tangents[i] for i in trained if not isinstance(tangents[i], ad.Zero)}
    places, types = [*varied], [jax.typeof(operands[i]).to_tangent_aval() for i in trained]

    def of_varied(*changed: Array) -> tuple[Arrays, Arrays]:
        given = dict(enumerate(operands)) | dict(zip(places, changed, strict=True))
        results = _reversible(params, *given.values())
        return [*filter(_is_float, results)], results

    def forward(kept: tuple[_Derivative, object], dots: Arrays) -> Arrays:
        given, each = dict(zip(places, dots, strict=True)), zip(trained, types, strict=True)
        full = [ad.instantiate_zeros(given.get(i, ad.Zero(aval))) for i, aval in each]
        return kept[0].push_forward(params, full)

    def transpose(kept: tuple[object, Callable[[Arrays], Arrays]], grads: Arrays) -> Arrays:
        return kept[1](grads)

    if isinstance(kind, Rules) and kind.backward is None:  # JAX transposes the forward rule.
        results = bind(params, *operands)
        found = forward((_derivative_at(operator, operands, results), None), [*varied.values()])
    else:
        floats, pull_back, results = jax.vjp(
            of_varied, *(operands[i] for i in places), has_aux=True
        )
        kept = _derivative_at(operator, operands, results), pull_back
        result_types = [jax.typeof(x).to_tangent_aval() for x in floats]
        found = linear_call(forward, transpose, kept, [*varied.values()], result_types)
    rest = iter(found)
    return results, [
        sharded_like(next(rest), x) if _is_float(x) else ad.Zero(jax.typeof(x).to_tangent_aval())
        for x in results
    ]


def _transpose(cotangents: Arrays, *operands: Array, params: KernelParams) -> list[Array | None]:
    linear, given = _around(params.operator, operands), [*map(ad.instantiate_zeros, cotangents)]
    found = [*linear.before, *linear.pull_back(params, given), *linear.after]
    return [c if ad.is_undefined_primal(x) else None for x, c in zip(operands, found, strict=True)]


ad.primitive_jvps[kernel_p], ad.primitive_transposes[kernel_p] = _jvp, _transpose
