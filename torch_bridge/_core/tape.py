"""Reverse-mode derivatives of reference forms, as more ATen operators.

PyTorch's own autograd is off inside a decomposition, and cannot be entered from a derivative under
`torch.func`. What this gives is plain arithmetic, which traces at any shape and has derivatives.
"""

# Dynamo cannot evaluate the annotations of a nested function.
from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false

Map = Callable[[Any], Any]
_numbers = itertools.count()


class Traced:
    """A tensor, with the map from its cotangent to that of each value it was made from."""

    def __init__(self, value: Tensor, *sources: tuple[Any, Map]) -> None:
        self.value, self.number = value, next(_numbers)
        self.shape, self.dtype, self.ndim = value.shape, value.dtype, value.ndim
        self.sources = [(x, pull) for x, pull in sources if isinstance(x, Traced)]

    def __add__(self, other: Any) -> Traced:
        return broadcast(self.value + value_of(other), (self, _same), (other, _same))

    def __mul__(self, other: Any) -> Traced:
        pulls = (self, lambda g: g * other), (other, lambda g: g * self)
        return broadcast(self.value * value_of(other), *pulls)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Traced:
        return _divided(self, other)

    def __rtruediv__(self, other: Any) -> Traced:
        return _divided(other, self)

    def __neg__(self) -> Traced:
        return linear(self, torch.neg, torch.neg)

    def __sub__(self, other: Any) -> Traced:
        return self + -other

    def __rsub__(self, other: Any) -> Traced:
        return -self + other

    def reshape(self, *shape: Any) -> Traced:
        return linear(self, lambda x: x.reshape(*shape), lambda g: g.reshape(self.shape))

    def sum(self, axis: int) -> Traced:
        return linear(self, lambda x: x.sum(axis), lambda g: g.unsqueeze(axis).expand(self.shape))


def _divided(a: Any, b: Any) -> Traced:
    pulls = (a, lambda g: g / b), (b, lambda g: -(g / b) * (a / b))
    return broadcast(value_of(a) / value_of(b), *pulls)


def _same(x: Any) -> Any:
    return x


def value_of(x: Any) -> Any:
    return x.value if isinstance(x, Traced) else x


def linear(x: Any, apply: Map, transpose: Map) -> Any:
    """`apply(x)`, whose derivatives of every order follow from the pair."""
    if not isinstance(x, Traced):
        return apply(x)
    return Traced(apply(x.value), (x, lambda g: linear(g, transpose, apply)))


def _summed_to(shape: Sequence[int], x: Tensor) -> Tensor:
    """`sum_to_size`, which cannot trace a length that depends on data, as that of NMS does."""
    extra = x.ndim - len(shape)
    ones = [extra + axis for axis, n in enumerate(shape) if guard_or_false(n == 1)]
    axes = [*range(extra), *ones]
    return x.sum(axes, keepdim=True).reshape(shape) if axes else x


def broadcast(value: Tensor, *sources: tuple[Any, Map]) -> Any:
    """The result of an operation whose operands are broadcast."""

    def summed(x: Any, pull: Map) -> tuple[Any, Map]:
        def to_shape(g: Any) -> Any:
            return linear(g, lambda y: _summed_to(x.shape, y), lambda y: y.expand(g.shape))

        return x, lambda g: to_shape(pull(g))

    traced = Traced(value, *itertools.starmap(summed, sources))
    return traced if traced.sources else value


def pull_back(function: Any, inputs: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
    leaves = [Traced(value_of(x), (x, _same)) for x in inputs]
    pairs = [p for p in zip(function(*leaves), cotangents, strict=True) if isinstance(p[0], Traced)]

    # What the function made on the way from the leaves to its results, in order.
    made, waiting = {}, [result for result, _ in pairs]
    while waiting:
        if (x := waiting.pop()).number > leaves[-1].number and x.number not in made:
            made[x.number] = x
            waiting += (source for source, _ in x.sources)
    varied = dict.fromkeys(leaves)
    for _, x in sorted(made.items()):
        if any(source in varied for source, _ in x.sources):
            varied[x] = None

    is_nested = any(isinstance(x, Traced) for x in (*inputs, *cotangents))
    found: dict[Traced, Any] = {}

    def add(x: Traced, term: Any) -> None:
        term = term if is_nested else value_of(term)
        found[x] = found[x] + term if x in found else term

    for result, cotangent in pairs:
        add(result, cotangent)
    for x in reversed([*varied][len(leaves) :]):
        cotangent = found.pop(x)
        for source, pull in x.sources:
            if source in varied:
                add(source, pull(cotangent))
    return [found[x] if x in found else torch.zeros_like(x.value) for x in leaves]
