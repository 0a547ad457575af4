"""RoI max pooling."""

from __future__ import annotations

import functools

import jax

from xla_ops._ops import roi
from xla_ops._ops.roi import GRAD, MAP, MAP_GRADIENT, POOLED, Pooling
from xla_ops._ops.roi.boxes import pool_boxes
from xla_ops._ops.roi_pool.reference import at_argmax, maxima, scatter_to_maxima
from xla_ops.extend.arrays import Spec
from xla_ops.extend.checks import Implementation, Layout, Size2d, bad_argument, check_shape
from xla_ops.extend.jax.arrays import ArrayInput
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Operand, Operator, Role, Selection, make_transposes

OP = "roi_pool"
_ROIS, _ARGMAX = roi.rois_of(5), Operand("argmax", "K C PH PW", Role.INTEGERS, has_layout=True)


def _values(pooling: Pooling, rois: Spec, input: Spec, argmax: Spec | None = None) -> list[Spec]:
    return roi.pooled_shapes(OP, 5, pooling, rois, input)


def _values_and_argmax(pooling: Pooling, rois: Spec, input: Spec) -> list[Spec]:
    (values,) = _values(pooling, rois, input)
    return [values, Spec(values.shape, "int32")]


def _gradient(pooling: Pooling, rois: Spec, grad: Spec, argmax: Spec) -> list[Spec]:
    check_shape(OP, "argmax", argmax, grad.shape)
    if argmax.dtype != "int32":
        raise bad_argument(OP, "argmax", "be int32", argmax.dtype)
    return roi.gradient_shapes(ROI_POOL, pooling, rois, grad)


_define = functools.partial(
    Operator,
    attributes=roi.attributes_with("spatial_scale"),
    workspace=roi.turned_maps_bytes,
    public_names=(OP,),
)
ROI_POOL = _define(OP, (_ROIS, MAP), (POOLED, _ARGMAX), _values_and_argmax, maxima)
# It writes half as much.
ROI_POOL_VALUES = _define(
    f"{OP}_values", (_ROIS, MAP), (POOLED,), _values, lambda *args: maxima(*args)[:1]
)
ROI_POOL_AT = _define(
    f"{OP}_at", (_ROIS, MAP, _ARGMAX), (POOLED,), _values, at_argmax, has_kernel=False
)
_BACKWARD = _define(
    f"{OP}_backward",
    (_ROIS, GRAD, _ARGMAX),
    (MAP_GRADIENT,),
    _gradient,
    scatter_to_maxima,
    workspace=roi.scattered_maps_bytes,
    has_deterministic_form=True,
)
make_transposes(ROI_POOL_AT, _BACKWARD, slice(1, 2))
ROI_POOL.derivative = ROI_POOL_VALUES.derivative = Selection(ROI_POOL, ROI_POOL_AT)


@jitted
def roi_pool(
    input: ArrayInput,
    boxes: ArrayInput,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    *,
    valid: ArrayInput | None = None,
    layout: Layout = "NCHW",
    implementation: Implementation = None,
) -> jax.Array:
    """Rounds each box to whole pixels, and takes the maximum of each of its bins.

    NaN pixels are skipped, and a bin with no other pixel gives 0. The first maximum in row-major
    order gets the gradient.

    Args:
        input: `[N, C, H, W]`, or `[N, H, W, C]` with `layout="NHWC"`.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]` array
            an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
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
        >>> xla_ops.roi_pool(image, jnp.array([[0.0, 0, 0, 3, 3]]), 2).tolist()
        [[[[5.0, 7.0], [13.0, 15.0]]]]
    """
    launch = InJax("roi_pool", implementation, layout)
    return pool_boxes(ROI_POOL_VALUES, launch, [input], boxes, valid, output_size, spatial_scale)
