"""Operators that make arrays, random ones included."""

import contextlib
import contextvars
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence

import jax
import jax.numpy as jnp
import torch
from jax import Array
from jax.typing import DTypeLike

from torch_bridge._typing import Scalar
from torch_bridge.lowering._shapes import cast
from torch_bridge.lowering._table import as_numpy, is_inexact, jax_dtype, lowers, widened


class _Keys:
    """Each node keeps its numbers, so it draws the same if `autograd.grad` runs it again."""

    def __init__(self, key: Array) -> None:
        self._key, self._numbers = key, dict[tuple[Hashable, int], int]()
        self.node: Hashable = None
        self.counts = itertools.count()

    def __next__(self) -> Array:
        draw = self.node, next(self.counts)
        return jax.random.fold_in(self._key, self._numbers.setdefault(draw, len(self._numbers)))


_keys: contextvars.ContextVar[_Keys | None] = contextvars.ContextVar("keys", default=None)


@contextlib.contextmanager
def using_key(key: Array | None) -> Iterator[None]:
    token = _keys.set(None if key is None else _Keys(key))
    try:
        yield
    finally:
        _keys.reset(token)


def set_drawing_node(node: Hashable) -> None:
    if keys := _keys.get():
        keys.node, keys.counts = node, itertools.count()


def next_key() -> Array:
    """For a function given to `register`: a new random key.

    Returns:
        A key that is derived from the one given to the converted function.

    Examples:
        >>> @torch_bridge.lowering.register(torch.ops.aten.poisson.default)
        ... def poisson(rate, generator=None):
        ...     return jax.random.poisson(torch_bridge.lowering.next_key(), rate)
    """
    if (keys := _keys.get()) is None:
        raise TypeError(
            "the module draws random numbers: pass key=jax.random.key(seed), or convert it in eval"
            " mode. Within a while_loop that is not supported"
        )
    return next(keys)


def _type(dtype: torch.dtype | None, default: DTypeLike = jnp.float32) -> DTypeLike:
    return default if dtype is None else jax_dtype(dtype)


@lowers("full")
def _full(
    size: Sequence[int], value: Scalar, dtype: torch.dtype | None = None, **_: object
) -> Array:
    return jnp.broadcast_to(cast(value, _type(dtype, jnp.result_type(value))), size)


@lowers("full_like")
def _full_like(x: Array, value: Scalar, dtype: torch.dtype | None = None, **_: object) -> Array:
    return jnp.broadcast_to(cast(value, _type(dtype, x.dtype)), x.shape)


lowers("fill.Scalar fill.Tensor")(_full_like)
lowers("zero")(jnp.zeros_like)
lowers("scalar_tensor")(lambda value, **options: _full((), value, **options))
lowers("empty.memory_format empty_strided empty_permuted")(lambda size, *_, **__: jnp.zeros(size))


@lowers("arange.start_step")
def _arange(
    start: float, end: float, step: float = 1, dtype: torch.dtype | None = None, **_: object
) -> Array:
    if not all(isinstance(n, (int, float)) for n in (start, end, step)):  # A symbolic size.
        return jnp.arange(start, end, step)
    numbers = torch.arange(start, end, step, dtype=dtype, device="cpu")
    return jnp.asarray(as_numpy(numbers))


def _draw(sample: Callable[..., Array], shape: Sequence[int], dtype: DTypeLike) -> Array:
    """JAX would draw a half type from as few bits as it has, which biases it and cuts its tails."""
    return sample(next_key(), shape, jnp.promote_types(dtype, jnp.float32))


def _uniform_in(shape: Sequence[int], dtype: DTypeLike, low: Scalar = 0, high: Scalar = 1) -> Array:
    """As in PyTorch, one that is rounded up to `high` becomes `low`."""
    numbers = (low + (high - low) * _draw(jax.random.uniform, shape, dtype)).astype(dtype)
    return jnp.where(numbers == cast(high, dtype), cast(low, dtype), numbers)


@lowers("rand")
def _rand(size: Sequence[int], dtype: torch.dtype | None = None, **_: object) -> Array:
    return _uniform_in(size, _type(dtype))


@lowers("randn")
def _randn(size: Sequence[int], dtype: torch.dtype | None = None, **_: object) -> Array:
    return _draw(jax.random.normal, size, _type(dtype))


@lowers("rand_like")
def _rand_like(x: Array, dtype: torch.dtype | None = None, **_: object) -> Array:
    return _uniform_in(x.shape, _type(dtype, x.dtype))


@lowers("randn_like")
def _randn_like(x: Array, dtype: torch.dtype | None = None, **_: object) -> Array:
    return _draw(jax.random.normal, x.shape, _type(dtype, x.dtype))


@lowers("randint.low")
def _randint(low: int, high: int, size: Sequence[int], **_: object) -> Array:
    return jax.random.randint(next_key(), size, low, high)


lowers("randint")(lambda high, size, **_: _randint(0, high, size))
lowers("randperm randperm.generator")(lambda count, **_: jax.random.permutation(next_key(), count))


@lowers("random random.to random.from")
def _random(x: Array, *bounds: int | None, generator: None = None) -> Array:
    """With no upper bound, up to the last of the whole numbers that the type has in a row."""
    low, high = (0, None, *bounds)[-2:] if len(bounds) != 1 else (0, *bounds)
    if high is None and is_inexact(x):
        high = 2 ** (jnp.finfo(x.dtype).nmant + 1) + 1
    elif high is None:
        high = (
            2
            if x.dtype == bool
            else min(jnp.iinfo(x).max + 1, jnp.iinfo(jax_dtype(torch.int64)).max)
        )
    return _randint(low or 0, high, x.shape)


@lowers("uniform")
def _uniform(x: Array, low: float = 0, high: float = 1, generator: None = None) -> Array:
    return _uniform_in(x.shape, x.dtype, low, high)


@lowers("normal_functional")
def _normal(x: Array, mean: float = 0, std: float = 1, generator: None = None) -> Array:
    return mean + std * _randn_like(widened(x))


@lowers("normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor")
def _normal_around(mean: Scalar, std: Scalar = 1, generator: None = None) -> Array:
    return mean + std * _randn_like(widened(jnp.add(mean, std)))


@lowers("exponential")
def _exponential(x: Array, lambd: float = 1, generator: None = None) -> Array:
    return jax.random.exponential(next_key(), x.shape, widened(x).dtype) / lambd


@lowers("bernoulli bernoulli.p bernoulli.Tensor")
def _bernoulli(x: Array, p: Scalar | None = None, generator: None = None) -> Array:
    return jax.random.bernoulli(next_key(), widened(x if p is None else p), x.shape)


@lowers("native_dropout")
def _dropout(x: Array, p: float, train: bool | None) -> tuple[Array, Array]:
    if train is False or p == 0:
        return x, jnp.ones(x.shape, bool)
    kept = _bernoulli(x, 1.0 - p)
    return widened(x) * kept * (0 if p == 1 else 1 / (1 - p)), kept
