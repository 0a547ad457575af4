"""Defines `torch.ops.xla_ops.out_dtype`, with an overload for each ATen operator that it takes."""

import functools
from collections.abc import Callable
from typing import NoReturn

import torch
from jax import Array
from torch import Tensor

import xla_ops
from torch_bridge._core.autograd import Arguments, Derivatives, Unkept
from torch_bridge._core.direct import Results
from torch_bridge._core.launch import allocate
from torch_bridge._core.library import Overload, define
from torch_bridge._core.namespace import DTYPE_NAMES, is_traced
from torch_bridge._core.vmap import Batch, Mapped
from torch_bridge._out_dtype import compute
from torch_bridge._torch_private import OpOverload
from xla_ops.extend.jax.arrays import ArrayInput
from xla_ops.extend.launch import Launch


def _refuse_derivative(*_: object) -> NoReturn:
    raise RuntimeError("out_dtype has no derivative. Detach its operands, or use torch.no_grad()")


def _refuse_when_run(run: Launch, grad: Tensor, size: list[int]) -> Tensor:
    """A decomposed graph cannot raise, so it gets NaN."""
    if run is not allocate and not is_traced(grad):
        _refuse_derivative()
    return grad.new_full(size, torch.nan)


# An operator, so that a compiled model raises when the gradient is asked for, and not before.
_no_gradient: Overload = define(
    "_out_dtype_backward(Tensor grad, SymInt[] size) -> Tensor",
    _refuse_when_run,
    in_jax=_refuse_derivative,
)


def _gradients(args: Arguments, _: object, grad: Tensor) -> dict[str, Tensor]:
    tensors = {name: x for name, x in args._asdict().items() if isinstance(x, Unkept)}
    return {name: _no_gradient(grad, tensor.shape) for name, tensor in tensors.items()}


def _vmap(op: OpOverload, batch: Batch, args: Arguments) -> Results:
    """One call if only the input is mapped, and otherwise one for each element."""
    dtype, input, *rest = args
    if isinstance(input, Mapped) and not any(isinstance(arg, Mapped) for arg in rest):
        inputs, overloads = input.tensor, torch.ops.xla_ops.out_dtype
        rank, other_rank = inputs.dim() - 1, getattr(rest[0], "ndim", 0)
        if op in (overloads.mm, overloads.conv2d, overloads.convolution) and rank == other_rank > 0:
            return batch.unfold(op(dtype, batch.fold(input), *rest), inputs.shape[1])
        if op == overloads.conv2d and rank == 3:
            return op(dtype, inputs, *rest)
        if op == overloads.linear and rank > 0:
            return op(dtype, inputs, *rest)
        if op in _ELEMENTWISE and rank >= max(other_rank, 1):
            return op(dtype, inputs, *rest)
    return batch.loop(op, args)


def _in_jax(name: str, _: Launch, dtype: torch.dtype, *args: ArrayInput) -> Array:
    return xla_ops.out_dtype(name, DTYPE_NAMES[dtype], *args)


def _define(name: str, arguments: str, function: Callable[..., Tensor]) -> Overload:
    schema = f"out_dtype.{name}(ScalarType dtype, Tensor input, {arguments}) -> Tensor"
    in_jax = functools.partial(_in_jax, name.partition("_")[0])
    derivatives = Derivatives(_gradients, _refuse_derivative, ())
    return define(schema, function, derivatives=derivatives, vmap=_vmap, in_jax=in_jax)


aten = torch.ops.aten
# ATen's overload: ours, which takes the output type and then the same arguments.
OVERLOADS = {
    aten.linear.default: _define("linear", "Tensor weight, Tensor? bias=None", compute.linear),
    aten.mm.default: _define("mm", "Tensor mat2", compute.mm),
    aten.conv2d.default: _define(
        "conv2d",
        "Tensor weight, Tensor? bias=None, int[2] stride=1, int[2] padding=0, int[2] dilation=1,"
        " int groups=1",
        compute.conv2d,
    ),
    aten.convolution.default: _define(
        "convolution",
        "Tensor weight, Tensor? bias, int[] stride, int[] padding, int[] dilation, bool transposed,"
        " int[] output_padding, int groups",
        compute.convolution,
    ),
    aten.mul.Tensor: _define("mul_Tensor", "Tensor other", compute.mul),
    aten.mul.Scalar: _define("mul_Scalar", "Scalar other", compute.mul),
    aten.div.Tensor: _define("div_Tensor", "Tensor other", compute.div),
    aten.div.Scalar: _define("div_Scalar", "Scalar other", compute.div),
}
_ELEMENTWISE = [
    ours.op for op, ours in OVERLOADS.items() if op.overloadpacket in (aten.mul, aten.div)
]
