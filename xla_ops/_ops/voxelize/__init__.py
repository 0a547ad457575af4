"""Groups points by the cells of a grid."""

from __future__ import annotations

from collections.abc import Sequence

import jax

from xla_ops._ops.points import VALID, as_valid, batch_of
from xla_ops._ops.voxelize.reference import (
    OP,
    VoxelGrid,
    as_numbers,
    bind,
    fill_voxels,
    from_voxels,
    to_voxels,
)
from xla_ops.extend.arrays import INDEX, Arrays, Spec
from xla_ops.extend.checks import Implementation, bad_argument, check_length, exceeds_limit, integer
from xla_ops.extend.jax.arrays import ArrayInput, as_box_rows, in_given_precision
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.results import JaxResult
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Operand, Operator, Role, Rules


def _shapes(grid: VoxelGrid, points: Spec, valid: Spec | None) -> list[Spec]:
    batch, count, each = batch_of(OP, points, valid, True), grid.max_voxels, grid.max_points
    check_length(OP, "max_points", each)
    check_length(OP, "max_voxels", count)
    if exceeds_limit(count * each):
        raise bad_argument(OP, "max_voxels times max_points", "be below 2^31", count * each)
    integers = (count, 3), (count,), (), (points.shape[-2],)
    voxels = Spec((*batch, count, each, points.shape[-1]), points.dtype)
    return [voxels, *(Spec((*batch, *shape), INDEX) for shape in integers)]


def _jvp(launch: Launch, grid: VoxelGrid, _: Arrays, results: Arrays, dots: Arrays) -> Arrays:
    return [to_voxels(launch.xp, grid.max_points, dots[0], results[2], results[4])]


def _backward(launch: Launch, grid: VoxelGrid, _: Arrays, results: Arrays, grads: Arrays) -> Arrays:
    return [from_voxels(launch.xp, grads[0], results[4])]


VOXELIZE = Operator(
    OP,
    (Operand("points", "... N C"), VALID),
    (
        Operand("voxels", "... V P C", like="points"),
        Operand("coordinates", "... V 3", Role.INTEGERS),
        Operand("sizes", "... V", Role.INTEGERS),
        Operand("count", "...", Role.INTEGERS),
        # Each point's row among the V x P, or -1. The derivatives read it.
        Operand("slots", "... N", Role.INTEGERS),
    ),
    _shapes,
    fill_voxels,
    bind,
    ("low", "voxel_size", "cells"),
    lambda cuda, grid, points, _: 48 * points.shape[-2] + 2048,
    Rules(_jvp, _backward, keeps_results=True),
)


class Voxels(JaxResult):
    """The result of `voxelize`, with room for `V` voxels of `P` points.

    Attributes:
        voxels: `[..., V, P, 3 + F]` in the type of the points, padded with 0.
        coordinates: `[..., V, 3]`, each voxel's cell as `(x, y, z)`, padded with -1.
        sizes: `[..., V]`, how many points each holds, padded with 0.
        count: `[...]`, how many voxels are not padding.

    Examples:
        >>> points = jnp.array([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> xla_ops.voxelize(points, (2, 2, 2), (0, 0, 0, 8, 8, 8), 4, 3).count.item()
        2
    """

    voxels: jax.Array
    coordinates: jax.Array
    sizes: jax.Array
    count: jax.Array


@jitted
@in_given_precision
def voxelize(
    points: ArrayInput,
    voxel_size: Sequence[float],
    bounds: Sequence[float],
    max_points: int,
    max_voxels: int,
    *,
    valid: ArrayInput | None = None,
    implementation: Implementation = None,
) -> Voxels:
    """Groups points by the cells of a grid. Voxels come in the order of their first points.

    Args:
        points: `[..., N, 3 + F]`: x, y, z and any features. Leading axes are separate clouds.
        voxel_size: A cell's sides along x, y and z.
        bounds: `(x1, y1, z1, x2, y2, z2)`. The grid starts at the low corner, and has
            `round((high - low) / voxel_size)` cells. Points outside it are dropped.
        max_points: A voxel keeps its first points, up to this many.
        max_voxels: The length of the result. Later voxels are dropped.
        valid: `[..., N]` flags. The other points take no part, and nor does one that is not finite.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `(voxels, coordinates, sizes, count)`. The voxels pass gradients to the points.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> points = jnp.array([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> found = xla_ops.voxelize(points, (2, 2, 2), (0, 0, 0, 8, 8, 8), 4, 3)
        >>> found.coordinates.tolist(), found.sizes.tolist()
        ([[0, 0, 0], [2, 0, 0], [-1, -1, -1]], [2, 1, 0])
    """
    grid = as_numbers("voxel_size", voxel_size), as_numbers("bounds", bounds)
    limits = (integer(OP, "max_points", max_points), integer(OP, "max_voxels", max_voxels))
    args = as_box_rows(points, 3), *grid, *limits, as_valid(OP, valid)
    return Voxels(*InJax(OP, implementation).call(VOXELIZE, *args)[:4])
