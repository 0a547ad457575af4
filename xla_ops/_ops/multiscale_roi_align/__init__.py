"""RoI align on a feature pyramid."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Sequence

import jax
import numpy as np

from xla_ops._ops.roi import (
    Pooling,
    align_backward_bytes,
    define_mean,
    pooled_shapes,
    turned_maps_bytes,
)
from xla_ops._ops.roi.boxes import pool_boxes
from xla_ops._ops.roi.reference import WeightedMean
from xla_ops._ops.roi_align.reference import bilinear_bins
from xla_ops.extend.arrays import Spec
from xla_ops.extend.checks import Implementation, Layout, Size2d, bad_argument
from xla_ops.extend.jax.arrays import ArrayInput
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax

OP = "multiscale_roi_align"
MAX_MAPS = 8


def check_map_count(maps: int, scales: int) -> None:
    if not 1 <= maps <= MAX_MAPS:
        raise bad_argument(OP, "features", f"be a list of 1 to {MAX_MAPS} maps", maps)
    if scales != maps:
        raise bad_argument(OP, "scales", f"have one entry for each of the {maps} maps", scales)


@functools.lru_cache(maxsize=64)
def area_bounds(
    scales: tuple[float, ...], canonical_scale: float, canonical_level: float, in_double: bool
) -> tuple[float, ...]:
    """The least area of a box on each map, and then past the last. NaN where no area reaches it.

    Comparing areas with these picks the level that the formula does, and spares each platform its
    own `log2`, whose last bit would differ.
    """
    if not all(0 < scale < math.inf for scale in (*scales, canonical_scale)):
        got = f"{list(scales)} and {canonical_scale}"
        raise bad_argument(OP, "scales and canonical_scale", "be positive", got)
    if not math.isfinite(canonical_level):
        raise bad_argument(OP, "canonical_level", "be finite", canonical_level)
    first, last = (int(-np.float32(math.log2(scale))) for scale in (scales[0], scales[-1]))
    if last < first:
        raise bad_argument(OP, "scales", "start with the finest map's", list(scales))
    real, bits = (np.float64, np.int64) if in_double else (np.float32, np.int32)

    def level(area_bits: int) -> float:
        ratio = np.sqrt(bits(area_bits).view(real)) / real(canonical_scale)
        steps = real(math.log2(ratio) if ratio > 0 else -math.inf)
        return float(real(canonical_level) + steps + real(1e-6))

    def least_area(wanted: float) -> float:
        # Positive floats rise with their bits.
        found = bisect.bisect_left(range(int(real(math.inf).view(bits))), wanted, key=level)
        return float(bits(found).view(real))

    levels = range(first + 1, first + len(scales) + 1)
    return (0.0, *(least_area(k) if k <= last else math.nan for k in levels))


def _shapes(pooling: Pooling, rois: Spec, *maps: Spec) -> list[Spec]:
    each = [(pooled_shapes(OP, 5, pooling, rois, level), level.shape[-4]) for level in maps]
    if any(other != each[0] for other in each[1:]):
        got = ", ".join(f"{level.dtype}{list(level.as_given(level.shape))}" for level in maps)
        raise bad_argument(OP, "features", "agree in type, batch size and channels", got)
    return each[0][0]


MULTISCALE_ROI_ALIGN = define_mean(
    OP,
    ("scales", "area_bounds", "sampling_ratio", "aligned"),
    WeightedMean(bilinear_bins).forms,
    (turned_maps_bytes, align_backward_bytes),
    _shapes,
)


@jitted
def multiscale_roi_align(
    features: Sequence[ArrayInput],
    boxes: ArrayInput,
    output_size: Size2d,
    scales: Sequence[float],
    sampling_ratio: int = -1,
    aligned: bool = False,
    canonical_scale: float = 224,
    canonical_level: float = 4,
    *,
    valid: ArrayInput | None = None,
    layout: Layout = "NCHW",
    implementation: Implementation = None,
) -> jax.Array:
    """`roi_align` on a feature pyramid: each box reads the one map that suits its size.

    Args:
        features: A list of maps, finest first, with one batch size and channel count. The result
            has the first one's type.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]` array
            an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        scales: Each map's `spatial_scale`. Its level is `-log2(scale)`.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.
        aligned: Shifts boxes by half a pixel, so that pixel `i` covers `[i, i + 1)`.
        canonical_scale: The side of a square box that reads `canonical_level`. A box of twice the
            side reads the next level.
        canonical_level: The level that such a box reads.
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
        >>> maps = [jnp.zeros((1, 1, 32, 32)), jnp.ones((1, 1, 16, 16))]
        >>> boxes = jnp.array([[0.0, 0, 0, 64, 64], [0, 0, 0, 240, 240]])
        >>> xla_ops.multiscale_roi_align(maps, boxes, 1, [1 / 8, 1 / 16], 2).flatten().tolist()
        [0.0, 1.0]
    """
    if not isinstance(features, (list, tuple)):
        raise bad_argument(OP, "features", "be a list of maps", type(features).__name__)
    check_map_count(len(features), len(scales))
    factors = tuple(map(float, scales))

    def pyramid(in_double: bool) -> tuple[tuple[float, ...], ...]:
        return factors, area_bounds(
            factors, float(canonical_scale), float(canonical_level), in_double
        )

    launch, options = InJax(OP, implementation, layout), (output_size, 1.0, sampling_ratio, aligned)
    return pool_boxes(MULTISCALE_ROI_ALIGN, launch, features, boxes, valid, *options, pyramid)
