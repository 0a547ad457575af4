"""Samples a map at the points of a grid."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from xla_ops._ops.grid_sample.reference import OP, Mode, Padding, Sampling, sample_grid
from xla_ops.extend.arrays import Array, Dim, Namespace, Spec
from xla_ops.extend.checks import Implementation, Layout, bad_argument, bad_shape, exceeds_limit
from xla_ops.extend.cuda import Cuda, elements
from xla_ops.extend.jax.arrays import ArrayInput, as_array, as_floats, compute_dtype
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Bound, Nonlinear, Operand, Operator, Role

MAX_SIDE = 2**30


def _shapes(sampling: Sampling, input: Spec, grid: Spec) -> list[Spec]:
    rank, shape, points = sampling.spatial_rank, tuple(input.shape), tuple(grid.shape)
    images, sides, out_sides = shape[: -rank - 1], shape[-rank:], points[-rank - 1 : -1]
    if len(points) != len(shape) or points != (*images, *out_sides, rank):
        wanted = f"[{images[-1]}, {'OD, ' * (rank - 2)}OH, OW, {rank}]"
        raise bad_shape(OP, "grid", wanted, points)
    if any(side < 1 or (type(side) is int and side > MAX_SIDE) for side in sides):
        raise bad_argument(OP, "each side of input", "be from 1 to 2^30", sides)
    if exceeds_limit(math.prod(sides)):
        raise bad_argument(OP, "input", "have fewer than 2^31 pixels in a map", sides)
    return [Spec((*shape[:-rank], *out_sides), input.dtype)]


def _backward_bytes(cuda: Cuda, sampling: Sampling, input: Spec, grid: Spec, grad: Spec) -> Dim:
    """The sums behind the input's gradient. Dense samples add to runs of four channels."""
    rank, channels = sampling.spatial_rank, input.shape[-sampling.spatial_rank - 1]
    pixels, size = elements(input, rank), channels * cuda.scatter_bytes(input)
    has_runs = sampling.mode == "bilinear" and type(channels) is int and channels >= 3
    if not has_runs or cuda.channels_last or cuda.deterministic or input.dtype == "float64":
        return cuda.wants(0) * pixels * size
    more = (channels + 3) // 4 * 16 - size
    return cuda.wants(0) * (
        pixels * size + cuda.least(pixels, 2**rank * elements(grad, rank)) * more
    )


def _reads_view(sampling: Sampling, input: Spec, grid: Spec, *_: Spec) -> bool:
    """Where points are few, a copy of the map would be most of the work."""
    rank = sampling.spatial_rank
    return 2 * elements(grid, rank + 1) < rank * elements(input, rank)


def _bind(
    xp: Namespace, input: Array, grid: Array, mode: Mode, padding_mode: Padding, align_corners: bool
) -> Bound:
    return Sampling(input.ndim - 2, mode, padding_mode, bool(align_corners)), input, grid


GRID_SAMPLE = Operator(
    OP,
    (Operand("input", "N C *", Role.DATA, has_layout=True), Operand("grid", "N * XY")),
    (Operand("output", "N C *", Role.DATA, like="input", has_layout=True),),
    _shapes,
    sample_grid,
    _bind,
    ("mode", "padding_mode", "align_corners", "channels_last"),
    derivative=Nonlinear(_backward_bytes, skips_gradients=True),
    reads_view=_reads_view,
)


@jitted
def grid_sample(
    input: ArrayInput,
    grid: ArrayInput,
    mode: Mode = "bilinear",
    padding_mode: Padding = "zeros",
    align_corners: bool = False,
    *,
    layout: Layout = "NCHW",
    implementation: Implementation = None,
) -> jax.Array:
    """Samples a map at the points of a grid, as `torch.nn.functional.grid_sample` does.

    Args:
        input: `[N, C, H, W]` or `[N, C, D, H, W]`. With `layout="NHWC"`, `C` comes last.
        grid: `[N, OH, OW, 2]` as `(x, y)`, or `[N, OD, OH, OW, 3]` as `(x, y, z)`, in either
            layout. The map lies over `[-1, 1]`. The grid may be float32 beside a half input.
        mode: "bilinear", "nearest", or in two dimensions "bicubic".
        padding_mode: What lies around the map: "zeros", its "border", or its "reflection".
        align_corners: Puts -1 and 1 at the centres of the outer pixels, not at their outer edges.
        layout: Of the input and the result.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[N, C, OH, OW]` or `[N, C, OD, OH, OW]` in the input's type. Both arrays get gradients. A
        point with a NaN coordinate gives NaN, and passes no gradient back.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> image = jnp.arange(16.0).reshape(1, 1, 4, 4)
        >>> centre = jnp.zeros((1, 1, 1, 2))
        >>> xla_ops.grid_sample(image, centre).item()
        7.5
    """
    args = as_array(input), as_array(grid), mode, padding_mode, align_corners
    return InJax(OP, implementation, layout).call(GRID_SAMPLE, *args)[0]


@jitted
def affine_grid(theta: ArrayInput, size: Sequence[int], align_corners: bool = False) -> jax.Array:
    """The grid with which `grid_sample` warps a map, as `torch.nn.functional.affine_grid` gives it.

    Args:
        theta: `[N, 2, 3]` or `[N, 3, 4]`. It takes `(x, y[, z], 1)` of the result to the input's.
        size: Of the result, as `(N, C, H, W)` or `(N, C, D, H, W)` in any layout. It is static.
        align_corners: The value that `grid_sample` is given.

    Returns:
        `[N, H, W, 2]` or `[N, D, H, W, 3]`, in float32 unless `theta` is float64. A half type could
        not tell neighbouring pixels apart.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> identity = jnp.array([[[1.0, 0, 0], [0, 1, 0]]])
        >>> xla_ops.affine_grid(identity, (1, 1, 1, 2)).tolist()
        [[[[-0.5, 0.0], [0.5, 0.0]]]]
    """
    theta, rank = as_floats(theta), len(size) - 2
    if rank not in (2, 3) or min(sides := [*map(operator.index, size[2:])]) < 1:
        wanted = "be (N, C, H, W) or (N, C, D, H, W), with sides from 1 up"
        raise bad_argument("affine_grid", "size", wanted, tuple(size))
    if theta.shape != (size[0], rank, rank + 1):
        raise bad_shape("affine_grid", "theta", str([size[0], rank, rank + 1]), theta.shape)
    columns = jnp.moveaxis(theta.astype(real := compute_dtype(theta)), 2, 0)
    grid, *factors = jnp.expand_dims(columns, range(2, 2 + rank))[::-1]
    # Products of elements, since a matrix product would be in TF32 on a GPU.
    for factor, steps, side in zip(factors, jnp.indices(sides, real, True), sides, strict=True):
        centres = (2 * steps - (side - 1)) / max(side - bool(align_corners), 1)
        grid = grid + factor * centres[None, ..., None]
    return grid
