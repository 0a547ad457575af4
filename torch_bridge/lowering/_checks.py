"""The values that PyTorch's operators refuse, and that XLA would clamp, drop or compute with.

Each rule takes an operator's arguments, as tensors or as JAX arrays.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch import Tensor

from torch_bridge._core.autograd import is_float
from torch_bridge._typing import Kwargs, Scalar, Target
from torch_bridge.lowering._indexing import is_mask
from torch_bridge.lowering._table import is_inexact

aten = torch.ops.aten
Data = Tensor | jax.Array


@dataclass(frozen=True)
class Check:
    """Each of `values` must be from `low` to `high`, or with `is_excluded`, must not be."""

    values: Any
    low: Any
    high: Any
    kind: type[Exception]
    message: str
    is_excluded: bool = False

    def holds(self, values: Any) -> Any:
        is_within = (values >= self.low) & (values <= self.high)
        return (~is_within if self.is_excluded else is_within).all()

    def always_holds(self, least: float, most: float) -> bool:
        if not all(isinstance(bound, (int, float)) for bound in (self.low, self.high)):
            return False
        if self.is_excluded:
            return most < self.low or least > self.high
        return self.low <= least and most <= self.high


Checks = Iterator[Check]


def _is_empty(x: Data) -> bool:
    return any(isinstance(n, int) and n == 0 for n in x.shape)


def _index(index: Data, size: int, wraps: bool = False) -> Checks:
    if not _is_empty(index):
        message = f"an index is out of bounds for an axis of size {size}"
        yield Check(index, -size if wraps else 0, size - 1, IndexError, message)


def _along_one_axis(x: Data, dim: int, index: Data, *_: object, **__: object) -> Checks:
    return _index(index, x.shape[dim] if x.ndim else 1)


def _along_each_axis(x: Data, indices: Sequence[Data | None], *_: object, **__: object) -> Checks:
    given = [(i, size) for i, size in zip(indices, x.shape, strict=False) if i is not None]
    if not any(_is_empty(index) or is_mask(index) for index, _ in given):
        for index, size in given:
            yield from _index(index, size, wraps=True)


def _of_rows(weight: Data, indices: Data, *_: object, **__: object) -> Checks:
    return _index(indices, weight.shape[0])


def _selection(x: Any, dim: int, index: Any) -> Checks:
    """The index is an array only if it came from `item()`."""
    return _index(index, x.shape[dim], wraps=True) if hasattr(index, "ndim") else iter(())


def _is_whole(x: Data | float) -> bool:
    return not (is_float(x) if isinstance(x, Tensor) else is_inexact(x))


def _divisor(x: Data | float, y: Data | float, rounding_mode: str | None = "floor") -> Checks:
    if rounding_mode and _is_whole(x) and _is_whole(y):
        yield Check(y, 0, 0, RuntimeError, "ZeroDivisionError: an integer is divided by zero", True)


def _pythons_divisor(_: object, y: Data | float) -> Checks:
    """It is an array only if it came from `item()`."""
    if hasattr(y, "ndim"):
        yield Check(y, 0, 0, ZeroDivisionError, "a number is divided by zero", True)


def _pythons_integers(
    step: Callable[[jax.Array, jax.Array], jax.Array], x: Scalar, y: Scalar
) -> Checks:
    """They never wrap, but one that came from `item()` is an array."""
    if isinstance(x, float) or isinstance(y, float):
        return
    arrays = [number for number in (x, y) if isinstance(number, jax.Array)]
    if arrays and jnp.issubdtype(dtype := jnp.result_type(*arrays), jnp.integer):
        most = jnp.iinfo(dtype).max * (1 - 1e-6)  # For the rounding of the estimate.
        estimate = step(jnp.asarray(x, jnp.float32), jnp.asarray(y, jnp.float32))
        yield Check(estimate, -most, most, OverflowError, f"a number does not fit {dtype}")


def _enough_source(x: Data, mask: Data, source: Data) -> Checks:
    shape = torch.broadcast_shapes(x.shape, mask.shape) if isinstance(x, Tensor) else x.shape
    taken = mask.sum() * (math.prod(shape) // max(math.prod(mask.shape), 1))
    message = "the source has fewer elements than the mask takes"
    yield Check(taken, 0, math.prod(source.shape), RuntimeError, message)


def _probabilities(*arrays: Data) -> Checks:
    for x in arrays:
        yield Check(x, 0, 1, RuntimeError, "a probability is not between 0 and 1")


def _assertion(condition: Data | bool, message: str = "", *_: object) -> Checks:
    words = f"an assertion fails: {message}" if message else "an assertion fails"
    yield Check(condition, 0, 0, RuntimeError, words, True)


def _factorised(info: Data, name: str, **_: object) -> Checks:
    message = f"{name}: a matrix is singular, or is not positive definite"
    yield Check(info, 0, 0, torch.linalg.LinAlgError, message)


# These do nothing else.
ASSERTIONS: dict[object, Callable[..., Checks]] = {
    aten._assert_async.default: _assertion,
    aten._assert_async.msg: _assertion,
    aten._assert_scalar.default: _assertion,
    aten._linalg_check_errors.default: _factorised,
}
_RULES: dict[object, Callable[..., Checks]] = {
    **ASSERTIONS,
    **dict.fromkeys((aten.index_select, aten.gather, aten.scatter), _along_one_axis),
    **dict.fromkeys((aten.scatter_add, aten.scatter_reduce), _along_one_axis),
    **dict.fromkeys((aten.index_add, aten.index_copy), _along_one_axis),
    **dict.fromkeys((aten.index, aten.index_put), _along_each_axis),
    **dict.fromkeys(
        (aten.embedding, aten._embedding_bag, aten._embedding_bag_forward_only), _of_rows
    ),
    **dict.fromkeys(
        (aten.remainder, aten.fmod, aten.div.Tensor_mode, aten.div.Scalar_mode), _divisor
    ),
    **dict.fromkeys((operator.truediv, operator.floordiv, operator.mod), _pythons_divisor),
    **{
        step: functools.partial(_pythons_integers, step)
        for step in (operator.add, operator.sub, operator.mul, operator.pow)
    },
    operator.lshift: functools.partial(_pythons_integers, lambda x, y: x * 2**y),
    aten.select.int: _selection,
    aten.masked_scatter: _enough_source,
    aten.binary_cross_entropy: lambda x, target, *_, **__: _probabilities(x, target),
    aten.bernoulli.default: lambda p, **_: _probabilities(p),
    aten.bernoulli.Tensor: lambda x, p, **_: _probabilities(p),
}


def _rule_of(op: Target) -> Callable[..., Checks] | None:
    return _RULES.get(op) or _RULES.get(getattr(op, "overloadpacket", None))


def has_checks(op: Target) -> bool:
    return _rule_of(op) is not None


def checks_of(op: Target, args: Sequence[object], kwargs: Kwargs) -> Checks:
    return rule(*args, **kwargs) if (rule := _rule_of(op)) else iter(())
