"""`ps_roi_align` and `ps_roi_pool` for PyTorch."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import torch
from jax import Array
from torch import Tensor

import xla_ops
from torch_bridge._aten.bins import Bilinear, WholePixels
from torch_bridge._aten.kernels import FORMS
from torch_bridge._aten.rois import Bins, Geometry, WeightedMean
from torch_bridge._autograd import Derivatives
from torch_bridge._launch import Launch, spec_of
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
from xla_ops._checks import Size2d, check_shape
from xla_ops._kernel import Kernel, Params
from xla_ops._ps_roi import PS_ROI_ALIGN, PS_ROI_ALIGN_BACKWARD, PS_ROI_POOL, PS_ROI_POOL_BACKWARD


def _params(scale: float, rows: int, columns: int, sampling_ratio: int = 0) -> Params:
    return {
        "spatial_scale": scale,
        "output_size": (rows, columns),
        "sampling_ratio": sampling_ratio,
    }


def _channel_mapping(pooled: Tensor) -> Tensor:
    """The input channel of each result. It follows from the shape, so no kernel reads it."""
    block = pooled.shape[1:]
    channels = torch.arange(block[0] * block[1] * block[2], dtype=torch.int32, device=pooled.device)
    return channels.view(block).expand(pooled.shape).clone(memory_format=torch.contiguous_format)


def _define(
    op: str,
    kernel: Kernel,
    transpose: Kernel,
    geometry: Callable[[Params], Geometry],
    settings: str,
) -> Any:
    """Defines an operator and its backward. Both take `settings`, in the order of `_params`."""

    def forward(launch: Launch, input: Tensor, rois: Tensor, *args: Any) -> tuple[Tensor, Tensor]:
        pooled = run_roi_kernel(launch, op, kernel, rois, [input], _params(*args))[0]
        return pooled, _channel_mapping(pooled)

    def backward(launch: Launch, grad: Tensor, rois: Tensor, mapping: Tensor, *args: Any) -> Tensor:
        check_shape(op, "channel_mapping", spec_of(mapping), grad.shape)
        params = _params(*args[:-4]) | {"map_shapes": [args[-4:]]}
        return run_roi_kernel(launch, op, transpose, rois, [grad], params)[0]

    def input_gradient(args: list[Any], grad: Tensor, _: Any) -> dict[int, Tensor]:
        input, rois, *rest, mapping = args
        return {0: backward_op(in_layout_of(input, grad), rois, mapping, *rest, *input.shape)}

    def in_jax(x: Array, rois: Array, scale: float, rows: int, columns: int, *rest: Any) -> Any:
        pooled = getattr(xla_ops, op)(x, rois, (rows, columns), scale, *rest)
        channels = jnp.arange(x.shape[1]).reshape(pooled.shape[1:])
        return pooled, jnp.broadcast_to(channels, pooled.shape)

    mean = WeightedMean(lambda boxes, params: Bins(boxes, params, geometry(params), sensitive=True))
    FORMS[kernel], FORMS[transpose] = mean.forward, mean.backward
    forward_op: Any = define(
        f"{op}(Tensor input, Tensor rois, {settings}) -> (Tensor, Tensor)",
        forward,
        Derivatives(
            input_gradient,
            lambda args, dots: (forward_op(dots[0], *args[1:-1])[0], None),
            keeps=(1,),
            keeps_results=(1,),
        ),
        vmap=vmap_pooling,
        in_jax=in_jax,
    )
    backward_op: Any = define(
        f"_{op}_backward(Tensor grad, Tensor rois, Tensor channel_mapping, {settings},"
        " SymInt batch_size, SymInt channels, SymInt height, SymInt width) -> Tensor",
        backward,
        Derivatives(
            lambda args, cotangent: {0: forward_op(cotangent, args[1], *args[3:-4])[0]},
            lambda args, dots: backward_op(dots[0], *args[1:]),
            keeps=(1, 2),
        ),
        vmap=vmap_spreading(batch_size_at=-4),
    )
    return forward_op


_SETTINGS = "float spatial_scale, SymInt pooled_height, SymInt pooled_width"
_align_op = _define(
    "ps_roi_align",
    PS_ROI_ALIGN,
    PS_ROI_ALIGN_BACKWARD,
    lambda params: Bilinear(params["sampling_ratio"], True),
    f"{_SETTINGS}, int sampling_ratio",
)
_pool_op = _define(
    "ps_roi_pool",
    PS_ROI_POOL,
    PS_ROI_POOL_BACKWARD,
    lambda _: WholePixels(1),
    _SETTINGS,
)


@torch.fx.wrap
def ps_roi_align(
    input: Tensor,
    boxes: Boxes,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
) -> Tensor:
    """Aligned `roi_align` in which result `(c, p, q)` reads channel `(c * PH + p) * PW + q`.

    The arguments are as in `roi_align`. The result has `C / (PH * PW)` channels.
    """
    size = size_pair("ps_roi_align", "output_size", output_size)
    rois = as_rois("ps_roi_align", boxes, input)
    return grouped_like(boxes, _align_op(input, rois, spatial_scale, *size, sampling_ratio)[0])


@torch.fx.wrap
def ps_roi_pool(
    input: Tensor, boxes: Boxes, output_size: Size2d, spatial_scale: float = 1.0
) -> Tensor:
    """As `ps_roi_align`, but each bin is the mean of whole pixels, or 0 if it has none."""
    size = size_pair("ps_roi_pool", "output_size", output_size)
    rois = as_rois("ps_roi_pool", boxes, input)
    return grouped_like(boxes, _pool_op(input, rois, spatial_scale, *size)[0])


class PSRoIAlign(RoiModule):
    """`ps_roi_align` as a module."""

    def __init__(self, output_size: Size2d, spatial_scale: float, sampling_ratio: int) -> None:
        super().__init__(
            "ps_roi_align",
            output_size=output_size,
            spatial_scale=spatial_scale,
            sampling_ratio=sampling_ratio,
        )


class PSRoIPool(RoiModule):
    """`ps_roi_pool` as a module."""

    def __init__(self, output_size: Size2d, spatial_scale: float) -> None:
        super().__init__("ps_roi_pool", output_size=output_size, spatial_scale=spatial_scale)
