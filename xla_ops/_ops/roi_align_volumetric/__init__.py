"""RoI align in three dimensions."""

from __future__ import annotations

import math
from dataclasses import replace

import jax

from xla_ops._ops.roi import (
    GRAD,
    MAP,
    MAP_GRADIENT,
    POOLED,
    Pooling,
    attributes_with,
    check_sampling_ratio,
    rois_of,
)
from xla_ops._ops.roi.boxes import pool_boxes
from xla_ops._ops.roi_align_volumetric.reference import backward, forward
from xla_ops.extend.arrays import Dim, Spec
from xla_ops.extend.checks import (
    Implementation,
    Layout,
    Size3d,
    bad_argument,
    bad_shape,
    check_shape,
    exceeds_limit,
)
from xla_ops.extend.cuda import Cuda, compute_bytes
from xla_ops.extend.jax.arrays import ArrayInput
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Operator, make_transposes

OP = "roi_align_volumetric"


def _shapes(pooling: Pooling, rois: Spec, input: Spec) -> list[Spec]:
    (channels, *sides), bins = tuple(input.shape)[-4:], pooling.output_size
    if rois.shape[-1] != 7:
        raise bad_shape(OP, "rois", "[K, 7]", rois.shape)
    for name, sizes in (("the sides of input", sides), ("output_size", bins)):
        if any(size < 1 for size in sizes) or exceeds_limit(2 * math.prod(sizes)):
            raise bad_argument(OP, name, "be at least 1, with a product below 2^30", list(sizes))
    if exceeds_limit(each := channels * math.prod(bins)):
        raise bad_argument(OP, "a box's result", "have fewer than 2^31 elements", each)
    check_sampling_ratio(OP, pooling)
    return [Spec((*rois.shape[:-1], channels, *bins), input.dtype)]


def _gradient_shapes(pooling: Pooling, rois: Spec, grad: Spec) -> list[Spec]:
    shape = pooling.map_shapes[0]
    if any(size < 0 or exceeds_limit(size) for size in shape):
        raise bad_argument(OP, "the sizes of input", "be below 2^31, and not negative", list(shape))
    gradient = Spec((*rois.shape[:-2], *shape), grad.dtype)
    check_shape(OP, "grad", grad, _shapes(pooling, rois, gradient)[0].shape)
    return [gradient]


def _tables_bytes(cuda: Cuda, pooling: Pooling, rois: Spec, data: Spec) -> Dim:
    """For each box and axis, the weight of every pixel in every bin, and the reach of each."""
    axes = zip(pooling.output_size, pooling.map_shapes[0][2:], strict=True)
    each = sum(bins * side * compute_bytes(data) + 8 * (bins + side) for bins, side in axes)
    return rois.shape[-2] * (8 + each)


_VOLUME, _BINS = "N C D H W", "K C PD PH PW"
ROI_ALIGN_VOLUMETRIC = Operator(
    OP,
    (rois_of(7), replace(MAP, axes=_VOLUME)),
    (replace(POOLED, axes=_BINS),),
    _shapes,
    forward,
    attributes=attributes_with("spatial_scale", "sampling_ratio", "aligned"),
    workspace=_tables_bytes,
)
_BACKWARD = replace(
    ROI_ALIGN_VOLUMETRIC,
    name=f"{OP}_backward",
    operands=(rois_of(7), replace(GRAD, axes=_BINS)),
    results=(replace(MAP_GRADIENT, axes=_VOLUME),),
    shapes=_gradient_shapes,
    reference=backward,
)
make_transposes(ROI_ALIGN_VOLUMETRIC, _BACKWARD, slice(1, None))


@jitted
def roi_align_volumetric(
    input: ArrayInput,
    boxes: ArrayInput,
    output_size: Size3d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    valid: ArrayInput | None = None,
    layout: Layout = "NCHW",
    implementation: Implementation = None,
) -> jax.Array:
    """Crops each box from a volume and resamples it trilinearly to a fixed size.

    Args:
        input: `[N, C, D, H, W]`, or `[N, D, H, W, C]` with `layout="NHWC"`.
        boxes: `[K, 7]` rows of `(batch index, x1, y1, z1, x2, y2, z2)`; or a list with one `[L, 6]`
            array a volume; or `[N, K, 6]`. x runs along `W`, and z along `D`. Batch index -1 marks
            padding. They get no gradient.
        output_size: The bins of a box, `(PD, PH, PW)` or one number for all.
        spatial_scale: Takes box coordinates to the volume's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a voxel.
        aligned: Shifts boxes by half a voxel, so that voxel `i` covers `[i, i + 1)`.
        valid: One flag a box. The others are padding.
        layout: Of the input and the result.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[K, C, PD, PH, PW]`, or `[N, K, C, PD, PH, PW]` for boxes with a batch axis, in the input's
        type. Padding gives zeros. A box that is not finite gives NaN, as does a batch index
        outside the batch.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> volume, box = jnp.arange(8.0).reshape(1, 1, 2, 2, 2), [0.0, 0, 0, 0, 2, 2, 2]
        >>> xla_ops.roi_align_volumetric(volume, jnp.array([box]), 1, aligned=True).item()
        3.5
    """
    launch = InJax(OP, implementation, layout)
    options = output_size, spatial_scale, sampling_ratio, aligned
    return pool_boxes(ROI_ALIGN_VOLUMETRIC, launch, [input], boxes, valid, *options)
