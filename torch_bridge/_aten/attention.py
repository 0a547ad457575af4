"""`ms_deform_attn` and its derivatives, a level at a time. Operands are in the compute type."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, pad

from torch_bridge._aten.corners import Corners
from torch_bridge._aten.exact import compute_dtype
from xla_ops._kernel import Params
from xla_ops._portable.attention import levels_of

# value, locations and weights, or a tangent or gradient for each.
Operands = Sequence[Tensor]


def forward(operands: Operands, params: Params) -> list[Tensor]:
    value, locations, weights = (operand.to(compute_dtype(*operands)) for operand in operands)
    (images, _, heads, depth), (queries, _, _, points) = value.shape, weights.shape[1:]
    # Far from the map, and `grid_sample` need not know what to do with NaN or infinity.
    is_nan = locations.isnan()
    grids = 2 * torch.where(is_nan, 0, locations.clamp(-2, 3)) - 1
    weights = torch.where(is_nan[..., 0] | is_nan[..., 1], torch.nan, weights)
    total = value.new_zeros(images, heads, depth, queries)
    for level, (start, height, width) in enumerate(levels_of(params)):
        maps = value.narrow(1, start, height * width).permute(0, 2, 3, 1)
        grid = grids[:, :, :, level].transpose(1, 2).reshape(images * heads, queries, points, 2)
        maps = maps.reshape(images * heads, depth, height, width)
        samples = grid_sample(maps, grid, align_corners=False).unflatten(0, (images, heads))
        total = total + (samples * weights[:, :, :, level].transpose(1, 2)[:, :, None]).sum(4)
    return [total.permute(0, 3, 1, 2).flatten(2).to(operands[0].dtype)]


class _Level(NamedTuple):
    """One level's share of some operands. Samples are `[B, head, channel, corner, Q * P]`."""

    table: Tensor
    pixels: Tensor
    # In pixels.
    down: Tensor
    across: Tensor
    weight: Tensor


def _levels(params: Params, *each: Operands) -> Iterator[tuple[Corners, list[_Level]]]:
    """For each level: where the first operands sample, and what all of them hold there."""
    for level, (start, height, width) in enumerate(levels_of(params)):
        shares: list[_Level] = []
        for value, locations, weights in each:
            x, y, weight = (
                samples[:, :, :, level].transpose(1, 2).flatten(2)[:, :, None, None]
                for samples in (*locations.unbind(5), weights)
            )
            if not shares:
                corners = Corners(y * height - 0.5, x * width - 0.5, height, width)
            table = pad(value.narrow(1, start, height * width).permute(0, 2, 3, 1), (0, 1))
            shares.append(_Level(table, corners.read(table), y * height, x * width, weight))
        yield corners, shares


def _moved(corners: Corners, at: _Level, dot: _Level) -> tuple[Tensor, Tensor]:
    """The tangents of the corners' shares, without and with the sample's weight."""
    shares = corners.y_slopes * dot.down + corners.x_slopes * dot.across
    return shares, shares * at.weight + corners.weights * dot.weight


def tangent(operands: Operands, dots: Operands, params: Params) -> Tensor:
    total, (_, queries, _, _, points) = operands[0].new_zeros(()), operands[2].shape
    for corners, (at, dot) in _levels(params, operands, dots):
        terms = _moved(corners, at, dot)[1] * at.pixels + corners.weights * at.weight * dot.pixels
        total = total + terms.sum(3).unflatten(3, (queries, points)).sum(4)
    return total.permute(0, 3, 1, 2).flatten(2)


class _Gradients:
    """Collects the operands' gradients, or their tangents, a level at a time."""

    def __init__(self, grad: Tensor, operands: Operands, params: Params) -> None:
        self._shape, self._levels = operands[2].shape, iter(levels_of(params))
        pull = grad.unflatten(2, operands[0].shape[2:]).permute(0, 2, 3, 1)[:, :, :, None, :, None]
        self.pull = pull.expand(*pull.shape[:5], self._shape[4]).flatten(4)
        self._parts: list[tuple[Tensor, Tensor]] = []

    def gain(self, level: _Level) -> Tensor:
        """The gradient of each corner's weighted share."""
        return (self.pull * level.pixels).sum(2, keepdim=True)

    def add(self, corners: Corners, level: _Level, shares: Tensor, *of_samples: Tensor) -> None:
        """`of_samples` are each corner's terms for x, y and the weight."""
        _, height, width = next(self._levels)
        table = corners.add(torch.zeros_like(level.table), shares * self.pull)
        x, y, weight = (terms.sum((2, 3)) for terms in of_samples)
        self._parts.append((table[..., :-1], torch.stack([x * width, y * height, weight], 3)))

    def joined(self) -> list[Tensor]:
        tables, samples = zip(*self._parts, strict=True)
        found = torch.stack(samples, 2).unflatten(3, (self._shape[1], self._shape[4]))
        found = found.permute(0, 3, 1, 2, 4, 5)
        return [torch.cat(tables, 3).permute(0, 3, 1, 2), found[..., :2], found[..., 2]]


def backward(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    if operands[0].shape[3] == 0:  # No sample is used, so a NaN one spoils nothing.
        return [torch.zeros_like(operand) for operand in operands[:3]]
    *wide, grad = (operand.to(compute_dtype(*operands)) for operand in operands)
    found = _Gradients(grad, wide, params)
    for corners, (at,) in _levels(params, wide):
        gain = found.gain(at)
        of_places = (slopes * at.weight * gain for slopes in (corners.x_slopes, corners.y_slopes))
        found.add(corners, at, corners.weights * at.weight, *of_places, corners.weights * gain)
    return [gradient.to(x.dtype) for gradient, x in zip(found.joined(), operands, strict=False)]


def gradient_tangents(
    grad: Tensor, operands: Operands, dots: Operands, params: Params
) -> list[Tensor]:
    """The derivative of the operands' gradients along `dots`, with `grad` held fixed."""
    found = _Gradients(grad, operands, params)
    for corners, (at, dot) in _levels(params, operands, dots):
        (shares, weighted), gain, gain_dot = (
            _moved(corners, at, dot),
            found.gain(at),
            found.gain(dot),
        )
        of_places = (
            (slopes * dot.weight + corners.twist * other * at.weight) * gain
            + slopes * at.weight * gain_dot
            for slopes, other in ((corners.x_slopes, dot.down), (corners.y_slopes, dot.across))
        )
        found.add(corners, at, weighted, *of_places, shares * gain + corners.weights * gain_dot)
    return found.joined()
