"""`roi_pool`: its kernels' descriptions, and the JAX function."""

import functools
from collections.abc import Sequence

import jax

from xla_ops._arrays import ArrayInput
from xla_ops._checks import (
    Size2d,
    bad_argument,
    check_shape,
    checked_implementation,
    is_channels_last,
    pair,
)
from xla_ops._derivatives import call, define_linear_pair
from xla_ops._kernel import Kernel, Params, Spec
from xla_ops._portable.roi_pool import gather_maxima, maxima, scatter_to_maxima
from xla_ops._roi_kernels import (
    ROI_ATTRIBUTES,
    gradient_specs,
    pooled_spec,
    scattered_maps_bytes,
    turned_maps_bytes,
)
from xla_ops._rois import pool_boxes, pool_with
from xla_ops._rules import RULES, Arrays, LinearMap, Rules

_ATTRIBUTES = (*ROI_ATTRIBUTES, "spatial_scale")


def _values(operands: Sequence[Spec], params: Params) -> list[Spec]:
    return [pooled_spec("roi_pool", operands[0], operands[1], params)]


def _values_and_argmax(operands: Sequence[Spec], params: Params) -> list[Spec]:
    (values,) = _values(operands, params)
    return [values, Spec(values.shape, "int32")]


def _gradient(operands: Sequence[Spec], params: Params) -> list[Spec]:
    _, grad, argmax = operands
    check_shape("roi_pool", "argmax", argmax, grad.shape)
    if argmax.dtype != "int32":
        raise bad_argument("roi_pool", "argmax", "be int32", argmax.dtype)
    return gradient_specs("roi_pool", operands, params)


# (rois, input) -> (output, argmax)
ROI_POOL = Kernel(
    "xla_ops_roi_pool_v1", _ATTRIBUTES, _values_and_argmax, core_rank=2, workspace=turned_maps_bytes
)
# (rois, input) -> (output), which writes half as much.
ROI_POOL_VALUES = Kernel(
    "xla_ops_roi_pool_values_v1", _ATTRIBUTES, _values, core_rank=2, workspace=turned_maps_bytes
)
# (rois, grad, argmax) -> (input gradient)
ROI_POOL_BACKWARD = Kernel(
    "xla_ops_roi_pool_backward_v1",
    _ATTRIBUTES,
    _gradient,
    core_rank=2,
    has_deterministic_form=True,
    workspace=scattered_maps_bytes,
)

# (rois, input, argmax) -> (output): the backward kernel's transpose. It has only a portable form.
_GATHER = Kernel("roi_pool_gather", (), _values, core_rank=2)


def _linearize(count: int, operands: Arrays, params: Params) -> tuple[Arrays, LinearMap]:
    results = call(ROI_POOL, *operands, **params)
    return results[:count], LinearMap(_GATHER, operands[:1], results[1:])


def _define(kernel: Kernel, count: int) -> None:
    """For the kernel that gives the first `count` of output and argmax."""
    RULES[kernel] = Rules(
        lambda operands, params: maxima(operands, params)[:count],
        functools.partial(_linearize, count),
        trained=slice(1, 2),
        per_box=True,
    )


_define(ROI_POOL, 2)
_define(ROI_POOL_VALUES, 1)
define_linear_pair(_GATHER, ROI_POOL_BACKWARD, (gather_maxima, scatter_to_maxima), slice(1, 2))


def roi_pool(
    input: ArrayInput,
    boxes: ArrayInput,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    *,
    valid: ArrayInput | None = None,
    layout: str = "NCHW",
    implementation: str | None = None,
) -> jax.Array:
    """Rounds each box to whole pixels, and takes the maximum of each of its bins.

    The arguments and the result are as in `roi_align`. NaN pixels are skipped, and a bin with no
    other pixel gives 0. The first maximum in row-major order gets the gradient.
    """
    pool = functools.partial(
        pool_with,
        ROI_POOL_VALUES,
        output_size=pair("roi_pool", "output_size", output_size),
        spatial_scale=float(spatial_scale),
        channels_last=is_channels_last("roi_pool", layout),
        implementation=checked_implementation("roi_pool", implementation),
    )
    return pool_boxes("roi_pool", pool, [input], boxes, valid)
