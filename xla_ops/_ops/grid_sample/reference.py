"""`grid_sample`'s settings and reference form. ffi/grid_sample/geometry.h has the rules."""

import functools
import itertools
import math
import operator
from dataclasses import dataclass
from typing import Literal, get_args

from xla_ops._ops.bilinear import as_table, read_or_zero
from xla_ops.extend.arrays import INDEX, Array, Dim, Namespace
from xla_ops.extend.checks import bad_argument, check_choice
from xla_ops.extend.operator import Attribute, Settings

OP = "grid_sample"
# In the order of PyTorch's numbers for them, which the handler takes too.
Mode = Literal["bilinear", "nearest", "bicubic"]
Padding = Literal["zeros", "border", "reflection"]
# Past this many pixels from the map, no tap of any mode is on it.
_REACH = 4


@dataclass(unsafe_hash=True)
class Sampling(Settings):
    spatial_rank: int
    mode: Mode
    padding_mode: Padding
    align_corners: bool

    def __post_init__(self) -> None:
        check_choice(OP, "mode", self.mode, _MODES)
        check_choice(OP, "padding_mode", self.padding_mode, _PADDINGS)
        if self.spatial_rank not in (2, 3):
            raise bad_argument(OP, "input", "have 4 or 5 axes", self.spatial_rank + 2)
        if self.mode == "bicubic" and self.spatial_rank == 3:
            raise bad_argument(OP, "input", 'have 4 axes for mode="bicubic"', 5)

    def attributes(self) -> dict[str, Attribute]:
        numbers = _MODES.index(self.mode), _PADDINGS.index(self.padding_mode)
        return {"mode": numbers[0], "padding_mode": numbers[1], "align_corners": self.align_corners}


_MODES, _PADDINGS = get_args(Mode), get_args(Padding)


class _Axis:
    """One axis of the map. All that it takes and gives is `[N, P]`."""

    def __init__(self, xp: Namespace, sampling: Sampling, side: Dim, like: Array) -> None:
        self.xp, self.sampling, self.last = xp, sampling, xp.full((), side - 1, like)
        self.span = self.last if sampling.align_corners else self.last + 1
        self.shift = 0.0 if sampling.align_corners else 0.5

    def folded(self, at: Array) -> tuple[Array, Array]:
        """Reflected onto the map, and whether that turned it round."""
        xp, distance = self.xp, abs(at + self.shift)
        period = 2 * xp.clip(self.span, 1)
        out = distance - xp.product(xp.floor(xp.quotient(distance, period)), period)
        return xp.minimum(out, period - out) - self.shift, (at < -self.shift) != (
            out > period - out
        )

    def position(self, coordinate: Array) -> tuple[Array, Array, Array]:
        """In pixels; a zero that carries its derivative; and whether it has none, being NaN."""
        xp, given, padding = self.xp, self.xp.fixed(coordinate), self.sampling.padding_mode
        is_finite, slope = abs(given) < math.inf, self.span / 2
        at = xp.where(is_finite, xp.product(given + 1, slope) - self.shift, given)
        is_nan = ~(abs(at) < math.inf) if padding == "reflection" else xp.isnan(at)
        at = xp.where(is_nan, 0, at)
        if padding == "reflection":
            at, is_turned = self.folded(at)
            slope = xp.where(is_turned, -slope, slope)
        reach = _REACH if padding == "zeros" or self.sampling.mode == "bicubic" else 0
        slope = xp.where((at > -reach) & (at < self.last + reach), slope, 0)
        moved = xp.where(is_finite, coordinate, 0) - xp.where(is_finite, given, 0)
        return xp.minimum(xp.clip(at, -reach), self.last + reach), moved * slope, is_nan

    def taps(self, at: Array, moved: Array) -> list[tuple[Array, Array]]:
        """Each pixel that a sample reads, and its share."""
        xp = self.xp
        if self.sampling.mode == "nearest":
            return [(xp.round(at), xp.ones_like(at))]
        cell = xp.floor(at)
        t = moved + (at - cell)
        u = 1 - t
        if self.sampling.mode == "bilinear":
            return [(cell, u), (cell + 1, t)]
        inner = ((1.25 * s - 2.25) * s * s + 1 for s in (t, u))
        shares = -0.75 * t * u * u, *inner, -0.75 * u * t * t
        return [(self.padded(cell + step), share) for step, share in enumerate(shares, -1)]

    def padded(self, pixel: Array) -> Array:
        if self.sampling.padding_mode == "zeros":
            return pixel
        pixel = self.folded(pixel)[0] if self.sampling.padding_mode == "reflection" else pixel
        return self.xp.minimum(self.xp.clip(pixel, 0), self.last)


def sample_grid(xp: Namespace, sampling: Sampling, input: Array, grid: Array) -> list[Array]:
    (images, channels, *sides), out_sides = input.shape, grid.shape[1:-1]
    count = math.prod(out_sides)
    table = as_table(xp, xp.permute(input.reshape(images, channels, math.prod(sides)), 0, 2, 1))
    points, taps, flags = grid.reshape(images, count, len(sides)), [], []
    for number, side in enumerate(sides):
        axis = _Axis(xp, sampling, side, grid)
        at, moved, is_nan = axis.position(xp.pick(points, 2, len(sides) - 1 - number))
        taps.append([(xp.astype(pixel, INDEX), share) for pixel, share in axis.taps(at, moved)])
        flags.append(is_nan)
    is_nan, terms = functools.reduce(operator.or_, flags), []
    for corner in itertools.product(*taps):
        place, on_map = 0, ~is_nan
        for (pixel, _), side in zip(corner, sides, strict=True):
            place, on_map = place * side + pixel, on_map & (pixel >= 0) & (pixel < side)
        weight = functools.reduce(operator.mul, (share for _, share in corner))
        terms.append(read_or_zero(xp, table, place, on_map) * weight.reshape(images, count, 1))
    total = xp.where(is_nan[..., None], math.nan, sum(terms[1:], terms[0]))
    return [xp.permute(total, 0, 2, 1).reshape(images, channels, *out_sides)]
