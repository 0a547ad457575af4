"""`interpolate`, an axis at a time. It picks the pixels that PyTorch picks on the CPU."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import torch
from jax import Array

from torch_bridge._typing import Ints
from torch_bridge.lowering._table import lowers, widened

# The operators that have a lowering here.
NAMES: list[str] = []
# For each output, the pixels that it reads and their weights. Both are [outputs, taps].
Taps = tuple[np.ndarray, np.ndarray]


class _Axis(NamedTuple):
    number: int
    side: int
    out: int
    factor: float | None

    def step(self, align_corners: bool, real: type[np.floating]) -> Any:
        """The pixels from one output to the next."""
        if align_corners:
            return real(self.side - 1) / real(self.out - 1) if self.out > 1 else real(0)
        return real(1 / self.factor) if self.factor else real(self.side) / real(self.out)

    def centres(self, align_corners: bool, real: type[np.floating]) -> np.ndarray:
        at, step = np.arange(self.out, dtype=real), self.step(align_corners, real)
        return at * step if align_corners else step * (at + real(0.5)) - real(0.5)


def _axes(x: Array, size: Any, factors: Any) -> list[_Axis]:
    factors = [*(factors or ()), None, None, None]
    return [
        _Axis(i + 2, side, size[i] if size else int(side * factors[i]), factors[i])
        for i, side in enumerate(x.shape[2:])
    ]


def _nearest(
    name: str, x: Array, size: Ints | None, factors: Sequence[float | None] | None
) -> Array:
    """PyTorch's rule differs with the rank and the size of the result, so it is asked."""
    axes, resize = _axes(x, size, factors), getattr(torch.ops.aten, name).default
    for axis in axes:
        pixels = torch.arange(axis.side, dtype=torch.float32, device="cpu")
        pixels = pixels.view(1, 1, *(axis.side if a is axis else 1 for a in axes))
        # Only whether the other sides pass 128 matters.
        sizes = [a.out if a is axis else min(a.out, 128) for a in axes]
        picked = resize(pixels, sizes, *(a.factor if a is axis else None for a in axes))
        picked = picked[0, 0, *(slice(None) if a is axis else 0 for a in axes)].int().numpy()
        times = axis.out // axis.side
        if np.array_equal(picked, np.arange(axis.side).repeat(times)):
            x = jnp.repeat(x, times, axis.number)
        else:
            x = jnp.take(x, picked, axis.number)
    return x


def _triangle(distance: np.ndarray, _: float) -> np.ndarray:
    return np.maximum(1 - abs(distance), 0)


def _cubic(distance: np.ndarray, a: float) -> np.ndarray:
    """Keys's kernel."""
    d = abs(distance)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
    return np.where(d < 1, near, np.where(d < 2, far, 0))


# The kernel, and how far it reaches.
_Filter = tuple[Callable[[np.ndarray, float], np.ndarray], int]
_TRIANGLE, _CUBIC = (_triangle, 1), (_cubic, 2)


def _point_taps(kind: _Filter, axis: _Axis, align_corners: bool, real: type[np.floating]) -> Taps:
    """A tap off the map reads the border."""
    kernel, reach = kind
    at = axis.centres(align_corners, real)
    at = np.maximum(at, 0) if kind is _TRIANGLE else at
    low = np.minimum(np.floor(at), axis.side - 1)
    steps = np.arange(1 - reach, reach + 1)
    weights = kernel((at - low).clip(0, 1)[:, None] - steps.astype(real), -0.75)
    return (low[:, None] + steps).astype(np.int32).clip(0, axis.side - 1), weights


def _area_taps(kind: _Filter, axis: _Axis, align_corners: bool, real: type[np.floating]) -> Taps:
    """With `antialias`, the kernel widens to cover every pixel, and stops at the border."""
    step = axis.step(align_corners, real)
    width = max(step, real(1))
    centres, reach = step * (np.arange(axis.out, dtype=real) + real(0.5)), kind[1] * width
    first = np.maximum((centres - reach + 0.5).astype(np.int32), 0)
    end = np.minimum((centres + reach + 0.5).astype(np.int32), axis.side)
    pixels = first[:, None] + np.arange((end - first).max(), dtype=np.int32)
    weights = kind[0]((pixels.astype(real) - centres[:, None] + 0.5) / width, -0.5)
    weights = np.where(pixels < end[:, None], weights, 0)
    totals = weights.sum(1, keepdims=True)
    return np.minimum(pixels, end[:, None] - 1), weights / np.where(totals == 0, 1, totals)


def _weighted_sum(x: Array, axis: int, pixels: np.ndarray, weights: np.ndarray) -> Array:
    shape = (-1, *[1] * (x.ndim - axis - 1))
    pairs = zip(pixels.T, weights.astype(x.dtype).T, strict=True)
    return functools.reduce(jnp.add, (w.reshape(shape) * jnp.take(x, p, axis) for p, w in pairs))


def _in_fixed_point(x: Array, axis: int, pixels: np.ndarray, weights: np.ndarray) -> Array:
    """For uint8: weights of 16 bits, merged where taps meet at a border, and one rounding."""
    is_same = pixels[:, :, None] == pixels[:, None]
    is_first = is_same.argmax(2) == np.arange(pixels.shape[1])
    weights = (is_same * weights[:, None]).sum(2) * is_first
    bits = next((b for b in range(22) if int(0.5 + weights.max() * 2 ** (b + 1)) >= 2**15), 22)
    whole = np.trunc(weights * 2**bits + np.copysign(0.5, weights))
    sums = _weighted_sum(x.astype(jnp.int32), axis, pixels, whole)
    return ((sums + (1 << bits - 1)) >> bits).clip(0, 255).astype(jnp.uint8)


def _filtered(
    kind: _Filter,
    taps: Callable[..., Taps],
    x: Array,
    size: Ints | None,
    aligned: bool,
    factors: Sequence[float | None] | None,
) -> Array:
    is_bytes = x.dtype == jnp.uint8
    x = x if is_bytes else widened(x)
    real = np.float64 if is_bytes else x.dtype.type
    for axis in reversed(_axes(x, size, factors)):
        is_copied = kind is _TRIANGLE or is_bytes or taps is _area_taps
        if axis.out != axis.side or not is_copied:
            add_up = _in_fixed_point if is_bytes else _weighted_sum
            x = add_up(x, axis.number, *taps(kind, axis, aligned, real))
    return x


def _define(name: str, resize: Callable[..., Array], settings: int) -> None:
    """The `vec` form has its factors in a list, and the other one by one."""
    NAMES.append(name)
    lowers(f"{name}.vec")(resize)
    lowers(name)(lambda x, *args: resize(x, *args[:settings], args[settings:]))


for _rank in (1, 2, 3):
    for _name in (f"upsample_nearest{_rank}d", f"_upsample_nearest_exact{_rank}d"):
        _define(_name, functools.partial(_nearest, _name), 1)
for _name, _kind, _taps in (
    ("upsample_linear1d", _TRIANGLE, _point_taps),
    ("upsample_bilinear2d", _TRIANGLE, _point_taps),
    ("upsample_trilinear3d", _TRIANGLE, _point_taps),
    ("upsample_bicubic2d", _CUBIC, _point_taps),
    ("_upsample_bilinear2d_aa", _TRIANGLE, _area_taps),
    ("_upsample_bicubic2d_aa", _CUBIC, _area_taps),
):
    _define(_name, functools.partial(_filtered, _kind, _taps), 2)
