"""Operators that copy a tensor, and say in a graph what its gradient is."""

from collections.abc import Sequence
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import torch
from jax import Array
from torch import Tensor

from torch_bridge._typing import OpOverload
from torch_bridge.lowering._table import register

_library = torch.library.Library("xla_ops_lowering", "DEF")


def _marker(schema: str) -> OpOverload:
    def copy(x: Any, *_: Any) -> Any:
        return x.clone() if isinstance(x, Tensor) else [part.clone() for part in x]

    name = _library.define(schema)
    _library.impl(name, copy, "CompositeExplicitAutograd")
    _library.impl(name, torch.library.fallthrough_kernel, "Autograd")
    return getattr(torch.ops.xla_ops_lowering, name).default


without_gradient = _marker("without_gradient(Tensor x) -> Tensor")
# What a write that autograd does not see leaves: new values, with the old history.
with_gradient_of = _marker("with_gradient_of(Tensor x, Tensor old) -> Tensor")
refusing_gradient = _marker("refusing_gradient(Tensor x, Tensor[] sources, str reason) -> Tensor")
# The next three are for derivatives.py. The first stands for a cotangent in a traced backward.
cotangent_of = _marker("cotangent_of(Tensor result, int number) -> Tensor")
with_backward = _marker(
    "with_backward(Tensor[] results, Tensor[] sources, Tensor[] cotangents, Tensor?[] gradients,"
    " int number, str refusal) -> Tensor[]"
)
gradients_of = _marker(
    "gradients_of(Tensor[] sources, Tensor[] results, Tensor[] cotangents) -> Tensor[]"
)

register(without_gradient)(jax.lax.stop_gradient)


@register(with_gradient_of)
def _with_gradient_of(x: Array, old: Array) -> Array:
    return _new_values(jax.lax.stop_gradient(x), old)


@jax.custom_jvp
def _new_values(x: Array, old: Array) -> Array:
    return x


_new_values.defjvp(lambda arrays, tangents: (_new_values(*arrays), tangents[1]))


@register(refusing_gradient)
def refuse_gradient(x: Array, sources: Sequence[Array], reason: str) -> Array:
    """Differentiating raises, if any of `sources` is being differentiated."""

    def refuse(*_: object) -> NoReturn:
        raise NotImplementedError(reason)

    identity = jax.custom_jvp(lambda x, *_: x)
    identity.defjvp(refuse)
    return identity(x, *map(jnp.asarray, sources))
