"""The table, and what its entries share."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax.typing import ArrayLike

from torch_bridge._core.namespace import DTYPE_NAMES
from torch_bridge._core.overloads import overloads_named, overloads_of
from torch_bridge._core.registry import registry
from torch_bridge._typing import Function, Ints, OpOverload, PyTree, Scalar

Decorated = TypeVar("Decorated", bound=Function)

table: dict[Any, Function] = {}
"""The JAX function of each PyTorch overload that has one. `register` adds to it.

Examples:
    >>> torch.ops.aten.relu.default in torch_bridge.lowering.table
    True
"""
# Each is told of every overload that is entered from then on.
on_register: list[Callable[[OpOverload], None]] = []


def register(op: object) -> Callable[[Decorated], Decorated]:
    """A decorator that says how JAX computes a PyTorch operator.

    The function takes the operator's arguments, with JAX arrays for the tensors. Its results are
    cast to the types that PyTorch gives. It replaces any earlier entry of `table`.

    Args:
        op: An overload, a packet or a list of them.

    Returns:
        The decorator, which gives the function back.

    Examples:
        >>> @torch_bridge.lowering.register(torch.ops.aten.i0.default)
        ... def i0(x):
        ...     return jax.scipy.special.i0(x)
    """

    def enter(function: Decorated) -> Decorated:
        for overload in overloads_of(op):
            table[overload] = function
            for listener in on_register:
                listener(overload)
        return function

    return enter


registry.follow(lambda ours: ours.in_jax and register(ours.op)(ours.in_jax))


def lowers(names: str) -> Callable[[Decorated], Decorated]:
    return register(overloads_named(names))


def jax_dtype(dtype: torch.dtype) -> Any:
    """64-bit types narrow unless they are enabled."""
    return jax.dtypes.canonicalize_dtype(jnp.dtype(DTYPE_NAMES[dtype]))


def as_numpy(tensor: torch.Tensor) -> np.ndarray:
    """A copy. It goes through bytes, since NumPy has no bfloat16 of its own."""
    own = tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
    raw = own.resolve_conj().resolve_neg().reshape(-1).view(torch.uint8).numpy()
    return raw.view(jnp.dtype(DTYPE_NAMES[tensor.dtype])).reshape(own.shape)


def is_inexact(x: ArrayLike) -> bool:
    return jnp.issubdtype(jnp.result_type(x), jnp.inexact)


def widened(x: Any) -> Any:
    """PyTorch computes half types in float32."""
    is_half = isinstance(x, jax.Array) and x.dtype.itemsize < 4 and is_inexact(x)
    return x.astype(jnp.float32) if is_half else x


def is_constant(number: Scalar, value: int) -> bool:
    """The jax device passes a number that may change as an array, but never 0 or 1."""
    return not isinstance(number, jax.Array) and number == value


def as_float(x: Scalar) -> Any:
    return widened(x) if is_inexact(x) or not isinstance(x, jax.Array) else x.astype(jnp.float32)


def with_axis(function: Function) -> Function:
    """PyTorch lets a scalar have an axis 0 or -1."""

    def on_any_rank(x: jax.Array, *args: object, **kwargs: object) -> PyTree:
        if x.ndim:
            return function(x, *args, **kwargs)
        return jax.tree.map(jnp.squeeze, function(x[None], *args, **kwargs))

    return on_any_rank


def each_axis(sizes: int | Ints, rank: int) -> tuple[int, ...]:
    sizes = (sizes,) if isinstance(sizes, int) else tuple(sizes)
    return sizes * rank if len(sizes) == 1 else sizes
