"""The position-sensitive RoI operators."""

from __future__ import annotations

import functools
from collections.abc import Callable

import jax

from xla_ops._ops.roi import Pooling, define_mean, pooled_shapes, scattered_maps_bytes
from xla_ops._ops.roi.boxes import pool_boxes
from xla_ops._ops.roi.reference import Bins, WeightedMean
from xla_ops._ops.roi_align.reference import bilinear_bins
from xla_ops._ops.roi_pool.reference import pixel_bins
from xla_ops.extend.arrays import Dim, Spec
from xla_ops.extend.checks import Implementation, Layout, Size2d, bad_argument
from xla_ops.extend.cuda import ITEM_BYTES, Cuda, elements
from xla_ops.extend.jax.arrays import ArrayInput
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Operator


def _backward_bytes(cuda: Cuda, pooling: Pooling, rois: Spec, grad: Spec) -> Dim:
    """With a copy of the map that has each bin's channels last, unless it would dwarf `grad`."""
    turned = cuda.least(pooling.map_elements, 16 * elements(grad)) * ITEM_BYTES[grad.dtype]
    return turned + scattered_maps_bytes(cuda, pooling, rois, grad)


def _shapes(op: str, pooling: Pooling, rois: Spec, input: Spec) -> list[Spec]:
    *boxes, channels, rows, columns = pooled_shapes(op, 5, pooling, rois, input)[0].shape
    if channels % (rows * columns) != 0:
        wanted = f"be a multiple of the {rows} x {columns} bins of output_size"
        raise bad_argument(op, "the channels of input", wanted, channels)
    return [Spec((*boxes, channels // (rows * columns), rows, columns), input.dtype)]


def _define(op: str, make_bins: Callable[..., Bins], *attributes: str) -> Operator:
    mean = WeightedMean(make_bins, sensitive=True).forms
    workspaces, shapes = (None, _backward_bytes), functools.partial(_shapes, op)
    return define_mean(op, ("spatial_scale", *attributes), mean, workspaces, shapes)


PS_ROI_ALIGN = _define("ps_roi_align", bilinear_bins, "sampling_ratio")
PS_ROI_POOL = _define("ps_roi_pool", functools.partial(pixel_bins, 1))


@jitted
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
    """R-FCN's position-sensitive `roi_align`, in which each bin has channels of its own.

    Result `(c, p, q)` reads channel `(c * PH + p) * PW + q`. Boxes are always aligned.

    Args:
        input: `[N, C, H, W]`, or `[N, H, W, C]` with `layout="NHWC"`.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]` array
            an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.
        valid: One flag a box. The others are padding.
        layout: Where the channels lie in the input and the result: `"NCHW"` or `"NHWC"`.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[K, C / (PH * PW), PH, PW]`, or `[N, K, C / (PH * PW), PH, PW]` for boxes with a batch
        axis, in the input's type. Padding gives zeros. A box that is not finite gives NaN, as does
        a batch index outside the batch.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> maps = jnp.ones((1, 4, 6, 6)) * jnp.arange(4.0).reshape(4, 1, 1)
        >>> xla_ops.ps_roi_align(maps, jnp.array([[0.0, 1, 1, 5, 5]]), 2).tolist()
        [[[[0.0, 1.0], [2.0, 3.0]]]]
    """
    launch = InJax("ps_roi_align", implementation, layout)
    options = output_size, spatial_scale, sampling_ratio
    return pool_boxes(PS_ROI_ALIGN, launch, [input], boxes, valid, *options)


@jitted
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
    """R-FCN's position-sensitive pooling: the mean of each bin's whole pixels, or 0 for none.

    Result `(c, p, q)` reads channel `(c * PH + p) * PW + q`.

    Args:
        input: `[N, C, H, W]`, or `[N, H, W, C]` with `layout="NHWC"`.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]` array
            an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        valid: One flag a box. The others are padding.
        layout: Where the channels lie in the input and the result: `"NCHW"` or `"NHWC"`.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[K, C / (PH * PW), PH, PW]`, or `[N, K, C / (PH * PW), PH, PW]` for boxes with a batch
        axis, in the input's type. Padding gives zeros. A box that is not finite gives NaN, as does
        a batch index outside the batch.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> maps = jnp.ones((1, 4, 6, 6)) * jnp.arange(4.0).reshape(4, 1, 1)
        >>> xla_ops.ps_roi_pool(maps, jnp.array([[0.0, 1, 1, 5, 5]]), 2).tolist()
        [[[[0.0, 1.0], [2.0, 3.0]]]]
    """
    launch = InJax("ps_roi_pool", implementation, layout)
    return pool_boxes(PS_ROI_POOL, launch, [input], boxes, valid, output_size, spatial_scale)
