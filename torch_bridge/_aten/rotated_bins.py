"""The pixels that the bins of rotated boxes read, a corner of a sample at a time."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from torch_bridge._aten.boxes import Boxes
from torch_bridge._aten.exact import quotient, repeat
from torch_bridge._aten.rois import Table, most
from xla_ops._kernel import Params
from xla_ops._rotated_geometry import rotation, samples_near_map


def _axis(length: Tensor, bins: int, ratio: int, *frame: Tensor) -> tuple[Tensor, ...]:
    """The range of each bin's samples, its start and size, and its grid. Each is `[K, bins]`."""
    size = quotient(length, bins)
    origin = torch.arange(bins, device=length.device).to(length.dtype) * size - length / 2
    grid = torch.full_like(origin, max(ratio, 0)) + (0 if ratio > 0 else size.ceil().clamp(min=0))
    begin, end = samples_near_map(torch, origin, size, grid, *frame)
    return begin.long(), end.long(), origin, size, grid


def _sample(step: Tensor, *axis: Tensor) -> tuple[Tensor, Tensor]:
    """Its position, and whether there is one."""
    begin, end, origin, size, grid = axis
    along = ((begin + step).to(size.dtype) + 0.5) * size / grid.clamp(min=1)
    return origin + along, begin + step < end


class RotatedBins(Table):
    def __init__(self, boxes: Boxes, params: Params) -> None:
        super().__init__(boxes, params)
        (rows, columns), ratio = params["output_size"], params["sampling_ratio"]
        x, y, width, height = (boxes.corners[:, i : i + 1] for i in range(4))
        cos, sin = rotation(torch, torch.fmod(boxes.degrees, 360))
        extents = [torch.full_like(x, size) for size in boxes.shapes[0][2:]]
        place = x - 0.5, y - 0.5, *extents[::-1]
        self._down = _axis(height, rows, ratio, *place, sin, cos)
        self._across = _axis(width, columns, ratio, *place, cos, -sin)
        first = 1 + boxes.image[:, None] * (boxes.shapes[0][2] * boxes.shapes[0][3])
        self._frame = [c[..., None] for c in (*place, cos, sin, first, boxes.on_map[:, None])]

    def divisor(self) -> Tensor:
        return (self._down[4][:, :, None] * self._across[4][:, None]).clamp(min=1)[..., None]

    def visit(
        self, step: Callable[..., tuple[Tensor, ...]], state: Sequence[Tensor], constant: Tensor
    ) -> Sequence[Tensor]:
        carried = len(state)

        def body(tap: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
            constant, across, x, y, width, height, cos, sin, first, on_map, *axes = rest[carried:]
            v, has_row = (array[:, :, None] for array in _sample(tap // 4 // across, *axes[:5]))
            u, has_column = (array[:, None] for array in _sample(tap // 4 % across, *axes[5:]))
            at = y + (v * cos - u * sin), x + (u * cos + v * sin)
            pixel, weight = torch.zeros_like(first), (has_row & has_column & on_map).to(u.dtype)
            for where, extent, side in zip(
                at, (height, width), (tap // 2 % 2, tap % 2), strict=True
            ):
                weight = torch.where((where >= -1) & (where <= extent), weight, 0)
                where = torch.minimum(where.clamp(min=0), extent - 1)
                fraction = where - where.floor()
                weight = weight * torch.where(side == 0, 1 - fraction, fraction)
                pixel = pixel * extent.long() + where.long() + side
            row = torch.where(weight != 0, first + pixel, 0)
            return step(row, pixel, weight, constant, *rest[:carried])

        down, across = (most(axis[1] - axis[0]) for axis in (self._down, self._across))
        constants = constant, across, *self._frame, *self._down, *self._across
        return repeat(4 * down * across, body, state, constants)
