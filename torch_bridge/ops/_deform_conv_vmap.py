"""`torch.vmap` of `deform_conv2d`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from torch_bridge._vmap import Batch, Mapped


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
