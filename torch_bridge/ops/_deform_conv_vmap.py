"""`torch.vmap` of `deform_conv2d`."""

import torch
from torch import Tensor

from torch_bridge._core.autograd import Arguments
from torch_bridge._core.vmap import Batch, Mapped
from torch_bridge._torch_private import OpOverload


def _as_groups(batch: Batch, args: Arguments) -> Arguments:
    """The arguments of one call in which each batch element has groups of its own."""
    maps = {name: _as_channels(batch, getattr(args, name)) for name in ("input", "offset", "mask")}
    counts = {"groups": batch.size * args.groups, "offset_groups": batch.size * args.offset_groups}
    return args._replace(
        weight=batch.fold(args.weight), bias=batch.fold(args.bias), **maps, **counts
    )


def _as_channels(batch: Batch, maps: Tensor | Mapped) -> Tensor:
    stacked = batch.stack(maps)
    # The mask that is passed in place of none may have any shape.
    return stacked.movedim(0, 1).flatten(1, 2) if stacked.dim() > 2 else stacked


def _from_channels(batch: Batch, maps: Tensor) -> Tensor:
    return maps.unflatten(1, (batch.size, maps.shape[1] // batch.size)).movedim(1, 0)


def vmap_forward(op: OpOverload, batch: Batch, args: Arguments) -> Tensor:
    if isinstance(args.weight, Mapped) or isinstance(args.bias, Mapped):
        return _from_channels(batch, op(*_as_groups(batch, args)))
    mask = batch.fold(args.mask) if args.use_mask else batch.stack(args.mask)
    folded = args._replace(input=batch.fold(args.input), offset=batch.fold(args.offset), mask=mask)
    return batch.unfold(op(*folded), batch.stack(args.input).shape[1])


def vmap_backward(op: OpOverload, batch: Batch, args: Arguments) -> tuple[Tensor, ...]:
    """Always as groups, since each element has its own weight gradient."""
    grouped = _as_groups(batch, args)._replace(grad=_as_channels(batch, args.grad))
    input, weight, offset, mask, bias = op(*grouped)
    if args.use_mask:
        mask = _from_channels(batch, mask)
    else:  # Like any gradient, it is empty along its last axis if it is not wanted.
        mask = torch.zeros_like(batch.stack(args.mask))[..., : mask.shape[-1]]
    return (
        _from_channels(batch, input),
        batch.unfold(weight, weight.shape[0] // batch.size),
        _from_channels(batch, offset),
        mask,
        batch.unfold(bias, bias.shape[0] // batch.size),
    )
