"""The integer products. ATen lacks most integer convolutions, so they go tap by tap."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from xla_ops._kernel import Params
from xla_ops._products import AXES, out_extent


def multiply(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    input, weight, *bias = (operand.to(getattr(torch, params["dtype"])) for operand in operands)
    sums = input @ (weight.t() if params["transposed"] else weight)
    return [sums + bias[0] if bias else sums]


def _padded(maps: Tensor, axis: int, before: int, after: int) -> Tensor:
    """`axis` counts from the end."""
    return pad(maps, (0, 0) * (-1 - axis) + (before, after)) if before or after else maps


def convolve(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    maps, weight, *bias = (operand.to(getattr(torch, params["dtype"])) for operand in operands)
    groups, outputs, channels, *kernel = weight.shape
    sides, slices = [], []
    for axis, name in enumerate(AXES, -3):
        stride, margin, dilation = (
            params[f"{key}_{name}"] for key in ("stride", "pad", "dilation")
        )
        side = out_extent(maps.shape[axis], kernel[axis], params, name)
        starts = [tap * dilation for tap in range(kernel[axis])]
        if params["transposed"]:
            # Zeros go between the pixels, and each later tap reads further back.
            maps = _padded(maps.unsqueeze(axis), axis, 0, stride - 1).flatten(axis - 1, axis)
            maps = _padded(maps, axis, starts[-1], starts[-1] + params[f"output_pad_{name}"])
            starts, stride = [margin + start for start in reversed(starts)], 1
        else:
            maps = _padded(maps, axis, margin, margin)
        sides.append(side)
        slices.append([slice(start, start + (side - 1) * stride + 1, stride) for start in starts])
    images, pixels = maps.shape[0], sides[0] * sides[1] * sides[2]
    sums = bias[0].view(groups, outputs, 1) if bias else maps.new_zeros(())
    for z, y, x in itertools.product(*map(range, kernel)):
        read = maps[:, :, slices[0][z], slices[1][y], slices[2][x]]
        sums = sums + weight[..., z, y, x] @ read.reshape(images, groups, channels, pixels)
    return [sums.reshape(images, groups * outputs, *sides)]
