"""RoI align of rotated boxes."""

from __future__ import annotations

import jax

from xla_ops._ops.roi import define_mean, scattered_maps_bytes, turned_maps_bytes
from xla_ops._ops.roi.boxes import pool_boxes
from xla_ops._ops.roi.reference import WeightedMean
from xla_ops._ops.roi_align_rotated.reference import RotatedBins
from xla_ops.extend.checks import Implementation, Layout, Size2d
from xla_ops.extend.jax.arrays import ArrayInput
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax

ROI_ALIGN_ROTATED = define_mean(
    "roi_align_rotated",
    ("spatial_scale", "sampling_ratio"),
    WeightedMean(RotatedBins).forms,
    (turned_maps_bytes, scattered_maps_bytes),
    columns=6,
)


@jitted
def roi_align_rotated(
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
    """Aligned `roi_align` in each box's own axes, so that the crops come out upright.

    Args:
        input: `[N, C, H, W]`, or `[N, H, W, C]` with `layout="NHWC"`.
        boxes: `[K, 6]` rows of `(batch index, cx, cy, w, h, degrees)`, anticlockwise on the screen;
            or a list with one `[L, 5]` array an image; or `[N, K, 5]`. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.
        valid: One flag a box. The others are padding.
        layout: Where the channels lie in the input and the result: `"NCHW"` or `"NHWC"`.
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
        >>> xla_ops.roi_align_rotated(image, jnp.array([[0.0, 2, 2, 4, 4, 90]]), 2).tolist()
        [[[[10.5, 2.5], [12.5, 4.5]]]]
    """
    launch = InJax("roi_align_rotated", implementation, layout)
    options = output_size, spatial_scale, sampling_ratio
    return pool_boxes(ROI_ALIGN_ROTATED, launch, [input], boxes, valid, *options)
