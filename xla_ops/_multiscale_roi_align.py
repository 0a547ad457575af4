"""`multiscale_roi_align`: its kernels' descriptions, and the JAX function."""

import bisect
import functools
import math
import operator
from collections.abc import Sequence

import jax
import numpy as np

from xla_ops._arrays import ArrayInput
from xla_ops._checks import Size2d, bad_argument, checked_implementation, is_channels_last, pair
from xla_ops._kernel import Kernel, Params, Spec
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

OP = "multiscale_roi_align"
MAX_MAPS = 8
_ATTRIBUTES = (*ROI_ATTRIBUTES, "scales", "area_bounds", "sampling_ratio", "aligned")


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


def _pooled(operands: Sequence[Spec], params: Params) -> list[Spec]:
    rois, *maps = operands
    first, *others = (pooled_spec(OP, rois, features, params) for features in maps)
    if any(
        a != first or b.shape[-4] != maps[0].shape[-4]
        for a, b in zip(others, maps[1:], strict=True)
    ):
        got = ", ".join(f"{level.dtype}{list(level.shape)}" for level in maps)
        raise bad_argument(OP, "features", "agree in type, batch size and channels", got)
    return [first]


# (rois, maps...) -> (output)
MULTISCALE = Kernel(
    f"xla_ops_{OP}_v1", _ATTRIBUTES, _pooled, core_rank=2, workspace=turned_maps_bytes
)
# (rois, grad) -> (a gradient for each map)
MULTISCALE_BACKWARD = Kernel(
    f"xla_ops_{OP}_backward_v1",
    _ATTRIBUTES,
    functools.partial(gradient_specs, OP),
    core_rank=2,
    has_deterministic_form=True,
    workspace=align_backward_bytes,
)

define_weighted_mean(MULTISCALE, MULTISCALE_BACKWARD, WeightedMean(upright(bilinear_taps)))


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
    layout: str = "NCHW",
    implementation: str | None = None,
) -> jax.Array:
    """`roi_align` on a feature pyramid: each box reads the one map that suits its size.

    Args:
        features: A list of maps, finest first, with one batch size and channel count. The result
            has the first one's type.
        scales: Each map's `spatial_scale`. Its level is `-log2(scale)`.
        canonical_scale: The side of a square box that reads `canonical_level`. A box of twice the
            side reads the next level.

    The other arguments and the result are as in `roi_align`.
    """
    if not isinstance(features, (list, tuple)):
        raise bad_argument(OP, "features", "be a list of maps", type(features).__name__)
    check_map_count(len(features), len(scales))
    factors = tuple(map(float, scales))

    def pool(rois: jax.Array, maps: list[jax.Array]) -> jax.Array:
        in_double = rois.dtype == np.float64
        return pool_with(
            MULTISCALE,
            rois,
            maps,
            output_size=pair(OP, "output_size", output_size),
            scales=factors,
            area_bounds=area_bounds(
                factors, float(canonical_scale), float(canonical_level), in_double
            ),
            sampling_ratio=operator.index(sampling_ratio),
            aligned=bool(aligned),
            channels_last=is_channels_last(OP, layout),
            implementation=checked_implementation(OP, implementation),
        )

    return pool_boxes(OP, pool, features, boxes, valid)
