"""`roi_align`: its kernels' descriptions, and the JAX function."""

import functools
import operator

import jax

from xla_ops._arrays import ArrayInput
from xla_ops._checks import Size2d, checked_implementation, is_channels_last, pair
from xla_ops._kernel import Kernel
from xla_ops._portable._rois import WeightedMean, upright
from xla_ops._portable.roi_align import bilinear_taps
from xla_ops._roi_kernels import (
    ROI_ATTRIBUTES,
    align_backward_bytes,
    gradient_specs,
    pooled_spec,
    turned_maps_bytes,
)
from xla_ops._rois import define_weighted_mean, pool_boxes, pool_with

_ATTRIBUTES = (*ROI_ATTRIBUTES, "spatial_scale", "sampling_ratio", "aligned")

ROI_ALIGN = Kernel(
    target="xla_ops_roi_align_v1",
    attributes=_ATTRIBUTES,
    results=lambda operands, params: [pooled_spec("roi_align", operands[0], operands[1], params)],
    core_rank=2,
    workspace=turned_maps_bytes,
)

ROI_ALIGN_BACKWARD = Kernel(
    target="xla_ops_roi_align_backward_v1",
    attributes=_ATTRIBUTES,
    results=functools.partial(gradient_specs, "roi_align"),
    core_rank=2,
    has_deterministic_form=True,
    workspace=align_backward_bytes,
)

define_weighted_mean(ROI_ALIGN, ROI_ALIGN_BACKWARD, WeightedMean(upright(bilinear_taps)))


def roi_align(
    input: ArrayInput,
    boxes: ArrayInput,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    valid: ArrayInput | None = None,
    layout: str = "NCHW",
    implementation: str | None = None,
) -> jax.Array:
    """Crops each box from a feature map and resamples it bilinearly to a fixed size.

    Args:
        input: `[N, C, H, W]`, or `[N, H, W, C]` with `layout="NHWC"`.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]`
            array an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.
        aligned: Shifts boxes by half a pixel, so that pixel `i` covers `[i, i + 1)`.
        valid: One flag a box. The others are padding.
        layout: Of the input and the result.
        implementation: `"ffi"` for the kernel, or `"xla"` for the portable form in plain JAX,
            which also allows forward mode. `None` takes the kernel on each platform that has one.

    Returns:
        `[K, C, PH, PW]`, or `[N, K, C, PH, PW]` for `[N, K, 4]` boxes, in the input's type.
        Padding gives zeros. A box with a bad batch index or coordinate gives NaN.
    """
    pool = functools.partial(
        pool_with,
        ROI_ALIGN,
        output_size=pair("roi_align", "output_size", output_size),
        spatial_scale=float(spatial_scale),
        sampling_ratio=operator.index(sampling_ratio),
        aligned=bool(aligned),
        channels_last=is_channels_last("roi_align", layout),
        implementation=checked_implementation("roi_align", implementation),
    )
    return pool_boxes("roi_align", pool, [input], boxes, valid)
