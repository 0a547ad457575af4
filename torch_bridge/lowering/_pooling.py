"""Pooling over the last axes."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from torch_bridge._typing import Function, Ints, PyTree
from torch_bridge.lowering._table import each_axis, is_inexact, lowers, widened


class _Windows:
    def __init__(self, sides: Sequence[int], kernel: Ints, *settings: Any) -> None:
        stride, padding, dilation, ceil_mode = settings
        self.kernel, self.stride, self.padding, self.dilation = (
            each_axis(sizes, len(sides)) for sizes in (kernel, stride or kernel, padding, dilation)
        )
        self.pads, self.starts = [], []
        for side, k, s, p, d in zip(
            sides, self.kernel, self.stride, self.padding, self.dilation, strict=True
        ):
            reach = (k - 1) * d + 1
            last = (side + 2 * p - reach + (s - 1) * ceil_mode) // s
            last -= ceil_mode and last * s >= side + p  # No window starts in the padding after.
            self.pads.append((p, max(last * s + reach - side - p, 0)))
            self.starts.append(np.arange(last + 1) * s - p)

    def reduce(self, x: PyTree, start: PyTree, combine: Function) -> Any:
        ones = (1,) * (jax.tree.leaves(x)[0].ndim - len(self.kernel))
        pads = [(0, 0)] * len(ones) + self.pads
        window, stride, dilation = (ones + s for s in (self.kernel, self.stride, self.dilation))
        return jax.lax.reduce_window(x, start, combine, window, stride, pads, None, dilation)

    def taps(self, x: Array, fill: ArrayLike) -> list[Array]:
        """For each place in the window, in order, the element there of every window."""
        padded = jnp.pad(x, [(0, 0)] * (x.ndim - len(self.pads)) + self.pads, constant_values=fill)
        axes = zip(self.kernel, self.stride, self.dilation, self.starts, strict=True)
        each = [
            [slice(i * d, i * d + (len(starts) - 1) * s + 1, s) for i in range(k)]
            for k, s, d, starts in axes
        ]
        return [padded[..., *slices] for slices in itertools.product(*each)]


def _maximum_of_taps(windows: _Windows, x: Array, lowest: np.ndarray) -> Array:
    """Its gradient is several times as fast on the CPU as that of `reduce_window`."""
    inside = windows.taps(jnp.ones(x.shape[-len(windows.kernel) :], bool), False)
    (best, *taps), has_begun = windows.taps(x, lowest), inside[0]
    for tap, is_inside in zip(taps, inside[1:], strict=True):
        is_first = jnp.broadcast_to(~has_begun, tap.shape)
        best = jnp.where(is_first | (tap > best) | (tap != tap), tap, best)
        has_begun |= is_inside
    return best


def _first_maximum(a: tuple[Array, Array], b: tuple[Array, Array]) -> tuple[Array, Array]:
    ahead = (a[0] > b[0]) | (a[0] != a[0]) | (a[0] == b[0]) & (a[1] < b[1])
    return jnp.where(ahead, a[0], b[0]), jnp.where(ahead, a[1], b[1])


def _max_pool(
    rank: int,
    x: Array,
    kernel: Ints,
    stride: Ints = (),
    padding: int | Ints = 0,
    dilation: int | Ints = 1,
    ceil_mode: bool = False,
) -> tuple[Array, Array]:
    sides = x.shape[-rank:]
    windows = _Windows(sides, kernel, stride, padding, dilation, ceil_mode)
    lowest = np.array(-np.inf if is_inexact(x) else jnp.iinfo(x).min, x.dtype)
    places = jnp.broadcast_to(jnp.arange(math.prod(sides), dtype=jnp.int32).reshape(sides), x.shape)
    start = lowest, np.int32(math.prod(sides))
    index = windows.reduce((jax.lax.stop_gradient(x), places), start, _first_maximum)[1]
    if math.prod(windows.kernel) <= 9:  # XLA drops the indices if nothing reads them.
        return _maximum_of_taps(windows, x, lowest), index
    if max(windows.dilation) == 1:
        return windows.reduce(x, lowest, jax.lax.max), index
    flat, at = (jax.lax.collapse(array, x.ndim - rank) for array in (x, index))
    return jnp.take_along_axis(flat, at, -1, fill_value=lowest.item()).reshape(index.shape), index


def _average_pool(
    rank: int,
    x: Array,
    kernel: Ints,
    stride: Ints = (),
    padding: int | Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor: int | None = None,
) -> Array:
    x, sides = widened(x), x.shape[-rank:]
    windows = _Windows(sides, kernel, stride, padding, 1, ceil_mode)
    margins = windows.padding if count_include_pad else (0,) * rank
    counts = [
        np.minimum(starts + k, side + margin) - np.maximum(starts, -margin)
        for starts, k, side, margin in zip(
            windows.starts, windows.kernel, sides, margins, strict=True
        )
    ]
    sums = windows.reduce(x, np.zeros((), x.dtype), jax.lax.add)
    return sums / jnp.asarray(divisor or functools.reduce(np.multiply.outer, counts), x.dtype)


def _adaptive_bins(side: int, bins: int) -> np.ndarray:
    """`[bins, widest]` pixels. A narrow bin ends with -1."""
    begin, end = np.arange(bins) * side // bins, -(-np.arange(1, bins + 1) * side // bins)
    pixels = begin[:, None] + np.arange((end - begin).max(initial=1))
    return np.where(pixels < end[:, None], pixels, -1)


@lowers("_adaptive_avg_pool2d _adaptive_avg_pool3d")
def _adaptive_average_pool(x: Array, size: Sequence[int]) -> Array:
    x = widened(x)
    for axis, bins in enumerate(size, x.ndim - len(size)):
        pixels = _adaptive_bins(x.shape[axis], bins)
        counts = (pixels >= 0).reshape(*pixels.shape, *[1] * (x.ndim - axis - 1))
        x = jnp.take(x, pixels, axis).mean(axis + 1, where=counts)
    return x


@lowers("adaptive_max_pool2d adaptive_max_pool3d")
def _adaptive_max_pool(x: Array, size: Sequence[int]) -> tuple[Array, Array]:
    sides = x.shape[-len(size) :]
    places: np.ndarray = np.zeros((1, 1), np.int32)  # [bin, pixel of it]
    for side, bins in zip(sides, size, strict=True):
        pixels = np.maximum.accumulate(_adaptive_bins(side, bins), 1)
        places = places[:, None, :, None] * side + pixels[:, None]
        places = places.reshape(-1, places.shape[2] * places.shape[3])
    flat = jax.lax.collapse(x, x.ndim - len(size))
    index = jnp.asarray(places)[np.arange(len(places)), flat[..., places].argmax(-1)]
    shape = *flat.shape[:-1], *size
    return jnp.take_along_axis(flat, index, -1).reshape(shape), index.reshape(shape)


for _rank in (2, 3):
    lowers(f"max_pool{_rank}d_with_indices")(functools.partial(_max_pool, _rank))
    lowers(f"avg_pool{_rank}d")(functools.partial(_average_pool, _rank))
