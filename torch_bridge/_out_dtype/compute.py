"""What each overload of `torch.ops.xla_ops.out_dtype` computes."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._core.launch import spec_of
from torch_bridge._core.namespace import DTYPE_NAMES, DTYPES
from xla_ops.extend.arrays import Spec
from xla_ops.extend.builtin import Product, Window, products, promotion
from xla_ops.extend.checks import Size2d
from xla_ops.extend.launch import Launch

_NUMBER_KINDS = (
    ((bool, torch.SymBool), promotion.BOOLEAN),
    ((int, torch.SymInt), promotion.INTEGER),
    ((float, torch.SymFloat), promotion.FLOATING),
    (complex, promotion.COMPLEX),
)


def _is_inexact(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def _cast(result: Tensor, promoted: torch.dtype, dtype: torch.dtype) -> Tensor:
    if dtype == torch.bool and promoted != torch.bool and not _is_inexact(result.dtype):
        result = result.to(promoted)
    if _is_inexact(result.dtype) and dtype != torch.bool and not _is_inexact(dtype):
        limits, result = torch.iinfo(dtype), result.real.nan_to_num(0)
        # The largest integer may be no float, but the one after it always is.
        too_large = result >= float(limits.max + 1)
        result = result.clamp(min=limits.min).to(dtype).masked_fill(too_large, limits.max)
    return (result if result.dtype == dtype else result.to(dtype)).contiguous()


@functools.cache
def _types(dtype: torch.dtype, *tensors: tuple[torch.dtype, int]) -> tuple[torch.dtype, ...]:
    """The promoted type and that of the sums, from each tensor's type and number of axes."""
    name = DTYPE_NAMES[dtype]
    promoted = promotion.promoted_type(
        name, [Spec((1,) * rank, DTYPE_NAMES[t]) for t, rank in tensors]
    )
    return DTYPES[promoted], DTYPES[promotion.sum_type(name, promoted)]


class _Product:
    """The types of one call."""

    def __init__(self, dtype: torch.dtype, *tensors: Tensor | None) -> None:
        self.dtype = dtype
        given = [(tensor.dtype, tensor.ndim) for tensor in tensors if tensor is not None]
        self.promoted, self.sums = _types(dtype, *given)
        self.sum_type = DTYPE_NAMES[self.sums]
        self.is_inexact = _is_inexact(self.promoted)

    def in_aten(self, op: Callable[..., Tensor], *args: object) -> Tensor:
        widened = [arg.to(self.promoted) if isinstance(arg, Tensor) else arg for arg in args]
        with private.autocast_disabled():
            return self.cast(op(*widened))

    def bias(self, bias: Tensor | None) -> Tensor | None:
        return bias if bias is None or bias.dtype == self.sums else bias.to(self.sums)

    def cast(self, result: Tensor) -> Tensor:
        return _cast(result, self.promoted, self.dtype)


def mm(launch: Launch, dtype: torch.dtype, input: Tensor, mat2: Tensor) -> Tensor:
    products.check_mm(input, mat2)
    product = _Product(dtype, input, mat2)
    if product.is_inexact:
        return product.in_aten(torch.mm, input, mat2)
    transposed = bool(mat2.stride(0) == 1)  # As `weight.t()` is, which then needs no copy.
    settings, weight = Product(transposed, product.sum_type), mat2.t() if transposed else mat2
    return product.cast(launch(products.INT_MATMUL, settings, input, weight, None)[0])


def _float_linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """PyTorch's own hands `addmm` a bias of any shape, and then fails on some."""
    if bias is None or (weight.ndim == 2 and (input.ndim == 2 or bias.shape[:-1] in ((), (1,)))):
        return torch.nn.functional.linear(input, weight, bias)
    return torch.nn.functional.linear(input, weight) + bias


def linear(
    launch: Launch, dtype: torch.dtype, input: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Tensor:
    products.check_linear(input, weight, bias)
    product = _Product(dtype, input, weight, bias)
    if product.is_inexact:
        return product.in_aten(_float_linear, input, weight, bias)
    operands = input, weight, product.bias(bias)
    return product.cast(products.integer_linear(launch, product.sum_type, *operands))


def conv2d(
    launch: Launch,
    dtype: torch.dtype,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size2d = 1,
    padding: Size2d = 0,
    dilation: Size2d = 1,
    groups: int = 1,
) -> Tensor:
    products.check_conv2d(input, weight)
    rest = weight, bias, stride, padding, dilation, False, 0, groups
    if input.dim() == 3:
        return convolution(launch, dtype, input[None], *rest)[0]
    return convolution(launch, dtype, input, *rest)


def _float_convolution(input: Tensor, weight: Tensor, bias: Tensor | None, w: Window) -> Tensor:
    """Unlike `torch.convolution`, these functions take complex numbers."""
    if weight.numel() == 0:  # PyTorch would raise, or drop the result's channels.
        outputs = weight.shape[1] * w.groups if w.transposed else weight.shape[0]
        sides = [w.out_extent(i, input.shape[i], weight.shape[i]) for i in range(2 - input.ndim, 0)]
        sums = input.new_zeros(input.shape[0], outputs, *sides)
        return sums if bias is None else sums + bias.reshape(outputs, *[1] * len(sides))
    args = input, weight, bias, w.stride, w.padding
    if w.transposed:
        function = getattr(torch, f"conv_transpose{len(w.stride)}d")
        return function(*args, w.output_padding, w.groups, w.dilation)
    return getattr(torch, f"conv{len(w.stride)}d")(*args, w.dilation, w.groups)


def convolution(
    launch: Launch,
    dtype: torch.dtype,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    *settings: Any,
) -> Tensor:
    window = products.checked_window(input, weight, bias, *settings)
    product = _Product(dtype, input, weight, bias)
    if product.is_inexact:
        return product.in_aten(_float_convolution, input, weight, bias, window)
    operands = input, weight, product.bias(bias)
    return product.cast(products.integer_convolution(launch, product.sum_type, *operands, window))


def _promoted_pair(
    dtype: torch.dtype, input: Tensor, other: Tensor | complex
) -> tuple[Tensor, Tensor | complex]:
    if not isinstance(other, Tensor):
        kind = next(kind for types, kind in _NUMBER_KINDS if isinstance(other, types))
        return input.to(
            DTYPES[promotion.promoted_type(DTYPE_NAMES[dtype], [spec_of(input)], kind)]
        ), other
    products.check_broadcast(input, other)
    promoted = DTYPES[promotion.promoted_type(DTYPE_NAMES[dtype], [spec_of(input), spec_of(other)])]
    return input.to(promoted), other.to(promoted)


def mul(_: Launch, dtype: torch.dtype, input: Tensor, other: Tensor | complex) -> Tensor:
    input, other = _promoted_pair(dtype, input, other)
    return _cast(input * other, input.dtype, dtype)


def div(_: Launch, dtype: torch.dtype, input: Tensor, other: Tensor | complex) -> Tensor:
    input, other = _promoted_pair(dtype, input, other)
    floats = input.dtype if _is_inexact(input.dtype) else torch.float32
    # CUDA would multiply by the reciprocal of a number that lies on the host.
    if not isinstance(other, Tensor):
        other = input.new_full((), other, dtype=floats)
    elif other.is_cpu and other.dim() == 0:
        other = other.to(input.device)
    return _cast(input.to(floats) / other.to(floats), floats, dtype)
