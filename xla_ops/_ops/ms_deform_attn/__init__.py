"""Multi-scale deformable attention."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp

from xla_ops._core.arrays import Dim, Spec
from xla_ops._core.checks import Implementation, bad_argument, bad_shape, check_shape, exceeds_limit
from xla_ops._core.cuda import Cuda, elements
from xla_ops._core.operator import Operand, Operator, Role, Smooth
from xla_ops._core.registry import registry
from xla_ops._jax.arrays import ArrayInput
from xla_ops._jax.launch import InJax
from xla_ops._ops.ms_deform_attn.plain import OP, Levels, attend


def _shapes(levels: Levels, value: Spec, locations: Spec, weights: Spec) -> list[Spec]:
    *batch, pixels, heads, depth = value.shape
    if (total := levels.starts[-1]) != pixels:
        raise bad_argument(OP, "spatial_shapes", f"add up to the {pixels} pixels of value", total)
    if exceeds_limit(total):
        raise bad_argument(OP, "value", "have fewer than 2^31 pixels", total)
    shape, count = tuple(locations.shape), len(levels.sizes) // 2
    if len(shape) != len(batch) + 5 or shape != (*batch, shape[-5], heads, count, shape[-2], 2):
        raise bad_shape(
            OP, "sampling_locations", f"[{batch[-1]}, Q, {heads}, {count}, P, 2]", shape
        )
    check_shape(OP, "attention_weights", weights, shape[:-1])
    return [Spec((*batch, shape[-5], heads * depth), value.dtype)]


def _backward_bytes(cuda: Cuda, _: Levels, value: Spec, *others: Spec) -> Dim:
    return elements(value, 3) * cuda.scatter_bytes(value)


MS_DEFORM_ATTN = registry.add(
    Operator(
        OP,
        (
            Operand("value", "B S M D", Role.DATA),
            Operand("sampling_locations", "B Q M L P 2"),
            Operand("attention_weights", "B Q M L P"),
        ),
        (Operand("output", "B Q MD", Role.DATA, like="value"),),
        _shapes,
        attend,
        Levels,
        ("level_shapes",),
        derivative=Smooth(_backward_bytes),
    )
)


def ms_deform_attn(
    value: ArrayInput,
    spatial_shapes: Sequence[Sequence[int]],
    sampling_locations: ArrayInput,
    attention_weights: ArrayInput,
    *,
    implementation: Implementation = None,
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
    arrays = map(jnp.asarray, (value, sampling_locations, attention_weights))
    return InJax(OP, implementation)(MS_DEFORM_ATTN, Levels.of_pairs(spatial_shapes), *arrays)[0]
