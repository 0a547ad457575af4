"""The settings of `voxelize`, its reference form, which sorts by cell, and its derivatives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xla_ops._ops.points import columns_of, first_of, rows_or_zeros, values_at
from xla_ops.extend.arrays import INDEX, Array, Arrays, Dim, Namespace
from xla_ops.extend.checks import MAX_EXTENT, bad_argument, in_compute_type
from xla_ops.extend.operator import Bound, Settings

OP = "voxelize"


@dataclass(unsafe_hash=True)
class VoxelGrid(Settings):
    # Along x, y and z, as the compute type has them.
    low: tuple[float, ...]
    voxel_size: tuple[float, ...]
    cells: tuple[float, ...]
    max_points: Dim
    max_voxels: Dim


def as_numbers(name: str, values: Array) -> list[float]:
    try:
        return [float(value) for value in values]
    except (TypeError, ValueError) as error:
        raise bad_argument(OP, name, "be a sequence of static numbers", repr(values)) from error


def bind(
    xp: Namespace,
    points: Array,
    voxel_size: Sequence[float],
    bounds: Sequence[float],
    max_points: Dim,
    max_voxels: Dim,
    valid: Array | None,
) -> Bound:
    real = "float64" if xp.type_name(points) == "float64" else "float32"
    with np.errstate(all="ignore"):
        size, corners = np.array(voxel_size, real), np.array(bounds, real)
        if len(size) != 3 or not all(0 < x < math.inf for x in size):
            raise bad_argument(OP, "voxel_size", "be three finite numbers above 0", voxel_size)
        if len(corners) != 6:
            raise bad_argument(OP, "bounds", "be (x1, y1, z1, x2, y2, z2)", bounds)
        cells = np.floor(((corners[3:] - corners[:3]) / size).astype(np.float64) + 0.5).tolist()
    if not all(1 <= count <= MAX_EXTENT for count in cells):
        wanted = "span at least 1 voxel and fewer than 2^31 along each axis"
        raise bad_argument(OP, "bounds", wanted, f"{bounds}, which spans {cells}")
    grid = tuple(corners[:3].tolist()), tuple(size.tolist()), tuple(cells)
    return VoxelGrid(*grid, max_points, max_voxels), points, valid


def _cells_of(xp: Namespace, grid: VoxelGrid, points: Array, valid: Array | None) -> Arrays:
    """They are -1 for a point that is in none, and for a spare one after the last."""
    (points,), found = in_compute_type(xp, xp.fixed(points)), []
    for at, *axis in zip(
        columns_of(xp, points), grid.low, grid.voxel_size, grid.cells, strict=True
    ):
        low, size, cells = (xp.full((), number, at) for number in axis)
        found.append(xp.quotient(at - low, size))
        is_in = (found[-1] >= 0) & (found[-1] < cells)
        valid = is_in if valid is None else valid & is_in
    return [xp.extended(xp.astype(xp.where(valid, x, -1), INDEX), -1, 1, -1) for x in found]


def fill_voxels(xp: Namespace, grid: VoxelGrid, points: Array, valid: Array | None) -> Arrays:
    *batch, size, _ = points.shape
    cells, places = _cells_of(xp, grid, points, valid), xp.arange(size + 1, points)
    order, past = xp.argsort(cells[0]), xp.full((), size + 1, places)
    for cell in cells[1:]:
        order = values_at(xp, order, xp.argsort(values_at(xp, cell, order)))

    # From here on the points are in that order. Those in no cell come first.
    cells, before = [values_at(xp, x, order) for x in cells], xp.clip(places - 1, 0)
    x, y, z = (cell != values_at(xp, cell, xp.tiled(before, order.shape)) for cell in cells)
    is_start = x | y | z
    runs = xp.astype(xp.cumsum(xp.astype(is_start, INDEX), -1), INDEX)
    # Run 0 has those, and each later one is a voxel's.
    starts = xp.extended(xp.sort(xp.where(is_start | (places == 0), places, past)), -1, 1)
    firsts = xp.where(is_start, order, past)
    by_first = xp.argsort(firsts)
    own_start = values_at(xp, starts, runs)
    voxel, within = values_at(xp, xp.argsort(by_first), own_start), places - own_start
    limits = (xp.full((), limit, places) for limit in (grid.max_voxels, grid.max_points))
    most_voxels, most_points = limits
    is_kept = (runs > 0) & (voxel < most_voxels) & (within < most_points)
    slots = values_at(xp, xp.where(is_kept, voxel * most_points + within, -1), xp.argsort(order))

    is_used = values_at(xp, firsts, by_first) < past
    start = xp.where(is_used, by_first, 0)
    run = values_at(xp, runs, start)
    end = xp.where(
        run == xp.narrow(runs, len(batch), size, 1), past, values_at(xp, starts, run + 1)
    )
    sizes = first_of(
        xp, xp.where(is_used, xp.minimum(end - start, most_points), 0), grid.max_voxels, 0
    )
    start = first_of(xp, start, grid.max_voxels, 0)
    coordinates = xp.stack([values_at(xp, cell, start) for cell in cells], -1)
    count = xp.astype(xp.astype(start > 0, INDEX).sum(-1), INDEX)
    voxels = _gathered(xp, grid.max_points, points, order, start, sizes)
    return [voxels, coordinates, sizes, count, xp.narrow(slots, len(batch), 0, size)]


def _gathered(
    xp: Namespace, each: Dim, points: Array, order: Array, starts: Array, sizes: Array
) -> Array:
    """Each voxel holds the points that follow its start in `order`."""
    *batch, count = sizes.shape
    within, flat = xp.arange(each, order).reshape(*[1] * sizes.ndim, each), (*batch, count * each)
    is_used = (within < sizes[..., None]).reshape(flat)
    places = xp.where(is_used, (starts[..., None] + within).reshape(flat), 0)
    found = rows_or_zeros(xp, points, xp.where(is_used, values_at(xp, order, places), -1))
    return found.reshape(*batch, count, each, points.shape[-1])


def to_voxels(xp: Namespace, max_points: Dim, rows: Array, sizes: Array, slots: Array) -> Array:
    """Puts a row for each point where that point went."""
    order = xp.argsort(xp.extended(xp.where(slots < 0, MAX_EXTENT, slots), -1, 1, MAX_EXTENT))
    return _gathered(
        xp, max_points, rows, order, xp.astype(xp.cumsum(sizes, -1), INDEX) - sizes, sizes
    )


def from_voxels(xp: Namespace, voxels: Array, slots: Array) -> Array:
    """Its transpose."""
    *batch, count, each, columns = voxels.shape
    rows = voxels.reshape(*batch, count * each, columns)
    if isinstance(count * each, int) and count * each == 0:
        return rows_or_zeros(xp, rows, slots)
    # To add a row of zeros would copy all the voxels.
    return xp.where(slots[..., None] < 0, 0, xp.rows(rows, xp.clip(slots, 0)))
