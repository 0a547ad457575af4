"""RoI align of rotated boxes."""

import jax

from xla_ops._core.checks import Implementation, Layout, Size2d
from xla_ops._jax.arrays import ArrayInput
from xla_ops._jax.launch import InJax
from xla_ops._ops.roi import define_mean, scattered_maps_bytes, turned_maps_bytes
from xla_ops._ops.roi.boxes import pool_boxes
from xla_ops._ops.roi.plain import WeightedMean
from xla_ops._ops.roi_align_rotated.plain import RotatedBins

ROI_ALIGN_ROTATED = define_mean(
    "roi_align_rotated",
    ("spatial_scale", "sampling_ratio"),
    WeightedMean(RotatedBins),
    (turned_maps_bytes, scattered_maps_bytes),
    columns=6,
)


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

    `boxes` is `[K, 6]` rows of `(batch index, cx, cy, w, h, degrees)`, anticlockwise on the screen;
    or a list with one `[L, 5]` array an image; or `[N, K, 5]`. The rest is as for `roi_align`.
    """
    launch = InJax("roi_align_rotated", implementation, layout)
    options = output_size, spatial_scale, sampling_ratio
    return pool_boxes(ROI_ALIGN_ROTATED, launch, [input], boxes, valid, *options)
