"""The position-sensitive operators: their kernels' descriptions, and the JAX functions."""

import functools
import operator
from collections.abc import Sequence

import jax

from xla_ops import _cuda
from xla_ops._arrays import ArrayInput
from xla_ops._checks import Size2d, bad_argument, checked_implementation, is_channels_last, pair
from xla_ops._kernel import Dim, Kernel, Params, Spec
from xla_ops._portable._rois import Geometry, WeightedMean, upright
from xla_ops._portable.roi_align import bilinear_taps
from xla_ops._portable.roi_pool import pixel_taps
from xla_ops._roi_kernels import ROI_ATTRIBUTES, gradient_specs, pooled_spec
from xla_ops._rois import define_weighted_mean, pool_boxes, pool_with


def _forward_bytes(operands: Sequence[Spec], params: Params) -> Dim:
    """A copy of the map with each bin's channels last, unless it would dwarf the result."""
    rois, features = operands
    pooled = rois.shape[-2] * features.shape[-1 if params["channels_last"] else -3]
    return _cuda.least(_cuda.elements(features), 16 * pooled) * _cuda.ITEM_BYTES[features.dtype]


def _backward_bytes(operands: Sequence[Spec], params: Params) -> Dim:
    grad, elements = operands[1], _cuda.map_elements(params)
    turned = _cuda.least(elements, 16 * _cuda.elements(grad)) * _cuda.ITEM_BYTES[grad.dtype]
    return turned + elements * _cuda.scatter_bytes(grad, params)


def _pooled_spec(op: str, rois: Spec, features: Spec, params: Params) -> Spec:
    shape = list(pooled_spec(op, rois, features, params).shape)
    axis, (rows, columns) = -1 if params["channels_last"] else -3, params["output_size"]
    if shape[axis] % (rows * columns) != 0:
        wanted = f"be a multiple of the {rows} x {columns} bins of output_size"
        raise bad_argument(op, "the channels of input", wanted, shape[axis])
    shape[axis] //= rows * columns
    return Spec(tuple(shape), features.dtype)


def _kernels(op: str, attributes: tuple[str, ...], geometry: Geometry) -> tuple[Kernel, Kernel]:
    def forward(operands: Sequence[Spec], params: Params) -> list[Spec]:
        return [_pooled_spec(op, operands[0], operands[1], params)]

    backward = functools.partial(gradient_specs, op, forward_spec=_pooled_spec)
    attributes = (*ROI_ATTRIBUTES, "spatial_scale", *attributes)
    kernels = (
        Kernel(f"xla_ops_{op}_v1", attributes, forward, core_rank=2, workspace=_forward_bytes),
        Kernel(
            f"xla_ops_{op}_backward_v1",
            attributes,
            backward,
            core_rank=2,
            has_deterministic_form=True,
            workspace=_backward_bytes,
        ),
    )
    define_weighted_mean(*kernels, WeightedMean(upright(geometry), position_sensitive=True))
    return kernels


PS_ROI_ALIGN, PS_ROI_ALIGN_BACKWARD = _kernels("ps_roi_align", ("sampling_ratio",), bilinear_taps)
PS_ROI_POOL, PS_ROI_POOL_BACKWARD = _kernels(
    "ps_roi_pool", (), functools.partial(pixel_taps, position_sensitive=True)
)


def ps_roi_align(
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
    """Aligned `roi_align` in which result `(c, p, q)` reads channel `(c * PH + p) * PW + q`.

    The arguments are as in `roi_align`. The result has `C / (PH * PW)` channels.
    """
    pool = functools.partial(
        pool_with,
        PS_ROI_ALIGN,
        output_size=pair("ps_roi_align", "output_size", output_size),
        spatial_scale=float(spatial_scale),
        sampling_ratio=operator.index(sampling_ratio),
        aligned=True,
        channels_last=is_channels_last("ps_roi_align", layout),
        implementation=checked_implementation("ps_roi_align", implementation),
    )
    return pool_boxes("ps_roi_align", pool, [input], boxes, valid)


def ps_roi_pool(
    input: ArrayInput,
    boxes: ArrayInput,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    *,
    valid: ArrayInput | None = None,
    layout: str = "NCHW",
    implementation: str | None = None,
) -> jax.Array:
    """As `ps_roi_align`, but each bin is the mean of whole pixels, or 0 if it has none."""
    pool = functools.partial(
        pool_with,
        PS_ROI_POOL,
        output_size=pair("ps_roi_pool", "output_size", output_size),
        spatial_scale=float(spatial_scale),
        channels_last=is_channels_last("ps_roi_pool", layout),
        implementation=checked_implementation("ps_roi_pool", implementation),
    )
    return pool_boxes("ps_roi_pool", pool, [input], boxes, valid)
