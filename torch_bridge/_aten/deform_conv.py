"""`deform_conv2d` and its derivatives, a tap of the kernel at a time.

No array is larger than the four corners of one tap's samples, and no branch depends on the batch,
the map's size or any value. The arguments must have passed the kernel's checks.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from torch_bridge._aten.corners import Corners
from torch_bridge._aten.exact import compute_dtype
from xla_ops._kernel import Params


class Operands(NamedTuple):
    """The operator's tensors in the compute type, or a tangent or gradient for each."""

    input: Tensor
    weight: Tensor
    offset: Tensor
    mask: Tensor
    bias: Tensor


class Settings(NamedTuple):
    """The operator's other arguments."""

    stride_h: int
    stride_w: int
    pad_h: int
    pad_w: int
    dilation_h: int
    dilation_w: int
    groups: int
    offset_groups: int
    use_mask: bool


class _Tap(NamedTuple):
    """One tap's share of some operands. Samples are `[N, offset group, channel, corner, P]`."""

    pixels: Tensor
    weight: Tensor
    down: Tensor
    across: Tensor
    mask: Tensor | float


def _table(input: Tensor, settings: Settings) -> Tensor:
    """`[N, offset group, channel, pixel]`, with a last pixel of 0 for corners off the map."""
    groups = settings.offset_groups
    planes = input.flatten(2).unflatten(1, (groups, input.shape[1] // groups))
    return torch.nn.functional.pad(planes, (0, 1))


def _taps(settings: Settings, *each: Operands) -> Iterator[tuple[Corners, list[_Tap]]]:
    """For each tap: where the first operands sample, and what all of them hold there."""
    input, weight, offset, *_ = each[0]
    tables, (rows, columns) = [_table(given.input, settings) for given in each], weight.shape[2:]
    taps, groups, width = rows * columns, settings.groups, offset.shape[3]
    pixel = torch.arange(offset.shape[2] * width, device=offset.device)
    top = pixel // width * settings.stride_h - settings.pad_h
    left = pixel % width * settings.stride_w - settings.pad_w

    def of_groups(maps: Tensor, first: int, step: int) -> Tensor:
        return maps[:, first::step].flatten(2)[:, :, None, None]

    for tap in range(taps):
        i, j = divmod(tap, columns)
        moves = [[of_groups(o.offset, 2 * tap + axis, 2 * taps) for axis in (0, 1)] for o in each]
        y = (top + i * settings.dilation_h).to(offset.dtype) + moves[0][0]
        x = (left + j * settings.dilation_w).to(offset.dtype) + moves[0][1]
        corners = Corners(y, x, input.shape[2], input.shape[3])
        shares = [
            _Tap(
                corners.read(table),
                given.weight[:, :, i, j].unflatten(0, (groups, weight.shape[0] // groups)),
                down,
                across,
                of_groups(given.mask, tap, taps) if settings.use_mask else float(given is each[0]),
            )
            for given, table, (down, across) in zip(each, tables, moves, strict=True)
        ]
        yield corners, shares


def _regrouped(array: Tensor, groups: int) -> Tensor:
    """`[N, groups, channel, P]` from the same with other groups."""
    return array.flatten(1, 2).unflatten(1, (groups, array.shape[1] * array.shape[2] // groups))


def _samples(factors: Tensor, pixels: Tensor, settings: Settings) -> Tensor:
    return _regrouped((factors * pixels).sum(3), settings.groups)


def _as_maps(products: Tensor, offset: Tensor) -> Tensor:
    return products.flatten(1, 2).unflatten(2, offset.shape[2:])


def _moved(corners: Corners, tap: _Tap, dot: _Tap) -> tuple[Tensor, Tensor, Tensor]:
    """The corners' masked weights, and the tangents of the weights without and with the mask."""
    weights_dot = corners.y_slopes * dot.down + corners.x_slopes * dot.across
    masked_dot = weights_dot * tap.mask + corners.weights * dot.mask
    return corners.weights * tap.mask, weights_dot, masked_dot


def deform_conv2d(operands: Operands, settings: Settings) -> Tensor:
    total = operands.input.new_zeros(())
    for corners, (tap,) in _taps(settings, operands):
        total = total + tap.weight @ _samples(corners.weights * tap.mask, tap.pixels, settings)
    return _as_maps(total, operands.offset) + operands.bias[:, None, None]


def tangent(operands: Operands, dots: Operands, settings: Settings) -> Tensor:
    """The result's derivative along `dots`."""
    total = operands.input.new_zeros(())
    for corners, (tap, dot) in _taps(settings, operands, dots):
        masked, _, masked_dot = _moved(corners, tap, dot)
        moved = _samples(masked_dot, tap.pixels, settings) + _samples(masked, dot.pixels, settings)
        total = total + tap.weight @ moved
    linear = deform_conv2d(operands._replace(weight=dots.weight, bias=dots.bias), settings)
    return linear + _as_maps(total, operands.offset)


class _Gradients:
    """Collects the operands' gradients, or their tangents, a tap at a time."""

    def __init__(self, grad: Tensor, operands: Operands, settings: Settings) -> None:
        self._operands, self._settings = operands, settings
        self.grad = _regrouped(grad.flatten(2)[:, None], settings.groups)
        self.table = torch.zeros_like(_table(operands.input, settings))
        self.weights: list[Tensor] = []
        self.offsets: list[Tensor] = []
        self.masks: list[Tensor] = []

    def of_samples(self, weight: Tensor) -> Tensor:
        return _regrouped(weight.mT @ self.grad, self._settings.offset_groups)[:, :, :, None]

    def joined(self, bias: Tensor) -> Operands:
        input, weight, offset, mask, _ = self._operands
        use_mask = self._settings.use_mask
        return Operands(
            self.table[..., :-1].reshape(input.shape),
            torch.stack(self.weights, 3).reshape(weight.shape),
            torch.stack(self.offsets, 2).reshape(offset.shape),
            torch.stack(self.masks, 2).reshape(mask.shape) if use_mask else torch.zeros_like(mask),
            bias,
        )


def gradients(grad: Tensor, operands: Operands, settings: Settings) -> Operands:
    found = _Gradients(grad, operands, settings)
    for corners, (tap,) in _taps(settings, operands):
        masked, pull = corners.weights * tap.mask, found.of_samples(tap.weight)
        found.weights.append((found.grad @ _samples(masked, tap.pixels, settings).mT).sum(0))
        found.table = corners.add(found.table, masked * pull)
        gain = (pull * tap.pixels).sum(2, keepdim=True)
        found.masks.append((corners.weights * gain).sum((2, 3)))
        for slopes in (corners.y_slopes, corners.x_slopes):
            found.offsets.append((slopes * tap.mask * gain).sum((2, 3)))
    return found.joined(grad.sum((0, 2, 3)))


def gradient_tangents(
    grad: Tensor, operands: Operands, dots: Operands, settings: Settings
) -> Operands:
    """The derivative of the operands' gradients along `dots`, with `grad` held fixed."""
    found = _Gradients(grad, operands, settings)
    for corners, (tap, dot) in _taps(settings, operands, dots):
        masked, weights_dot, masked_dot = _moved(corners, tap, dot)
        moved = _samples(masked_dot, tap.pixels, settings) + _samples(masked, dot.pixels, settings)
        found.weights.append((found.grad @ moved.mT).sum(0))
        pull, pull_dot = found.of_samples(tap.weight), found.of_samples(dot.weight)
        found.table = corners.add(found.table, masked_dot * pull + masked * pull_dot)
        # The gradient of each corner's masked weight, and its tangent.
        gain = (pull * tap.pixels).sum(2, keepdim=True)
        gain_dot = (pull_dot * tap.pixels + pull * dot.pixels).sum(2, keepdim=True)
        found.masks.append((weights_dot * gain + corners.weights * gain_dot).sum((2, 3)))
        for slopes, other in ((corners.y_slopes, dot.across), (corners.x_slopes, dot.down)):
            slopes_dot = slopes * dot.mask + corners.twist * other * tap.mask
            found.offsets.append((slopes_dot * gain + slopes * tap.mask * gain_dot).sum((2, 3)))
    return found.joined(torch.zeros_like(operands.bias))


def _of_kernel_call(operands: Sequence[Tensor], params: Params) -> tuple[Operands, Settings]:
    input, offset, weight, *mask, bias = (t.to(compute_dtype(*operands)) for t in operands)
    window = [params[f"{name}_{axis}"] for name in ("stride", "pad", "dilation") for axis in "hw"]
    groups = weight.shape[0], offset.shape[1] // (2 * weight.shape[3] * weight.shape[4])
    return (
        Operands(input, weight.flatten(0, 1), offset, mask[0] if mask else bias, bias),
        Settings(*window, *groups, bool(mask)),  # type: ignore[call-arg]
    )


def forward(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    return [deform_conv2d(*_of_kernel_call(operands, params)).to(operands[0].dtype)]


def backward(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    *inputs, grad = operands
    if inputs[0].shape[1] == 0:  # No sample is used, so a NaN one spoils nothing.
        inputs[1] = torch.zeros_like(inputs[1])
    wide, settings = _of_kernel_call(inputs, params)
    found = gradients(grad.to(wide.input.dtype), wide, settings)
    mask = [found.mask] if settings.use_mask else []
    results = found.input, found.offset, found.weight.view(inputs[2].shape), *mask, found.bias
    return [gradient.to(input.dtype) for gradient, input in zip(results, inputs, strict=True)]
