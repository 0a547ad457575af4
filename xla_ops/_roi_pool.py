"""`roi_pool`: its kernels' descriptions, and the JAX function."""

import functools
from collections.abc import Sequence
from typing import Any

import jax

from xla_ops import _primitive
from xla_ops._arrays import ArrayInput
from xla_ops._checks import Size2d, bad_argument, check_shape, is_channels_last, pair
from xla_ops._kernel import Kernel, Params, Spec
from xla_ops._primitive import FrozenParams
from xla_ops._roi_kernels import ROI_ATTRIBUTES, gradient_specs, pooled_spec
from xla_ops._rois import pool_boxes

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
ROI_POOL = Kernel("xla_ops_roi_pool_v1", _ATTRIBUTES, _values_and_argmax, core_rank=2)
# (rois, input) -> (output), which writes half as much.
ROI_POOL_VALUES = Kernel("xla_ops_roi_pool_values_v1", _ATTRIBUTES, _values, core_rank=2)
# (rois, grad, argmax) -> (input gradient)
ROI_POOL_BACKWARD = Kernel(
    "xla_ops_roi_pool_backward_v1", _ATTRIBUTES, _gradient, core_rank=2, has_deterministic_form=True
)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _maxima(params: FrozenParams, rois: jax.Array, features: jax.Array) -> jax.Array:
    return _primitive.call(ROI_POOL_VALUES, rois, features, **dict(params))[0]


def _maxima_forward(params: FrozenParams, rois: jax.Array, features: jax.Array) -> Any:
    values, argmax = _primitive.call(ROI_POOL, rois, features, **dict(params))
    return values, (rois, argmax)


def _maxima_backward(params: FrozenParams, kept: Any, grad: jax.Array) -> Any:
    rois, argmax = kept
    return None, _primitive.call(ROI_POOL_BACKWARD, rois, grad, argmax, **dict(params))[0]


_maxima.defvjp(_maxima_forward, _maxima_backward)


def roi_pool(
    input: ArrayInput,
    boxes: ArrayInput,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    *,
    valid: ArrayInput | None = None,
    layout: str = "NCHW",
) -> jax.Array:
    """Rounds each box to whole pixels, and takes the maximum of each of its bins.

    The arguments and the result are as in `roi_align`. NaN pixels are skipped, and a bin with no
    other pixel gives 0. The first maximum in row-major order gets the gradient.
    """
    params = {
        "output_size": pair("roi_pool", "output_size", output_size),
        "spatial_scale": float(spatial_scale),
        "channels_last": is_channels_last("roi_pool", layout),
    }

    def pool(rois: jax.Array, maps: list[jax.Array]) -> jax.Array:
        return _maxima((*params.items(), ("map_shapes", (maps[0].shape[-4:],))), rois, maps[0])

    return pool_boxes("roi_pool", pool, [input], boxes, valid)
