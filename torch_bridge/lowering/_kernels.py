"""Our operators, torchvision's and PyTorch's `out_dtype`, on our kernels."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import torch
from jax import Array

import xla_ops
from torch_bridge._launch import DTYPE_NAMES
from torch_bridge._out_dtype.operators import OVERLOADS
from torch_bridge.lowering._table import lowers, register
from xla_ops._derivatives import call
from xla_ops._roi_pool import ROI_POOL

_ours = functools.partial(lowers, namespace=torch.ops.xla_ops)


@_ours("roi_align")
def _roi_align(x: Array, rois: Array, scale: float, rows: int, columns: int, *rest: Any) -> Array:
    return xla_ops.roi_align(x, rois, (rows, columns), scale, *rest)


@_ours("roi_pool_values")
def _roi_pool_values(x: Array, rois: Array, scale: float, *size: int) -> Array:
    return xla_ops.roi_pool(x, rois, size, scale)


@_ours("roi_pool")
def _roi_pool(x: Array, rois: Array, scale: float, *size: int) -> tuple[Array, Array]:
    """XLA drops the second call if nothing reads the argmax."""
    real = jnp.result_type(x, rois, jnp.float32)
    operands = jax.lax.stop_gradient([rois.astype(real), x.astype(real)])
    params = {"map_shapes": (x.shape,), "channels_last": False, "implementation": None}
    argmax = call(ROI_POOL, *operands, output_size=size, spatial_scale=float(scale), **params)[1]
    return _roi_pool_values(x, rois, scale, *size), argmax


def _position_sensitive(pool: Callable[..., Array]) -> Callable[..., tuple[Array, Array]]:
    def lowering(x: Array, rois: Array, scale: float, rows: int, columns: int, *rest: Any) -> Any:
        pooled = pool(x, rois, (rows, columns), scale, *rest)
        channels = jnp.arange(x.shape[1]).reshape(pooled.shape[1:])
        return pooled, jnp.broadcast_to(channels, pooled.shape)

    return lowering


_ours("ps_roi_align")(_position_sensitive(xla_ops.ps_roi_align))
_ours("ps_roi_pool")(_position_sensitive(xla_ops.ps_roi_pool))


@_ours("multiscale_roi_align")
def _multiscale(maps: Any, rois: Array, scales: Any, rows: int, columns: int, *rest: Any) -> Array:
    return xla_ops.multiscale_roi_align(maps, rois, (rows, columns), scales, *rest)


@_ours("deform_conv2d")
def _deform(x: Array, weight: Array, offset: Array, mask: Array, bias: Array, *rest: Any) -> Array:
    window = rest[0:2], rest[2:4], rest[4:6]
    return xla_ops.deform_conv2d(x, offset, weight, bias, *window, mask if rest[-1] else None)


@_ours("padded_nms")
def _padded_nms(
    boxes: Array,
    scores: Array,
    threshold: float,
    idxs: Array | None = None,
    max_output_size: int | None = None,
    score_threshold: float | None = None,
    valid: Array | None = None,
) -> tuple[Array, ...]:
    suppress: Any = xla_ops.nms if idxs is None else xla_ops.batched_nms
    arrays = [boxes, scores] if idxs is None else [boxes, scores, idxs]
    limits = {"max_output_size": max_output_size, "score_threshold": score_threshold}
    return tuple(suppress(*arrays, threshold, valid=valid, **limits))


def _out_dtype(name: str, dtype: torch.dtype, *args: Any) -> Array:
    return xla_ops.out_dtype(name, DTYPE_NAMES[dtype], *args)


for _aten, _overload in OVERLOADS.items():
    register(_overload)(functools.partial(_out_dtype, _aten.overloadpacket.__name__))
