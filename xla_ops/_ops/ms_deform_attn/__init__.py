"""Multi-scale deformable attention."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import jax
import jax.numpy as jnp

from xla_ops._ops.ms_deform_attn.reference import MAX_LEVELS, OP, Levels, attend
from xla_ops.extend.arrays import Array, Dim, Namespace, Spec
from xla_ops.extend.checks import (
    Implementation,
    bad_argument,
    bad_shape,
    check_shape,
    exceeds_limit,
)
from xla_ops.extend.cuda import Cuda, compute_bytes, elements
from xla_ops.extend.jax.arrays import ArrayInput, as_array
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Bound, Nonlinear, Operand, Operator, Role, Settings


def _shapes(levels: Levels, value: Spec, locations: Spec, weights: Spec) -> list[Spec]:
    if (total := levels.starts[-1]) != (pixels := value.shape[-3]):
        raise bad_argument(OP, "spatial_shapes", f"add up to the {pixels} pixels of value", total)
    return _result(len(levels.sizes) // 2, value, locations, weights)


def _dynamic_shapes(
    _: Settings, value: Spec, locations: Spec, weights: Spec, shapes: Spec
) -> list[Spec]:
    given = tuple(shapes.shape)
    if len(given) < 2 or given[:-2] != tuple(value.shape)[:-3] or given[-1] not in (2, 3):
        raise bad_shape(OP, "spatial_shapes", "[B, L, 2]", given)
    if not 1 <= given[-2] <= MAX_LEVELS:
        raise bad_argument(OP, "spatial_shapes", f"be 1 to {MAX_LEVELS} pairs", given[-2])
    if shapes.dtype not in ("int32", "int64"):
        raise bad_argument(OP, "spatial_shapes", "be int32 or int64", shapes.dtype)
    return _result(given[-2], value, locations, weights)


def _result(count: int, value: Spec, locations: Spec, weights: Spec) -> list[Spec]:
    (*batch, pixels, heads, depth), shape = value.shape, tuple(locations.shape)
    if exceeds_limit(pixels):
        raise bad_argument(OP, "value", "have fewer than 2^31 pixels", pixels)
    if len(shape) != len(batch) + 5 or shape != (*batch, shape[-5], heads, count, shape[-2], 2):
        raise bad_shape(
            OP, "sampling_locations", f"[{batch[-1]}, Q, {heads}, {count}, P, 2]", shape
        )
    check_shape(OP, "attention_weights", weights, shape[:-1])
    return [Spec((*batch, shape[-5], heads * depth), value.dtype)]


def value_gradient_bytes(cuda: Cuda, value: Spec, pixels: Dim, heads: Dim, samples: Dim) -> Dim:
    """Its sums, or in deterministic mode the sorted samples."""
    sums = cuda.wants(0) * elements(value, 3) * cuda.scatter_bytes(value)
    if not cuda.deterministic:
        return sums
    of_samples = samples * (18 + 4 * compute_bytes(value))
    # Where many samples fall on each pixel, the kernel goes back to sums.
    return cuda.least(of_samples + heads * (8 * pixels + 1280), 4 * sums)


def _backward_bytes(
    cuda: Cuda, _: Settings, value: Spec, __: Spec, weights: Spec, *rest: Spec
) -> Dim:
    return value_gradient_bytes(cuda, value, value.shape[-3], value.shape[-2], elements(weights))


def _bind(
    xp: Namespace,
    value: Array,
    sampling_locations: Array,
    attention_weights: Array,
    spatial_shapes: Sequence[int],
) -> Bound:
    return Levels(tuple(spatial_shapes)), value, sampling_locations, attention_weights


def _bind_dynamic(
    xp: Namespace,
    value: Array,
    sampling_locations: Array,
    attention_weights: Array,
    spatial_shapes: Array,
) -> Bound:
    return Settings(), value, sampling_locations, attention_weights, spatial_shapes


MS_DEFORM_ATTN = Operator(
    OP,
    (
        Operand("value", "B S M D", Role.DATA),
        Operand("sampling_locations", "B Q M L P 2"),
        Operand("attention_weights", "B Q M L P"),
    ),
    (Operand("output", "B Q MD", Role.DATA, like="value"),),
    _shapes,
    attend,
    _bind,
    ("level_shapes",),
    derivative=Nonlinear(_backward_bytes, skips_gradients=True),
)
# The kernel reads the shapes. A third column, if there is one, has each level's first pixel.
MS_DEFORM_ATTN_DYNAMIC = replace(
    MS_DEFORM_ATTN,
    name=f"{OP}_dynamic",
    operands=(*MS_DEFORM_ATTN.operands, Operand("spatial_shapes", "B L 2", Role.INTEGERS)),
    shapes=_dynamic_shapes,
    bind=_bind_dynamic,
    attributes=("raise_on_failure",),
)


@jitted
def ms_deform_attn(
    value: ArrayInput,
    spatial_shapes: Sequence[Sequence[Dim]] | jax.typing.ArrayLike,
    sampling_locations: ArrayInput,
    attention_weights: ArrayInput,
    *,
    implementation: Implementation = None,
) -> jax.Array:
    """Each head of each query adds up weighted bilinear samples from several feature maps.

    Args:
        value: `[B, S, M, D]`: the pixels of every level, row by row, for `M` heads.
        spatial_shapes: The `(H, W)` of each of the `L` levels. They may be traced or symbolic. The
            result is then NaN if they do not add up to `S`.
        sampling_locations: `[B, Q, M, L, P, 2]` as `(x, y)`, with the map over `[0, 1]`. Around it
            are zeros.
        attention_weights: `[B, Q, M, L, P]`, used as they are.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[B, Q, M * D]` in the value's type. All three arrays get gradients.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> value = jnp.arange(4.0).reshape(1, 4, 1, 1)  # One 2 x 2 map.
        >>> centre, weight = jnp.full((1, 1, 1, 1, 1, 2), 0.5), jnp.ones((1, 1, 1, 1, 1))
        >>> xla_ops.ms_deform_attn(value, [(2, 2)], centre, weight).item()
        1.5
    """
    arrays = [*map(as_array, (value, sampling_locations, attention_weights))]
    launch, sizes = InJax(OP, implementation), jax.tree.leaves(spatial_shapes)
    if not any(isinstance(n, jax.core.Tracer) or jax.export.is_symbolic_dim(n) for n in sizes):
        return launch.call(MS_DEFORM_ATTN, *arrays, Levels.flattened(spatial_shapes))[0]
    shapes = as_array(jax.tree.map(as_array, spatial_shapes))
    if shapes.shape[1:] != (2,):
        raise bad_shape(OP, "spatial_shapes", "[L, 2]", shapes.shape)
    shapes = jnp.broadcast_to(shapes, (*arrays[0].shape[:1], *shapes.shape))
    return launch.call(MS_DEFORM_ATTN_DYNAMIC, *arrays, shapes)[0]
