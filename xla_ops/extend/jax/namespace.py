"""What reference forms compute with in JAX. `Namespace` describes each function."""

import contextlib
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import cast

import jax
import jax.numpy as jnp
from jax import Array

from xla_ops.extend.arrays import INDEX, Arrays, Dim, Form, Namespace
from xla_ops.extend.jax.loops import fold_tiles, largest, map_tiles

_TF32_PRECISIONS = (None, "default", "high", "bfloat16", "tensorfloat32", "TF32_TF32_F32")


def product(a: Array, b: Array | float) -> Array:
    result = a * b
    return jnp.where(result == result, result, -result)  # Both are NaN there, and so is the slope.


def quotient(a: Array, b: Array | float) -> Array:
    return a / jax.lax.optimization_barrier(jnp.broadcast_to(jnp.asarray(b, a.dtype), a.shape))


def dtype_named(dtype: jax.typing.DTypeLike) -> jnp.dtype:
    return jnp.dtype("int32" if isinstance(dtype, str) and dtype == INDEX else dtype)


class _Jax:
    product, quotient = staticmethod(product), staticmethod(quotient)
    fixed, tiled = staticmethod(jax.lax.stop_gradient), staticmethod(jnp.broadcast_to)
    smaller = staticmethod(jax.core.min_dim)
    fold_tiles, map_tiles = staticmethod(fold_tiles), staticmethod(map_tiles)

    def __getattr__(self, name: str) -> Callable[..., Array]:
        return getattr(jnp, name)

    def standard(self, beside: Array) -> contextlib.AbstractContextManager[ModuleType]:
        return contextlib.nullcontext(jnp)

    def astype(self, x: Array, dtype: jax.typing.DTypeLike) -> Array:
        return x.astype(dtype_named(dtype))

    def permute(self, x: Array, *axes: int) -> Array:
        return x.transpose(axes)

    def narrow(self, x: Array, axis: int, start: Dim, length: Dim) -> Array:
        return jax.lax.slice_in_dim(x, start, start + length, axis=axis)

    def pick(self, x: Array, axis: int, index: Array | int) -> Array:
        return jax.lax.dynamic_index_in_dim(x, index, axis, keepdims=False)

    def rows(self, table: Array, index: Array) -> Array:
        if table.shape[-1] == 0:
            return jnp.zeros((*table.shape[:-2], index.shape[-1], 0), table.dtype)
        return jnp.take_along_axis(table, index[..., None], -2, mode="clip")

    def add_rows(self, table: Array, index: Array, terms: Array) -> Array:
        return table.at[index].add(terms)

    def total(self, count: int, term: Callable[[Array], Array]) -> Array:
        # Computed again in the backward pass, so that memory does not grow with the count.
        term, numbers = jax.checkpoint(term), jnp.arange(count, dtype=jnp.int32)
        zeros = jnp.zeros_like(jax.eval_shape(term, numbers[0]))
        return jax.lax.scan(lambda total, i: (total + term(i), None), zeros, numbers)[0]

    def matmul(self, a: Array, b: Array, allow_tf32: bool = False) -> Array:
        return jnp.matmul(a, b, precision="high" if allow_tf32 else "highest")

    def argsort(self, x: Array) -> Array:
        return jnp.argsort(x, stable=True).astype(jnp.int32)

    def arange(self, count: Dim, beside: Array, dtype: str = INDEX) -> Array:
        return jnp.arange(count, dtype=dtype_named(dtype))

    def full(self, shape: Sequence[Dim], value: float, like: Array) -> Array:
        return jnp.full(shape, jnp.asarray(value), like.dtype)

    def extended(self, x: Array, axis: int, count: Dim, value: float = 0) -> Array:
        pads = [(0, count if i == axis % x.ndim else 0, 0) for i in range(x.ndim)]
        return jax.lax.pad(x, jnp.asarray(value, x.dtype), pads)

    def bits(self, x: Array) -> Array:
        return jnp.where(x == 0, 0, jax.lax.stop_gradient(x)).view(f"int{8 * x.dtype.itemsize}")

    def loop(
        self, proceeds: Callable[..., Array], step: Form, state: Arrays, constants: Arrays
    ) -> Sequence[Array]:
        return jax.lax.while_loop(
            lambda state: largest(proceeds(*state, *constants).astype(jnp.int32)) > 0,
            lambda state: tuple(step(*state, *constants)),
            tuple(state),
        )

    def pull_back(self, function: Form, inputs: Arrays, cotangents: Arrays) -> Arrays:
        return jax.vjp(function, *inputs)[1]([*cotangents])

    def push_forward(self, function: Form, inputs: Arrays, tangents: Arrays) -> Arrays:
        return jax.jvp(function, [*inputs], [*tangents])[1]

    def cotangent(self, x: Array) -> Array:
        return x

    def int8_product(self, a: Array, b: Array) -> Array:
        return jnp.matmul(a, b.T, preferred_element_type=jnp.int32)

    def allows_tf32(self) -> bool:
        """As for JAX's own products, whose default precision on a GPU is TF32."""
        return jax.config.jax_default_matmul_precision in _TF32_PRECISIONS  # type: ignore[attr-defined]

    def type_name(self, x: Array) -> str:
        return x.dtype.name


JAX = cast(Namespace, _Jax())
