"""RoI align."""

from __future__ import annotations

import jax

from xla_ops._ops.roi import align_backward_bytes, define_mean, turned_maps_bytes
from xla_ops._ops.roi.boxes import pool_boxes
from xla_ops._ops.roi.reference import WeightedMean
from xla_ops._ops.roi_align.reference import bilinear_bins
from xla_ops.extend.checks import Implementation, Layout, Size2d
from xla_ops.extend.jax.arrays import ArrayInput
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax

ROI_ALIGN = define_mean(
    "roi_align",
    ("spatial_scale", "sampling_ratio", "aligned"),
    WeightedMean(bilinear_bins).forms,
    (turned_maps_bytes, align_backward_bytes),
)


@jitted
def roi_align(
    input: ArrayInput,
    boxes: ArrayInput,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    valid: ArrayInput | None = None,
    layout: Layout = "NCHW",
    implementation: Implementation = None,
) -> jax.Array:
    """Crops each box from a feature map and resamples it bilinearly to a fixed size.

    Args:
        input: `[N, C, H, W]`, or `[N, H, W, C]` with `layout="NHWC"`.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]` array
            an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.
        aligned: Shifts boxes by half a pixel, so that pixel `i` covers `[i, i + 1)`.
        valid: One flag a box. The others are padding.
        layout: Of the input and the result.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[K, C, PH, PW]`, or `[N, K, C, PH, PW]` for boxes with a batch axis, in the input's type.
        Padding gives zeros. A box that is not finite gives NaN, as does a batch index outside the
        batch.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> image = jnp.arange(16.0).reshape(1, 1, 4, 4)
        >>> xla_ops.roi_align(image, jnp.array([[0.0, 0, 0, 4, 4]]), 2, aligned=True).tolist()
        [[[[2.5, 4.5], [10.5, 12.5]]]]
    """
    launch = InJax("roi_align", implementation, layout)
    options = output_size, spatial_scale, sampling_ratio, aligned
    return pool_boxes(ROI_ALIGN, launch, [input], boxes, valid, *options)
