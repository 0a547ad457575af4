"""`roi_align` for PyTorch."""

from collections.abc import Callable
from typing import Any

import torch
from jax import Array
from torch import Tensor

import xla_ops
from torch_bridge._aten.kernels import FORMS
from torch_bridge._aten.rois import BILINEAR_MEAN, WeightedMean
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
from xla_ops._kernel import Kernel, Params
from xla_ops._roi_align import ROI_ALIGN, ROI_ALIGN_BACKWARD


def define_align(
    function: Callable[..., Array],
    kernels: tuple[Kernel, Kernel],
    mean: WeightedMean,
    options: str,
    roi_columns: int = 5,
) -> Any:
    """Defines an operator, named as its JAX `function` is, and its backward.

    Both are linear in their first argument, and each is the other's transpose. Both schemas end in
    `options`: the sampling ratio, and perhaps `aligned`.
    """
    op = function.__name__

    def params_of(
        scale: float, rows: int, columns: int, ratio: int, aligned: bool = True
    ) -> Params:
        return {
            "output_size": (rows, columns),
            "spatial_scale": scale,
            "sampling_ratio": ratio,
            "aligned": aligned,
        }

    def forward(launch: Launch, input: Tensor, rois: Tensor, *settings: Any) -> Tensor:
        params = params_of(*settings)
        return run_roi_kernel(launch, op, kernels[0], rois, [input], params, roi_columns)[0]

    def backward(launch: Launch, grad: Tensor, rois: Tensor, *args: Any) -> Tensor:
        params = params_of(*args[:3], *args[7:]) | {"map_shapes": [args[3:7]]}
        return run_roi_kernel(launch, op, kernels[1], rois, [grad], params, roi_columns)[0]

    def input_gradient(args: list[Any], grad: Tensor) -> dict[int, Tensor]:
        return {0: backward_op(in_layout_of(args[0], grad), *args[1:5], *args[0].shape, *args[5:])}

    def in_jax(x: Array, rois: Array, scale: float, rows: int, columns: int, *rest: Any) -> Array:
        return function(x, rois, (rows, columns), scale, *rest)

    FORMS[kernels[0]], FORMS[kernels[1]] = mean.forward, mean.backward
    shared = "Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width"
    forward_op: Any = define(
        f"{op}(Tensor input, {shared}, {options}) -> Tensor",
        forward,
        Derivatives(input_gradient, lambda args, dots: forward_op(dots[0], *args[1:]), keeps=(1,)),
        vmap_pooling,
        in_jax,
    )
    backward_op: Any = define(
        f"_{op}_backward(Tensor grad, {shared}, SymInt batch_size, SymInt channels, SymInt height,"
        f" SymInt width, {options}) -> Tensor",
        backward,
        Derivatives(
            lambda args, cotangent: {0: forward_op(cotangent, *args[1:5], *args[9:])},
            lambda args, dots: backward_op(dots[0], *args[1:]),
            keeps=(1,),
        ),
        vmap_spreading(batch_size_at=5),
    )
    return forward_op


_forward_op = define_align(
    xla_ops.roi_align,
    (ROI_ALIGN, ROI_ALIGN_BACKWARD),
    BILINEAR_MEAN,
    "int sampling_ratio, bool aligned",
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
