"""`roi_align_rotated`: its kernels' descriptions, and the JAX function."""

import functools
import operator

import jax

from xla_ops._arrays import ArrayInput
from xla_ops._checks import Size2d, checked_implementation, is_channels_last, pair
from xla_ops._kernel import Kernel
from xla_ops._portable._rois import WeightedMean
from xla_ops._portable.rotated_align import RotatedTile
from xla_ops._roi_kernels import (
    ROI_ATTRIBUTES,
    gradient_specs,
    pooled_spec,
    scattered_maps_bytes,
    turned_maps_bytes,
)
from xla_ops._rois import define_weighted_mean, pool_boxes, pool_with

OP = "roi_align_rotated"
_ATTRIBUTES = (*ROI_ATTRIBUTES, "spatial_scale", "sampling_ratio")
_pooled = functools.partial(pooled_spec, roi_columns=6)

ROTATED_ALIGN = Kernel(
    target=f"xla_ops_{OP}_v1",
    attributes=_ATTRIBUTES,
    results=lambda operands, params: [_pooled(OP, operands[0], operands[1], params)],
    core_rank=2,
    workspace=turned_maps_bytes,
)

ROTATED_ALIGN_BACKWARD = Kernel(
    target=f"xla_ops_{OP}_backward_v1",
    attributes=_ATTRIBUTES,
    results=functools.partial(gradient_specs, OP, forward_spec=_pooled),
    core_rank=2,
    has_deterministic_form=True,
    workspace=scattered_maps_bytes,
)

define_weighted_mean(ROTATED_ALIGN, ROTATED_ALIGN_BACKWARD, WeightedMean(RotatedTile))


def roi_align_rotated(
    input: ArrayInput,
    boxes: ArrayInput,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    *,
    valid: ArrayInput | None = None,
    layout: str = "NCHW",
    implementation: str | None = None,
) -> jax.Array:
    """Aligned `roi_align` in each box's own axes, so that the crops come out upright.

    `boxes` is `[K, 6]` rows of `(batch index, cx, cy, w, h, degrees)`, anticlockwise on the screen;
    or a list with one `[L, 5]` array an image; or `[N, K, 5]`. The rest is as for `roi_align`.
    """
    pool = functools.partial(
        pool_with,
        ROTATED_ALIGN,
        output_size=pair(OP, "output_size", output_size),
        spatial_scale=float(spatial_scale),
        sampling_ratio=operator.index(sampling_ratio),
        channels_last=is_channels_last(OP, layout),
        implementation=checked_implementation(OP, implementation),
    )
    return pool_boxes(OP, pool, [input], boxes, valid, columns=5)
