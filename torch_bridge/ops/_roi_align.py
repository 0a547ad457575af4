"""`roi_align` for PyTorch."""

from typing import Any

import torch
from jax import Array
from torch import Tensor

import xla_ops
from torch_bridge._aten.kernels import FORMS
from torch_bridge._aten.rois import BILINEAR_MEAN
from torch_bridge._autograd import Derivatives
from torch_bridge._launch import Launch
from torch_bridge._library import define
from torch_bridge.ops._modules import RoiModule
from torch_bridge.ops._roi_vmap import vmap_pooling, vmap_spreading
from torch_bridge.ops._rois import (
    Boxes,
    as_rois,
    grouped_like,
    in_layout_of,
    run_roi_kernel,
    size_pair,
)
from xla_ops._checks import Size2d
from xla_ops._roi_align import ROI_ALIGN, ROI_ALIGN_BACKWARD


def _forward(
    launch: Launch,
    input: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    params = {
        "output_size": (pooled_height, pooled_width),
        "spatial_scale": spatial_scale,
        "sampling_ratio": sampling_ratio,
        "aligned": aligned,
    }
    return run_roi_kernel(launch, "roi_align", ROI_ALIGN, rois, [input], params)[0]


def _backward(
    launch: Launch,
    grad: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    batch_size: int,
    channels: int,
    height: int,
    width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    params = {
        "map_shapes": [(batch_size, channels, height, width)],
        "output_size": (pooled_height, pooled_width),
        "spatial_scale": spatial_scale,
        "sampling_ratio": sampling_ratio,
        "aligned": aligned,
    }
    return run_roi_kernel(launch, "roi_align", ROI_ALIGN_BACKWARD, rois, [grad], params)[0]


# Both operators are linear in their first argument, and each is the other's transpose.
def _input_gradient(args: list[Any], grad: Tensor) -> dict[int, Tensor]:
    input, rois, scale, rows, columns, ratio, aligned = args
    grad = in_layout_of(input, grad)
    return {0: _backward_op(grad, rois, scale, rows, columns, *input.shape, ratio, aligned)}


def _grad_gradient(args: list[Any], cotangent: Tensor) -> dict[int, Tensor]:
    _, rois, scale, rows, columns, *_, ratio, aligned = args
    return {0: _forward_op(cotangent, rois, scale, rows, columns, ratio, aligned)}


def _in_jax(x: Array, rois: Array, scale: float, rows: int, columns: int, *rest: Any) -> Array:
    return xla_ops.roi_align(x, rois, (rows, columns), scale, *rest)


FORMS[ROI_ALIGN], FORMS[ROI_ALIGN_BACKWARD] = BILINEAR_MEAN.forward, BILINEAR_MEAN.backward

_forward_op: Any = define(
    "roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height,"
    " SymInt pooled_width, int sampling_ratio, bool aligned) -> Tensor",
    _forward,
    Derivatives(_input_gradient, lambda args, dots: _forward_op(dots[0], *args[1:]), keeps=(1,)),
    vmap=vmap_pooling,
    in_jax=_in_jax,
)

_backward_op: Any = define(
    "_roi_align_backward(Tensor grad, Tensor rois, float spatial_scale, SymInt pooled_height,"
    " SymInt pooled_width, SymInt batch_size, SymInt channels, SymInt height, SymInt width,"
    " int sampling_ratio, bool aligned) -> Tensor",
    _backward,
    Derivatives(_grad_gradient, lambda args, dots: _backward_op(dots[0], *args[1:]), keeps=(1,)),
    vmap=vmap_spreading(batch_size_at=5),
)


@torch.fx.wrap
def roi_align(
    input: Tensor,
    boxes: Boxes,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """Crops each box from a feature map and resamples it bilinearly to a fixed size.

    Args:
        input: `[N, C, H, W]`. A `channels_last` input gives a `channels_last` result.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]`
            tensor an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.
        aligned: Shifts boxes by half a pixel, so that pixel `i` covers `[i, i + 1)`.

    Returns:
        `[K, C, PH, PW]`, or `[N, K, C, PH, PW]` for `[N, K, 4]` boxes, in the input's type.
    """
    rows, columns = size_pair("roi_align", "output_size", output_size)
    rois = as_rois("roi_align", boxes, input)
    pooled = _forward_op(input, rois, spatial_scale, rows, columns, sampling_ratio, aligned)
    return pooled if rois is boxes else grouped_like(boxes, pooled)


class RoIAlign(RoiModule):
    """`roi_align` as a module."""

    def __init__(
        self, output_size: Size2d, spatial_scale: float, sampling_ratio: int, aligned: bool = False
    ) -> None:
        super().__init__(
            "roi_align",
            output_size=output_size,
            spatial_scale=spatial_scale,
            sampling_ratio=sampling_ratio,
            aligned=aligned,
        )
