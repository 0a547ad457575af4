"""The pixels that each bin reads along one axis, a step at a time. Arrays are `[K, bins]`."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from torch_bridge._aten.exact import quotient


class Axis(NamedTuple):
    # How many each bin needs.
    steps: Tensor
    # A bin's sum is divided by the product of its two, if that is above 0.
    divisor: Tensor
    # What `at` takes after the step.
    state: tuple[Tensor, ...]


def _bin_numbers(like: Tensor, count: int) -> Tensor:
    return torch.arange(count, device=like.device).to(like.dtype)


@dataclass(frozen=True)
class Bilinear:
    """Two steps a sample: the pixel at or before it, and the next."""

    sampling_ratio: int
    aligned: bool

    def axis(self, low: Tensor, high: Tensor, extent: Tensor, bins: int) -> Axis:
        shift = 0.5 if self.aligned else 0.0
        start = low - shift
        length = (high - shift) - start
        size = quotient(length if self.aligned else length.clamp(min=1), bins)
        origin = start + _bin_numbers(low, bins) * size
        grid = torch.full_like(origin, self.sampling_ratio)
        begin, end = torch.zeros_like(origin), grid
        if self.sampling_ratio <= 0:
            # A huge box has too many samples to visit those off the map.
            grid = begin + size.ceil().clamp(min=0)
            density = torch.where(grid > 1, grid / size, 0)
            rounding = 2 + (origin.abs() + grid) * 2**-20
            begin = torch.minimum(((-1 - origin) * density - rounding).clamp(min=0), grid)
            end = torch.minimum((extent.to(low.dtype) - origin) * density + rounding, grid)
        begin, end = begin.long(), end.long()
        return Axis(2 * (end - begin), grid, (begin, end, origin, size, grid.clamp(min=1), extent))

    @staticmethod
    def at(step: Tensor, *state: Tensor) -> tuple[Tensor, Tensor]:
        """The pixel and its weight. A pixel of weight 0 must not be read."""
        begin, end, origin, size, grid, extent = state
        sample, side, real = begin + step // 2, step % 2, origin.dtype
        where = origin + (sample.to(real) + 0.5) * size / grid
        counts = (sample < end) & (where >= -1) & (where <= extent.to(real))
        where = torch.minimum(where.clamp(min=0), (extent - 1).to(real))
        fraction = where - where.floor()
        weight = torch.where(side == 0, 1 - fraction, fraction)
        return where.long() + side, torch.where(counts, weight, 0)


def _round_away_from_zero(x: Tensor) -> Tensor:
    whole = x.long()
    rest = x - whole.to(x.dtype)
    return whole + (rest >= 0.5).long() - (rest <= -0.5).long()


@dataclass(frozen=True)
class WholePixels:
    """`ps_roi_pool` leaves out the pixel at a box's end, and the map's last row and column."""

    left_out: int

    def axis(self, low: Tensor, high: Tensor, extent: Tensor, bins: int) -> Axis:
        start, stop = _round_away_from_zero(low), _round_away_from_zero(high)
        size = quotient((stop - start + (1 - self.left_out)).clamp(min=1).to(low.dtype), bins)
        numbers = _bin_numbers(low, bins)
        begin, end = (
            torch.minimum((start + offset.long()).clamp(min=0), extent - self.left_out)
            for offset in ((numbers * size).floor(), ((numbers + 1) * size).ceil())
        )
        return Axis(end - begin, (end - begin).to(low.dtype), (begin, end, size))

    @staticmethod
    def at(step: Tensor, *state: Tensor) -> tuple[Tensor, Tensor]:
        begin, end, size = state
        return begin + step, (begin + step < end).to(size.dtype)
