"""The position-sensitive RoI operators."""

import functools
from typing import Any

import jax

from xla_ops._core.arrays import Dim, Spec
from xla_ops._core.checks import Implementation, Layout, Size2d, bad_argument
from xla_ops._core.cuda import ITEM_BYTES, Cuda, elements
from xla_ops._core.operator import Operator
from xla_ops._jax.arrays import ArrayInput
from xla_ops._jax.launch import InJax
from xla_ops._ops.roi import Pooling, define_mean, pooled_shapes, scattered_maps_bytes
from xla_ops._ops.roi.boxes import pool_boxes
from xla_ops._ops.roi.plain import WeightedMean
from xla_ops._ops.roi_align.plain import bilinear_bins
from xla_ops._ops.roi_pool.plain import pixel_bins


def _forward_bytes(cuda: Cuda, _: Pooling, rois: Spec, input: Spec) -> Dim:
    """A copy of the map with each bin's channels last, unless it would dwarf the result."""
    pooled = rois.shape[-2] * input.shape[-3]
    return cuda.least(elements(input), 16 * pooled) * ITEM_BYTES[input.dtype]


def _backward_bytes(cuda: Cuda, pooling: Pooling, rois: Spec, grad: Spec) -> Dim:
    turned = cuda.least(pooling.map_elements, 16 * elements(grad)) * ITEM_BYTES[grad.dtype]
    return turned + scattered_maps_bytes(cuda, pooling, rois, grad)


def _shapes(op: str, pooling: Pooling, rois: Spec, input: Spec) -> list[Spec]:
    *boxes, channels, rows, columns = pooled_shapes(op, 5, pooling, rois, input)[0].shape
    if channels % (rows * columns) != 0:
        wanted = f"be a multiple of the {rows} x {columns} bins of output_size"
        raise bad_argument(op, "the channels of input", wanted, channels)
    return [Spec((*boxes, channels // (rows * columns), rows, columns), input.dtype)]


def _define(op: str, make_bins: Any, *attributes: str) -> Operator:
    mean = WeightedMean(make_bins, sensitive=True)
    workspaces, shapes = (_forward_bytes, _backward_bytes), functools.partial(_shapes, op)
    return define_mean(op, ("spatial_scale", *attributes), mean, workspaces, shapes)


PS_ROI_ALIGN = _define("ps_roi_align", bilinear_bins, "sampling_ratio")
PS_ROI_POOL = _define("ps_roi_pool", functools.partial(pixel_bins, 1))


def ps_roi_align(
    input: ArrayInput,
    boxes: ArrayInput,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    *,
    valid: ArrayInput | None = None,
    layout: Layout = "NCHW",
    implementation: Implementation = None,
) -> jax.Array:
    """Aligned `roi_align` in which result `(c, p, q)` reads channel `(c * PH + p) * PW + q`.

    The arguments are as in `roi_align`. The result has `C / (PH * PW)` channels.
    """
    launch = InJax("ps_roi_align", implementation, layout)
    options = output_size, spatial_scale, sampling_ratio
    return pool_boxes(PS_ROI_ALIGN, launch, [input], boxes, valid, *options)


def ps_roi_pool(
    input: ArrayInput,
    boxes: ArrayInput,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    *,
    valid: ArrayInput | None = None,
    layout: Layout = "NCHW",
    implementation: Implementation = None,
) -> jax.Array:
    """As `ps_roi_align`, but each bin is the mean of whole pixels, or 0 if it has none."""
    launch = InJax("ps_roi_pool", implementation, layout)
    return pool_boxes(PS_ROI_POOL, launch, [input], boxes, valid, output_size, spatial_scale)
