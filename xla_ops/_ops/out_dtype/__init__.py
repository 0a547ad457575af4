"""`out_dtype` for JAX."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from xla_ops._ops.convolution import conv_general_dilated
from xla_ops._ops.out_dtype import products
from xla_ops._ops.out_dtype.products import INT_MATMUL, OP
from xla_ops._ops.out_dtype.promotion import (
    BOOLEAN,
    FLOATING,
    INTEGER,
    kind_of,
    promoted_type,
    sum_type,
)
from xla_ops._ops.out_dtype.settings import Product, Window
from xla_ops.extend.arrays import Spec
from xla_ops.extend.checks import Implementation, Size2d, bad_argument
from xla_ops.extend.jax.arrays import ArrayInput, as_array
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.namespace import quotient

_EXACT = jax.lax.Precision.HIGHEST


@jax.custom_jvp
def _without_derivative(array: jax.Array) -> jax.Array:
    return array


@_without_derivative.defjvp
def _refuse_derivative(*_: object) -> NoReturn:
    raise TypeError("out_dtype has no derivative. Pass its operands through jax.lax.stop_gradient")


def _as_operand(value: ArrayInput) -> jax.Array:
    array = as_array(value)
    return _without_derivative(array) if jnp.issubdtype(array.dtype, jnp.inexact) else array


def _spec_of(array: jax.Array) -> Spec:
    return Spec(array.shape, array.dtype.name)


def _is_number(array: jax.Array) -> bool:
    """Whether it was a Python number, perhaps before `jit` traced it."""
    return array.ndim == 0 and jax.typeof(array).weak_type


class _WidenedOps:
    """The operators, with the arguments of ATen's."""

    def __init__(self, output: str, implementation: Implementation) -> None:
        self.output, self.launch = output, InJax(OP, implementation)

    def mm(self, input: ArrayInput, mat2: ArrayInput) -> jax.Array:
        input, mat2, _ = self._factors(input, mat2, None)
        products.check_mm(input, mat2)
        if self._is_inexact():
            return jnp.matmul(input, mat2, precision=_EXACT)
        return self.launch(INT_MATMUL, Product(False, self.sums), input, mat2, None)[0]

    def linear(
        self, input: ArrayInput, weight: ArrayInput, bias: ArrayInput | None = None
    ) -> jax.Array:
        input, weight, bias = self._factors(input, weight, bias)
        products.check_linear(input, weight, bias)
        if not self._is_inexact():
            return products.integer_linear(self.launch, self.sums, input, weight, bias)
        sums = jnp.matmul(input, weight.T, precision=_EXACT)
        return sums if bias is None else sums + bias

    def conv2d(
        self,
        input: ArrayInput,
        weight: ArrayInput,
        bias: ArrayInput | None = None,
        stride: Size2d = 1,
        padding: Size2d = 0,
        dilation: Size2d = 1,
        groups: int = 1,
    ) -> jax.Array:
        input, weight = as_array(input), as_array(weight)
        products.check_conv2d(input, weight)
        rest = weight, bias, stride, padding, dilation, False, 0, groups
        if input.ndim == 3:
            return self.convolution(input[None], *rest)[0]
        return self.convolution(input, *rest)

    def convolution(
        self,
        input: ArrayInput,
        weight: ArrayInput,
        bias: ArrayInput | None,
        stride: Size2d,
        padding: Size2d,
        dilation: Size2d,
        transposed: bool,
        output_padding: Size2d,
        groups: int,
    ) -> jax.Array:
        arrays = self._factors(input, weight, bias)
        steps = stride, padding, dilation
        window = products.checked_window(*arrays, *steps, transposed, output_padding, groups)
        if self._is_inexact():
            return float_convolution(*arrays, window, _EXACT)
        return products.integer_convolution(self.launch, self.sums, *arrays, window)

    def mul(self, input: ArrayInput, other: ArrayInput) -> jax.Array:
        return jnp.multiply(*self._elements(input, other, divides=False))

    def div(self, input: ArrayInput, other: ArrayInput) -> jax.Array:
        return quotient(*jnp.broadcast_arrays(*self._elements(input, other, divides=True)))

    def cast(self, result: jax.Array) -> jax.Array:
        if (
            self.output == "bool"
            and kind_of(result.dtype.name) == kind_of(self.promoted) == INTEGER
        ):
            result = result.astype(jax.dtypes.canonicalize_dtype(self.promoted))
        elif BOOLEAN < kind_of(self.output) <= FLOATING:
            result = result.real
        return result.astype(self.output)  # XLA saturates, and takes NaN to 0.

    def _is_inexact(self) -> bool:
        return kind_of(self.promoted) >= FLOATING

    def _factors(
        self, input: ArrayInput, weight: ArrayInput, bias: ArrayInput | None
    ) -> tuple[jax.Array, jax.Array, jax.Array | None]:
        """In the types that the product takes."""
        arrays = [_as_operand(a) for a in ([input, weight] + ([] if bias is None else [bias]))]
        self.promoted = promoted_type(self.output, map(_spec_of, arrays))
        self.sums = sum_type(self.output, self.promoted)
        if self._is_inexact():
            arrays = [array.astype(self.promoted) for array in arrays]
        elif bias is not None:
            arrays[2] = arrays[2].astype(self.sums)
        return arrays[0], arrays[1], None if bias is None else arrays[2]

    def _elements(self, input: ArrayInput, other: ArrayInput, divides: bool) -> list[jax.Array]:
        if type(other) is int and abs(other) >= 2**31:  # Or JAX could refuse it.
            return self._with_large_integer(input, other, divides)
        arrays = [_as_operand(input), _as_operand(other)]
        products.check_broadcast(*arrays)
        kind = max((kind_of(a.dtype.name) for a in arrays if _is_number(a)), default=BOOLEAN)
        specs = [_spec_of(a) for a in arrays if not _is_number(a)]
        self.promoted = promoted_type(self.output, specs, kind)
        dtype = jax.dtypes.canonicalize_dtype(self.promoted)
        if divides and not self._is_inexact():
            return [(a if _is_number(a) else a.astype(dtype)).astype("float32") for a in arrays]
        return [array.astype(dtype) for array in arrays]

    def _with_large_integer(self, input: ArrayInput, number: int, divides: bool) -> list[jax.Array]:
        array = self._elements(input, 1, divides)[0]
        return [array, jnp.asarray(np.int64(number).astype(array.dtype))]


