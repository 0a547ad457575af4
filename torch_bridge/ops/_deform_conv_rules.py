"""What PyTorch's transforms need of `deform_conv2d` beyond its two kernels."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from torch_bridge._aten import deform_conv as aten
from torch_bridge._aten.exact import compute_dtype
from torch_bridge._vmap import Batch, Mapped

# The operator's arguments are five tensors and then the settings.
_TENSORS = len(aten.Operands._fields)


def _without_autocast(device: str) -> contextlib.AbstractContextManager[Any]:
    if not torch.amp.is_autocast_available(device):
        return contextlib.nullcontext()
    # `torch.func` turns autocast back on below its own level, but keeps this type.
    return torch.autocast(device, torch.float32, enabled=False)


def _in_compute_type(
    function: Callable[..., Any], args: Sequence[Any], dots: Sequence[Any], *grad: Tensor
) -> Any:
    tensors, device = args[:_TENSORS], args[0].device.type
    real = compute_dtype(*tensors)
    filled = [torch.zeros_like(t) if d is None else d for t, d in zip(tensors, dots, strict=False)]
    wide = [aten.Operands(*(t.to(real) for t in given)) for given in (tensors, filled)]
    with _without_autocast(device):
        return function(*(g.to(real) for g in grad), *wide, aten.Settings(*args[_TENSORS:]))


def result_tangent(args: Sequence[Any], dots: Sequence[Any]) -> Tensor:
    return _in_compute_type(aten.tangent, args, dots).to(args[0].dtype)


def gradient_tangents(grad: Tensor, args: Sequence[Any], dots: Sequence[Any]) -> list[Any]:
    """None for an integer operand."""
    found = _in_compute_type(aten.gradient_tangents, args, dots, grad)
    pairs = zip(found, args, strict=False)
    return [dot.to(arg.dtype) if arg.is_floating_point() else None for dot, arg in pairs]


def backward_gradients(args: list[Any], *cotangents: Tensor) -> dict[int, Any]:
    """Of the backward operator. A Hessian is symmetric, so its transpose is a tangent too."""
    grad, *rest = args
    of_grad = result_tangent(rest, cotangents).to(grad.dtype)
    return dict(enumerate([of_grad, *gradient_tangents(grad, rest, cotangents)]))


def _as_groups(batch: Batch, args: Sequence[Any]) -> list[Any]:
    """The arguments of one call in which each batch element has groups of its own."""
    input, weight, offset, mask, bias, *window, groups, offset_groups, use_mask = args
    input, offset, mask = (_as_channels(batch, maps) for maps in (input, offset, mask))
    tensors = input, batch.fold(weight), offset, mask, batch.fold(bias)
    return [*tensors, *window, batch.size * groups, batch.size * offset_groups, use_mask]


def _as_channels(batch: Batch, maps: Any) -> Tensor:
    stacked = batch.stack(maps)
    # The mask that is passed in place of none may have any shape.
    return stacked.movedim(0, 1).flatten(1, 2) if stacked.dim() > 2 else stacked


def _from_channels(batch: Batch, maps: Tensor) -> Tensor:
    return maps.unflatten(1, (batch.size, maps.shape[1] // batch.size)).movedim(1, 0)


def vmap_forward(op: Any, batch: Batch, *args: Any) -> Tensor:
    input, weight, offset, mask, bias, *settings = args
    if isinstance(weight, Mapped) or isinstance(bias, Mapped):
        return _from_channels(batch, op(*_as_groups(batch, args)))
    images = batch.stack(input).shape[1]
    mask = batch.fold(mask) if settings[-1] else batch.stack(mask)
    result = op(batch.fold(input), weight, batch.fold(offset), mask, bias, *settings)
    return batch.unfold(result, images)


def vmap_backward(op: Any, batch: Batch, grad: Any, *args: Any) -> tuple[Tensor, ...]:
    """Always as groups, since each element has its own weight gradient."""
    input, weight, offset, mask, bias = op(_as_channels(batch, grad), *_as_groups(batch, args))
    outputs = bias.shape[0] // batch.size
    return (
        _from_channels(batch, input),
        batch.unfold(weight, outputs),
        _from_channels(batch, offset),
        _from_channels(batch, mask) if args[-1] else torch.zeros_like(batch.stack(args[3])),
        batch.unfold(bias, outputs),
    )
