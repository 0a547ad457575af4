"""Bilinear samples of a map that is surrounded by zeros, for the reference forms."""

import math

from xla_ops.extend.arrays import INDEX, Array, Dim, Namespace


def sample(
    xp: Namespace, table: Array, height: Dim, width: Dim, y: Array, x: Array, start: Array | int = 0
) -> Array:
    """`[..., S, C]` from what `as_table` gives, at `[..., S]` positions in pixels.

    The map begins at the table's row `start`. Whole positions have right-hand slopes.
    """
    if table.shape[-1] == 0:  # No sample is used, so a NaN one spoils nothing.
        return xp.full((*y.shape, 0), 0, table)
    down, across = xp.fixed(y), xp.fixed(x)
    near = (down >= -1) & (down < height) & (across >= -1) & (across < width)
    is_nan = xp.isnan(down) | xp.isnan(across)

    def cell_and_fraction(at: Array) -> tuple[Array, Array]:
        cell = xp.floor(xp.where(near, xp.fixed(at), 0))
        # A NaN on either axis must reach the slopes along both.
        fraction = xp.where(near | is_nan, at, 0) - xp.where(is_nan, math.nan, cell)
        return xp.astype(cell, INDEX), fraction

    (top, y_fraction), (left, x_fraction) = cell_and_fraction(y), cell_and_fraction(x)

    def of_corner(corner: Array | int) -> Array:
        below, right = corner // 2, corner % 2
        row, column = top + below, left + right
        on_map = near & (row >= 0) & (row < height) & (column >= 0) & (column < width)
        share = (y_fraction * (2 * below - 1) + (1 - below)) * (
            x_fraction * (2 * right - 1) + (1 - right)
        )
        return share.reshape(*y.shape, 1) * read_or_zero(
            xp, table, start + row * width + column, on_map
        )

    return xp.total(4, of_corner)


def as_table(xp: Namespace, pixels: Array) -> Array:
    """`[..., P, C]` pixels, and a row of zeros for whatever is off the map."""
    return xp.extended(pixels, -2, 1)


def read_or_zero(xp: Namespace, table: Array, index: Array, on_map: Array) -> Array:
    return xp.rows(table, xp.where(on_map, index, xp.full((), table.shape[-2] - 1, index)))
