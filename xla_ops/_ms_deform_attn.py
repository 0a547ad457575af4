"""`ms_deform_attn`: its kernels' descriptions, and the JAX function."""

import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xla_ops import _cuda
from xla_ops._arrays import ArrayInput, as_floats, compute_dtype
from xla_ops._checks import (
    bad_argument,
    bad_shape,
    check_float,
    check_shape,
    checked_implementation,
    exceeds_limit,
)
from xla_ops._derivatives import call, define_nonlinear_pair
from xla_ops._kernel import Dim, Kernel, Params, Spec
from xla_ops._portable.attention import attend, levels_of
from xla_ops._primitive import spec_of

OP = "ms_deform_attn"
MAX_LEVELS = 16


def flat_shapes(spatial_shapes: Any) -> list[int]:
    """Each level's height and then its width."""
    try:
        pairs = spatial_shapes.tolist() if hasattr(spatial_shapes, "tolist") else spatial_shapes
        return [operator.index(size) for height, width in pairs for size in (height, width)]
    except (TypeError, ValueError):
        wanted = "be a list of (height, width) integers that is known when tracing"
        raise bad_argument(OP, "spatial_shapes", wanted, spatial_shapes) from None


def level_params(sizes: Sequence[int]) -> Params:
    if len(sizes) % 2 or not 1 <= len(sizes) // 2 <= MAX_LEVELS or min(sizes) < 1:
        wanted = f"be 1 to {MAX_LEVELS} pairs of sizes from 1 up"
        raise bad_argument(OP, "spatial_shapes", wanted, list(sizes))
    return {"level_shapes": tuple(map(float, sizes))}  # Array attributes are float64.


def check_value(value: Spec) -> None:
    check_float(OP, "value", value)
    if len(value.shape) != 4:
        raise bad_shape(OP, "value", "[B, S, M, D]", value.shape)


def _output(operands: Sequence[Spec], params: Params) -> list[Spec]:
    value, locations, weights = operands
    check_float(OP, "sampling_locations", locations)
    check_float(OP, "attention_weights", weights)
    *batch, pixels, heads, depth = value.shape
    levels = levels_of(params)
    if (total := sum(height * width for _, height, width in levels)) != pixels:
        wanted = f"add up to the {pixels} pixels of value"
        raise bad_argument(OP, "spatial_shapes", wanted, total)
    if exceeds_limit(total):
        raise bad_argument(OP, "value", "have fewer than 2^31 pixels", total)
    shape, is_ranked = tuple(locations.shape), len(locations.shape) == len(batch) + 5
    if not is_ranked or shape != (*batch, shape[-5], heads, len(levels), shape[-2], 2):
        wanted = f"[{batch[-1]}, Q, {heads}, {len(levels)}, P, 2]"
        raise bad_shape(OP, "sampling_locations", wanted, shape)
    check_shape(OP, "attention_weights", weights, shape[:-1])
    return [Spec((*batch, shape[-5], heads * depth), value.dtype)]


def _gradients(operands: Sequence[Spec], params: Params) -> Sequence[Spec]:
    check_shape(OP, "grad", operands[3], _output(operands[:3], params)[0].shape)
    return operands[:3]


def _backward_bytes(operands: Sequence[Spec], params: Params) -> Dim:
    return _cuda.elements(operands[0], 3) * _cuda.scatter_bytes(operands[0], params)


# (value, locations, weights) -> (output)
ATTENTION = Kernel(f"xla_ops_{OP}_v1", ("level_shapes",), _output, core_rank=3)
# (the same, grad) -> (a gradient for each)
ATTENTION_BACKWARD = Kernel(
    f"xla_ops_{OP}_backward_v1",
    ("level_shapes",),
    _gradients,
    core_rank=3,
    has_deterministic_form=True,
    workspace=_backward_bytes,
)
define_nonlinear_pair(ATTENTION, ATTENTION_BACKWARD, attend)


def ms_deform_attn(
    value: ArrayInput,
    spatial_shapes: Sequence[Sequence[int]],
    sampling_locations: ArrayInput,
    attention_weights: ArrayInput,
    *,
    implementation: str | None = None,
) -> jax.Array:
    """Each head of each query adds up weighted bilinear samples from several feature maps.

    Args:
        value: `[B, S, M, D]`: the pixels of every level, row by row, for `M` heads.
        spatial_shapes: The `(H, W)` of each of the `L` levels. They must be static.
        sampling_locations: `[B, Q, M, L, P, 2]` as `(x, y)`, with the map over `[0, 1]`. Around it
            are zeros.
        attention_weights: `[B, Q, M, L, P]`, used as they are.
        implementation: As for `roi_align`.

    Returns:
        `[B, Q, M * D]` in the value's type. All three arrays get gradients.
    """
    value = jnp.asarray(value)
    check_value(spec_of(value))
    operands = [value, as_floats(sampling_locations), as_floats(attention_weights)]
    if compute_dtype(*operands) == jnp.float64:
        operands = [operand.astype(jnp.float64) for operand in operands]
    params = level_params(flat_shapes(spatial_shapes))
    params["implementation"] = checked_implementation(OP, implementation)
    return call(ATTENTION, *operands, **params)[0].astype(value.dtype)
