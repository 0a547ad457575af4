"""`roi_pool` for PyTorch."""

from typing import Any

import jax
import jax.numpy as jnp
import torch
from jax import Array
from torch import Tensor

import xla_ops
from torch_bridge._aten.kernels import FORMS
from torch_bridge._aten.rois import maxima, scatter_to_maxima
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
from xla_ops._derivatives import call
from xla_ops._roi_pool import ROI_POOL, ROI_POOL_BACKWARD, ROI_POOL_VALUES


def _forward(
    launch: Launch, input: Tensor, rois: Tensor, scale: float, rows: int, columns: int
) -> tuple[Tensor, ...]:
    params = {"output_size": (rows, columns), "spatial_scale": scale}
    return tuple(run_roi_kernel(launch, "roi_pool", ROI_POOL, rois, [input], params))


def _values(
    launch: Launch, input: Tensor, rois: Tensor, scale: float, rows: int, columns: int
) -> Tensor:
    params = {"output_size": (rows, columns), "spatial_scale": scale}
    return run_roi_kernel(launch, "roi_pool", ROI_POOL_VALUES, rois, [input], params)[0]


def _backward(
    launch: Launch,
    grad: Tensor,
    rois: Tensor,
    argmax: Tensor,
    scale: float,
    rows: int,
    columns: int,
    *input_shape: int,
) -> Tensor:
    params = {"map_shapes": [input_shape], "output_size": (rows, columns), "spatial_scale": scale}
    return run_roi_kernel(launch, "roi_pool", ROI_POOL_BACKWARD, rois, [grad, argmax], params)[0]


def _at_argmax(features: Tensor, rois: Tensor, argmax: Tensor) -> Tensor:
    """The pixels that `argmax` names, and 0 for -1: the transpose of the backward operator."""
    images, channels, height, width = features.shape
    image = rois[:, 0].detach().nan_to_num().long().clamp(0, max(images - 1, 0))
    planes = image[:, None] * channels + torch.arange(channels, device=rois.device)
    places = planes[:, :, None, None] * (height * width) + argmax
    with_zero = torch.nn.functional.pad(features.flatten(), (0, 1))
    return with_zero[torch.where(argmax >= 0, places, -1)]


def _input_gradient(args: list[Any], grad: Tensor, _: Any = None) -> dict[int, Tensor]:
    input, rois, scale, rows, columns, argmax = args
    grad = in_layout_of(input, grad)
    return {0: _backward_op(grad, rois, argmax, scale, rows, columns, *input.shape)}


def _with_argmax(args: list[Any]) -> list[Any]:
    return [*args, _forward_op(args[0].detach(), *args[1:])[1]]


def _values_in_jax(x: Array, rois: Array, scale: float, *size: int) -> Array:
    return xla_ops.roi_pool(x, rois, size, scale)


def _in_jax(x: Array, rois: Array, scale: float, *size: int) -> tuple[Array, Array]:
    """XLA drops the second call if nothing reads the argmax."""
    real = jnp.result_type(x, rois, jnp.float32)
    operands = jax.lax.stop_gradient([rois.astype(real), x.astype(real)])
    params = {"map_shapes": (x.shape,), "channels_last": False, "implementation": None}
    argmax = call(ROI_POOL, *operands, output_size=size, spatial_scale=float(scale), **params)[1]
    return _values_in_jax(x, rois, scale, *size), argmax


FORMS[ROI_POOL], FORMS[ROI_POOL_BACKWARD] = maxima, scatter_to_maxima
FORMS[ROI_POOL_VALUES] = lambda operands, params: maxima(operands, params)[:1]

_ARGUMENTS = "float spatial_scale, SymInt pooled_height, SymInt pooled_width"

_forward_op: Any = define(
    f"roi_pool(Tensor input, Tensor rois, {_ARGUMENTS}) -> (Tensor, Tensor)",
    _forward,
    Derivatives(
        _input_gradient,
        lambda args, dots: (_at_argmax(dots[0], args[1], args[-1]), None),
        keeps=(1,),
        keeps_results=(1,),
    ),
    vmap=vmap_pooling,
    in_jax=_in_jax,
)

# Writes half as much. Its derivatives find the argmax again.
_values_op: Any = define(
    f"roi_pool_values(Tensor input, Tensor rois, {_ARGUMENTS}) -> Tensor",
    _values,
    Derivatives(
        lambda args, grad: _input_gradient(_with_argmax(args), grad),
        lambda args, dots: _at_argmax(dots[0], args[1], _with_argmax(args)[-1]),
        keeps=(0, 1),
    ),
    vmap=vmap_pooling,
    in_jax=_values_in_jax,
)

_backward_op: Any = define(
    f"_roi_pool_backward(Tensor grad, Tensor rois, Tensor argmax, {_ARGUMENTS},"
    " SymInt batch_size, SymInt channels, SymInt height, SymInt width) -> Tensor",
    _backward,
    Derivatives(
        lambda args, cotangent: {0: _at_argmax(cotangent, args[1], args[2])},
        lambda args, dots: _backward_op(dots[0], *args[1:]),
        keeps=(1, 2),
    ),
    vmap=vmap_spreading(batch_size_at=-4),
)


@torch.fx.wrap
def roi_pool(
    input: Tensor, boxes: Boxes, output_size: Size2d, spatial_scale: float = 1.0
) -> Tensor:
    """Rounds each box to whole pixels, and takes the maximum of each of its bins.

    The arguments and the result are as in `roi_align`. NaN pixels are skipped, and a bin with no
    other pixel gives 0. The first maximum in row-major order gets the gradient.
    """
    size = size_pair("roi_pool", "output_size", output_size)
    args = input, as_rois("roi_pool", boxes, input), spatial_scale, *size
    training = input.requires_grad and torch.is_grad_enabled()
    return grouped_like(boxes, _forward_op(*args)[0] if training else _values_op(*args))


class RoIPool(RoiModule):
    """`roi_pool` as a module."""

    def __init__(self, output_size: Size2d, spatial_scale: float) -> None:
        super().__init__("roi_pool", output_size=output_size, spatial_scale=spatial_scale)