def float_convolution(
    input: jax.Array,
    weight: jax.Array,
    bias: jax.Array | None,
    window: Window,
    precision: jax.lax.PrecisionLike,
) -> jax.Array:
    spatial, ones = tuple(range(2, input.ndim)), (1,) * (input.ndim - 2)
    pads = [(pad, pad) for pad in window.padding]
    if window.transposed:
        # A convolution of the spread-out input with the flipped kernel.
        weight = jnp.flip(jax.lax.collapse(products.grouped_weight(weight, window), 0, 2), spatial)
        sizes = zip(weight.shape[2:], window.dilation, window.padding, strict=True)
        before = [(kernel - 1) * dilation - pad for kernel, dilation, pad in sizes]
        pads = [(pad, pad + more) for pad, more in zip(before, window.output_padding, strict=True)]
    sums = conv_general_dilated(
        input,
        weight,
        ones if window.transposed else window.stride,
        pads,
        window.stride if window.transposed else ones,
        window.dilation,
        feature_group_count=window.groups,
        precision=precision,
    )
    return sums if bias is None else sums + bias.reshape(-1, *ones)


_OPERATORS = ("mm", "linear", "conv2d", "convolution", "mul", "div")


_SIGNATURES = {op: inspect.signature(getattr(_WidenedOps("int32", None), op)) for op in _OPERATORS}


@jitted
def _widened(
    op: str,
    output: str,
    implementation: Implementation,
    operands: Sequence[ArrayInput | Size2d | None],
    settings: Sequence[object],
) -> jax.Array:
    widened = _WidenedOps(output, implementation)
    with jax.numpy_rank_promotion("allow"):
        return widened.cast(getattr(widened, op)(*operands, *settings))


def out_dtype(
    op: str,
    dtype: jax.typing.DTypeLike,
    *args: ArrayInput | Size2d | None,
    implementation: Implementation = None,
) -> jax.Array:
    """Promotes the operands together with `dtype` as PyTorch does, runs `op`, and casts to `dtype`.

    Args:
        op: "mm", "linear", "conv2d", "convolution", "mul" or "div".
        dtype: The type of the result. Integers wrap. Floats are truncated toward zero and saturate,
            and NaN becomes 0.
        *args: Those of the ATen operator, such as `input, weight, bias` for "linear".
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        The operator's result, as `dtype`. It has no derivative.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> bytes = jnp.full((1, 64), 127, jnp.int8)
        >>> xla_ops.out_dtype("linear", "int32", bytes, bytes).item()
        1032256
    """
    if op not in _OPERATORS:
        raise bad_argument(OP, "op", f"be one of {', '.join(_OPERATORS)}", repr(op))
    output = jnp.dtype(dtype)
    if jax.dtypes.canonicalize_dtype(output) != output:
        raise bad_argument(OP, "dtype", "be narrower, unless jax_enable_x64 is set", output)
    try:
        _SIGNATURES[op].bind(*args)
    except TypeError:
        names = ", ".join(_SIGNATURES[op].parameters)
        raise bad_argument(OP, f"the arguments of {op}", f"be ({names})", len(args)) from None
    return _widened(op, output.name, implementation, args[:3], args[3:])
