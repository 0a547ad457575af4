"""mmcv's deformable and masked convolutions."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import conv2d, pad

from torch_bridge import _torch_private as private
from torch_bridge import ops
from torch_bridge._core.namespace import compute_dtype
from torch_bridge._typing import Ints
from torch_bridge.ops._rois import size_pair
from xla_ops.extend.checks import Size2d, bad_argument, bad_shape

_OP = "deform_conv2d"


def _window(stride: Size2d, padding: Size2d, dilation: Size2d) -> list[tuple[int, int]]:
    named = {"stride": stride, "padding": padding, "dilation": dilation}
    return [size_pair(_OP, name, size) for name, size in named.items()]


def _with_no_slope_at_minus_one(
    offset: Tensor, kernel: Ints, window: Sequence[tuple[int, int]]
) -> Tensor:
    """mmcv gives none to a sample exactly one pixel off the map, as a fresh padded layer has."""
    is_trained = offset.requires_grad or private.is_in_forward_mode()
    if not (is_trained and offset.dim() == 4 and offset.numel()):
        return offset
    counts = [
        (outputs - 1) * stride + (taps - 1) * dilation + 1
        for taps, outputs, stride, _, dilation in zip(
            kernel, offset.shape[2:], *window, strict=True
        )
    ]
    # Where each tap of each output starts is a view of one line of numbers.
    first = -max(window[1])
    line = torch.arange(first, max(counts), dtype=compute_dtype(offset), device=offset.device)
    rows, columns = (
        line.narrow(0, -padding - first, count).unfold(0, (taps - 1) * dilation + 1, stride)
        for count, taps, stride, padding, dilation in zip(counts, kernel, *window, strict=True)
    )
    rows, columns = rows.T[:: window[2][0], None, :, None], columns.T[:: window[2][1], None]
    down, right = offset.detach().unflatten(1, (-1, *kernel, 2)).unbind(4)
    at_edge = torch.stack([down + rows, right + columns], 4) == -1
    return torch.where(at_edge.flatten(1, 4), offset.detach(), offset)


def _convolve(
    input: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    weight: Tensor,
    bias: Tensor | None,
    window: Sequence[tuple[int, int]],
    groups: int,
) -> Tensor:
    """Everything takes the offsets' type, which is how mmcv follows autocast."""
    if input.shape[1] != groups * weight.shape[1]:
        raise bad_argument(
            _OP, "input", f"have {groups * weight.shape[1]} channels", input.shape[1]
        )
    input, weight = input.type_as(offset), weight.type_as(offset)
    mask, bias = (x if x is None else x.type_as(offset) for x in (mask, bias))
    offset = _with_no_slope_at_minus_one(offset, weight.shape[2:], window)
    stride, padding, dilation = window
    return ops.deform_conv2d(
        input, offset, weight, bias, stride, padding, dilation, mask
    ).contiguous()


def deformable(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    stride: Size2d,
    padding: Size2d,
    dilation: Size2d,
    groups: int,
    deform_groups: int,
    bias: bool,
    im2col_step: int,
) -> Tensor:
    if bias is not False:
        raise bad_argument(_OP, "bias", "be False, as in mmcv", bias)
    channels = 2 * deform_groups * weight.shape[2] * weight.shape[3]
    if offset.dim() != 4 or offset.shape[1] != channels:
        raise bad_shape(_OP, "offset", f"[N, {channels}, OH, OW]", offset.shape)
    return _convolve(input, offset, None, weight, None, _window(stride, padding, dilation), groups)


def _start_of(name: str, array: Tensor, *shape: int) -> Tensor:
    """mmcv reads each image's memory from its start. DyHead passes those of a larger map."""
    if array.shape[1:] == shape:
        return array
    count = shape[0] * shape[1] * shape[2]
    if array.dim() != 4 or array.shape[1:].numel() < count:
        raise bad_shape(_OP, name, f"[N, {', '.join(map(str, shape))}]", array.shape)
    return array.flatten(1)[:, :count].unflatten(1, shape)


def modulated(
    input: Tensor,
    offset: Tensor,
    mask: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Size2d,
    padding: Size2d,
    dilation: Size2d,
    groups: int,
    deform_groups: int,
) -> Tensor:
    if input.dim() != 4:
        raise bad_shape(_OP, "input", "[N, C, H, W]", input.shape)
    window, taps = _window(stride, padding, dilation), deform_groups * weight.shape[2:].numel()
    axes = zip(input.shape[2:], weight.shape[2:], *window, strict=True)
    size = [max((n + 2 * p - d * (k - 1) - 1) // s + 1, 0) for n, k, s, p, d in axes]
    offset, mask = (
        _start_of("offset", offset, 2 * taps, *size),
        _start_of("mask", mask, taps, *size),
    )
    return _convolve(input, offset, mask, weight, bias, window, groups)


def masked(
    features: Tensor, mask: Tensor, weight: Tensor, bias: Tensor, padding: Any, stride: Size2d
) -> Tensor:
    """A convolution of one image, which is 0 wherever the mask is not positive."""
    if features.dim() != 4 or len(features) != 1:
        raise bad_shape("masked_conv2d", "features", "[1, C, H, W]", features.shape)
    if mask.shape != (1, *features.shape[2:]):
        raise bad_shape("masked_conv2d", "mask", str([1, *features.shape[2:]]), mask.shape)
    if size_pair("masked_conv2d", "stride", stride) != (1, 1):
        raise bad_argument("masked_conv2d", "stride", "be 1", stride)
    dense = conv2d(features, weight, bias, padding=padding)
    extra = 0, dense.shape[3] - mask.shape[2], 0, dense.shape[2] - mask.shape[1]
    return torch.where(pad(mask > 0, extra), dense, 0)
