"""Its masks. Stock resizes each to the whole image and then crops it. We resize only the crop."""

import bisect
import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from torch_bridge._accelerate.choice import FULL_FLOATS
from torch_bridge._accelerate.site import Site
from torch_bridge._typing import Args

# The prototypes have a quarter of the input's resolution.
_STRIDE = 4
# In all masks together. With fewer, stock is as fast.
LEAST_PIXELS = 2**21


class _Axis:
    """A linear resampling: `weights` is `[after, before]`."""

    def __init__(self, weights: Tensor) -> None:
        self.weights, reads = weights.contiguous(), (weights > 0).byte()
        self._first = reads.argmax(1).tolist()
        self._end = (reads.shape[1] - reads.flip(1).argmax(1)).tolist()

    def window(self, low: float, high: float) -> tuple[slice, slice]:
        """The pixels from `low` to below `high`, and those that they read."""
        begin, end = (bisect.bisect_left(range(len(self._first)), at) for at in (low, high))
        if begin >= end:
            return slice(0), slice(0)
        return slice(begin, end), slice(self._first[begin], self._end[end - 1])


def _resized(weights: Tensor, size: int) -> Tensor:
    return interpolate(weights.T[None], size, mode="linear")[0].T


def _identity(size: int) -> Tensor:
    return torch.eye(size, dtype=torch.float32, device="cpu")


def _is_served(protos: Tensor, masks_in: Tensor, bboxes: Tensor, shape: Any) -> bool:
    if not all(x.is_cpu for x in (protos, masks_in, bboxes)) or torch.is_autocast_enabled("cpu"):
        return False
    if not (
        isinstance(shape, (tuple, list)) and [*map(type, shape)] == [int, int] and min(shape) > 0
    ):
        return False
    if protos.dim() != 3 or masks_in.shape[1:] != protos.shape[:1] or not protos.numel():
        return False
    are_floats = masks_in.dtype == torch.float32 and bboxes.dtype in FULL_FLOATS
    return are_floats and bboxes.shape == (len(masks_in), 4) and not bboxes.isnan().any()


def _drawn(protos: Tensor, masks_in: Tensor, bboxes: Tensor, down: Tensor, across: Tensor) -> Any:
    logits = (masks_in.detach() @ protos.detach().float().flatten(1)).unflatten(1, protos.shape[1:])
    if not logits.sum().isfinite():
        return NotImplemented
    masks = logits.new_zeros((len(logits), len(down), len(across)), dtype=torch.uint8)
    vertical, horizontal = _Axis(down), _Axis(across)
    for mask, small, (x1, y1, x2, y2) in zip(
        masks.view(torch.bool), logits, bboxes.tolist(), strict=True
    ):
        rows, columns = vertical.window(y1, y2), horizontal.window(x1, x2)
        crop = vertical.weights[rows] @ small[rows[1], columns[1]] @ horizontal.weights[columns].T
        torch.gt(crop, 0, out=mask[rows[0], columns[0]])
    return masks


def _process_mask(
    protos: Tensor, masks_in: Tensor, bboxes: Tensor, shape: Any, upsample: bool
) -> Any:
    if not (upsample and _is_served(protos, masks_in, bboxes, shape)):
        return NotImplemented
    return _drawn(protos, masks_in, bboxes, *map(_resized, map(_identity, protos.shape[1:]), shape))


def _process_mask_native(protos: Tensor, masks_in: Tensor, bboxes: Tensor, shape: Any) -> Any:
    """The letterbox is cut off at the coarsest resolution at which its edges are whole."""
    if not _is_served(protos, masks_in, bboxes, shape):
        return NotImplemented
    axes = [*zip(protos.shape[1:], shape, strict=True)]

    def contents(factor: int) -> list[tuple[int, int]]:
        """The start and the length of the image along each axis."""
        gain = min(factor * side / size for side, size in axes)
        lengths = [(factor * side, max(round(size * gain), 1)) for side, size in axes]
        return [((whole - length) // 2, length) for whole, length in lengths]

    factor = _STRIDE // math.gcd(_STRIDE, *(n for axis in contents(_STRIDE) for n in axis))
    weights = [
        _resized(_resized(_identity(side), factor * side)[start : start + length], size)
        for (side, size), (start, length) in zip(axes, contents(factor), strict=True)
    ]
    return _drawn(protos, masks_in, bboxes, *weights)


def swap_masks(site: Site) -> None:
    is_unpatched = site.unpatched("crop_mask", "scale_masks")

    def samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
        for shape in ((24, 32), (16, 32), (20, 32), (45, 31)):
            yield (
                rand(3, 6, 8) - 0.5,
                rand(4, 3),
                20 * rand(4, 2, 2).cumsum(1).flatten(1) - 3,
                shape,
            )

    def wants(_: object, masks_in: Any, __: object, shape: Any, *rest: object) -> bool:
        """Each mask has a fixed cost too."""
        is_size = isinstance(shape, (tuple, list)) and all(type(n) is int for n in shape)
        pixels = (
            math.prod(shape) if is_size and isinstance(masks_in, Tensor) and masks_in.dim() else 0
        )
        return (
            32 * pixels > LEAST_PIXELS and len(masks_in) * pixels > LEAST_PIXELS and is_unpatched()
        )

    site.swap(
        "process_mask", _process_mask, lambda rand: [(*x, True) for x in samples(rand)], wants
    )
    site.swap("process_mask_native", _process_mask_native, samples, wants)
