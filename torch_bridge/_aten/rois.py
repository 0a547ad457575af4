"""The RoI kernels. One loop visits a pixel of every bin at each step, so that no array is larger
than the maps or the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_bridge._aten.bins import Bilinear, WholePixels
from torch_bridge._aten.boxes import Boxes
from torch_bridge._aten.exact import compute_dtype, repeat
from xla_ops._kernel import Params

Geometry = Bilinear | WholePixels


def most(counts: Tensor) -> Tensor:
    return pad(counts.flatten(), (0, 1)).amax(0)


class Table:
    """The maps as a table with a row of channels for each pixel.

    A position-sensitive operator has a row for each bin of each pixel. Row 0 is zeros.
    """

    def __init__(self, boxes: Boxes, params: Params, sensitive: bool = False) -> None:
        self.boxes = boxes
        rows, columns = params["output_size"]
        self.slots = rows * columns if sensitive else 1
        self.channels = boxes.shapes[0][1] // self.slots
        self.block = (boxes.corners.shape[0], rows, columns, self.channels)

    def table(self, maps: Sequence[Tensor]) -> Tensor:
        parts = [
            level.reshape(n, self.channels, self.slots, h * w)
            .permute(0, 3, 2, 1)
            .reshape(n * h * w * self.slots, self.channels)
            for level, (n, _, h, w) in zip(maps, self.boxes.shapes, strict=True)
        ]
        return torch.cat([parts[0].new_zeros(1, self.channels), *parts])

    def maps(self, table: Tensor) -> list[Tensor]:
        return [
            table.narrow(0, 1 + start * self.slots, n * h * w * self.slots)
            .reshape(n, h * w, self.slots, self.channels)
            .permute(0, 3, 2, 1)
            .reshape(n, c, h, w)
            for start, (n, c, h, w) in zip(self.boxes.starts(), self.boxes.shapes, strict=False)
        ]


class Bins(Table):
    """The bins of upright boxes."""

    def __init__(
        self, boxes: Boxes, params: Params, geometry: Geometry, sensitive: bool = False
    ) -> None:
        super().__init__(boxes, params, sensitive)
        self.geometry, (rows, columns) = geometry, params["output_size"]
        height, width = (boxes.of_level([s[axis] for s in boxes.shapes]) for axis in (2, 3))
        x1, y1, x2, y2 = (boxes.corners[:, i : i + 1] for i in range(4))
        self.down = geometry.axis(y1, y2, height[:, None], rows)
        self.across = geometry.axis(x1, x2, width[:, None], columns)
        first = boxes.of_level(boxes.starts()[:-1]) + boxes.image * height * width
        slot = torch.arange(rows * columns, device=first.device).view(rows, columns)
        # The row of each bin's pixel 0, and how many rows each pixel takes.
        self._first = 1 + first[:, None, None] * self.slots + (slot if sensitive else 0)
        self._pitch = torch.full_like(first, self.slots)[:, None, None]
        self._width = width[:, None, None]

    def divisor(self) -> Tensor:
        both = self.down.divisor[:, :, None] * self.across.divisor[:, None]
        return both.clamp(min=1)[..., None]

    def visit(
        self, step: Callable[..., tuple[Tensor, ...]], state: Sequence[Tensor], constant: Tensor
    ) -> Sequence[Tensor]:
        """Calls `step(row, pixel, weight, constant, *state)` on `[K, PH, PW]`, row by row."""
        at, carried, each = self.geometry.at, len(state), len(self.down.state)

        def body(index: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
            constant, across, first, pitch, width, on_map, *axes = rest[carried:]
            y, y_weight = at(index // across, *axes[:each])
            x, x_weight = at(index % across, *axes[each:])
            weight = torch.where(on_map, y_weight[:, :, None] * x_weight[:, None], 0)
            pixel = y[:, :, None] * width + x[:, None]
            row = torch.where(weight != 0, first + pixel * pitch, 0)
            return step(row, pixel, weight, constant, *rest[:carried])

        across, on_map = most(self.across.steps), self.boxes.on_map[:, None, None]
        constants = constant, across, self._first, self._pitch, self._width, on_map
        axes = *self.down.state, *self.across.state
        return repeat(most(self.down.steps) * across, body, state, [*constants, *axes])


@dataclass(frozen=True)
class WeightedMean:
    """An operator whose bins are weighted means of pixels, and its transpose."""

    # (boxes, params) -> Bins, or whatever visits pixels as they do
    make_bins: Callable[[Boxes, Params], Any]

    def forward(self, operands: Sequence[Tensor], params: Params) -> list[Tensor]:
        bins, maps = self._bins(operands, params), operands[1:]

        def add(
            row: Tensor, _: Tensor, weight: Tensor, table: Tensor, sums: Tensor
        ) -> tuple[Tensor]:
            return (sums + weight[..., None] * table[row].to(sums.dtype),)

        (sums,) = bins.visit(add, [bins.boxes.fill.new_zeros(bins.block)], bins.table(maps))
        return [bins.boxes.filled(sums / bins.divisor()).to(maps[0].dtype).permute(0, 3, 1, 2)]

    def backward(self, operands: Sequence[Tensor], params: Params) -> list[Tensor]:
        bins, grad = self._bins(operands, params), operands[1]
        shares = grad.permute(0, 2, 3, 1).to(bins.boxes.fill.dtype) / bins.divisor()

        def add(
            row: Tensor, _: Tensor, weight: Tensor, shares: Tensor, table: Tensor
        ) -> tuple[Tensor]:
            terms = (weight[..., None] * shares).flatten(0, 2)
            return (table.scatter_add(0, row.flatten()[:, None].expand_as(terms), terms),)

        zeros = shares.new_zeros(1 + bins.boxes.starts()[-1] * bins.slots, bins.channels)
        return bins.maps(bins.visit(add, [zeros], shares.contiguous())[0].to(grad.dtype))

    def _bins(self, operands: Sequence[Tensor], params: Params) -> Any:
        return self.make_bins(Boxes(operands[0], operands[1:], params), params)


BILINEAR_MEAN = WeightedMean(
    lambda boxes, params: Bins(boxes, params, Bilinear(params["sampling_ratio"], params["aligned"]))
)


def maxima(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    """(rois, input) -> (output, argmax)"""
    rois, input = operands
    bins = Bins(Boxes(rois, [input], params), params, WholePixels(0))

    def compare(
        row: Tensor, pixel: Tensor, _: Tensor, table: Tensor, *state: Tensor
    ) -> tuple[Tensor, ...]:
        (best, argmax), here = state, table[row].to(state[0].dtype)
        wins = (row != 0)[..., None] & ((here > best) | (argmax < 0) & (here == here))
        return torch.where(wins, here, best), torch.where(wins, pixel[..., None].int(), argmax)

    zeros = bins.boxes.fill.new_zeros(bins.block)
    nothing = zeros, torch.full_like(zeros, -1, dtype=torch.int32)
    best, argmax = bins.visit(compare, nothing, bins.table([input]))
    return [r.permute(0, 3, 1, 2) for r in (bins.boxes.filled(best).to(input.dtype), argmax)]


def scatter_to_maxima(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    """(rois, grad, argmax) -> (input gradient)"""
    rois, grad, argmax = operands
    boxes = Boxes(rois, [grad], params)
    images, channels, height, width = shape = boxes.shapes[0]
    planes = boxes.image[:, None] * channels + torch.arange(channels, device=grad.device)
    counts = boxes.on_map[:, None, None, None] & (argmax >= 0) & (argmax < height * width)
    places = torch.where(counts, 1 + planes[:, :, None, None] * (height * width) + argmax, 0)
    terms = grad.to(compute_dtype(rois, grad)).flatten()
    sums = terms.new_zeros(1 + images * channels * height * width)
    return [sums.scatter_add(0, places.flatten(), terms)[1:].reshape(shape).to(grad.dtype)]
