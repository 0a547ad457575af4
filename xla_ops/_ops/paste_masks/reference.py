"""`paste_masks`'s settings and reference form. ffi/paste_masks/problem.h has the geometry."""

import math
from dataclasses import dataclass

from xla_ops.extend.arrays import INDEX, Array, Dim, Namespace
from xla_ops.extend.checks import in_compute_type
from xla_ops.extend.operator import Settings


@dataclass(unsafe_hash=True)
class Pasting(Settings):
    height: Dim
    width: Dim
    padding: int
    threshold: float | None
    # The masks', which the transpose cannot tell from its operands.
    side: Dim = 0


def _resized(
    xp: Namespace, table: Array, low: Array, high: Array, size: Dim, padding: int
) -> tuple[Array, Array]:
    """The `[..., M, C]` rows at each of `size` pixels, and whether the box covers that pixel."""
    side = table.shape[-2]
    padded = xp.full((), side + 2 * padding, low)
    growth = (side + 2 * padding) / side
    centre, half = xp.product(high + low, 0.5), xp.product(xp.product(high - low, 0.5), growth)
    origin, stop = xp.trunc(centre - half)[..., None], xp.trunc(centre + half)[..., None] + 1
    pixels = xp.arange(size, low, xp.type_name(low))
    is_covered = (pixels >= origin) & (pixels < stop) & (stop - origin < math.inf)
    step = xp.quotient(xp.tiled(padded, origin.shape), stop - origin)
    place = xp.where(is_covered, xp.clip(xp.product(step, pixels - origin + 0.5) - 0.5, 0), 0)
    cell = xp.floor(xp.minimum(place, padded - 1))
    fraction, table = xp.clip(place - cell, 0, 1)[..., None], xp.extended(table, -2, 1)
    first, second = (
        xp.rows(
            table, xp.astype(xp.where((at >= 0) & (at < side), at, padded - 2 * padding), INDEX)
        )
        for at in (cell - padding, xp.minimum(cell + 1, padded - 1) - padding)
    )
    return xp.product(1 - fraction, first) + xp.product(fraction, second), is_covered


def paste(xp: Namespace, pasting: Pasting, masks: Array, boxes: Array) -> list[Array]:
    values, boxes = in_compute_type(xp, masks[..., 0, :, :], boxes)
    x1, y1, x2, y2 = (boxes[..., i] for i in range(4))
    values, across = _resized(xp, values.mT, x1, x2, pasting.width, pasting.padding)
    values, down = _resized(xp, values.mT, y1, y2, pasting.height, pasting.padding)
    pasted = xp.where(down[..., None] & across[..., None, :], values, 0)[..., None, :, :]
    return [
        xp.astype(pasted, masks.dtype) if pasting.threshold is None else pasted > pasting.threshold
    ]


def paste_transposed(xp: Namespace, pasting: Pasting, grad: Array, boxes: Array) -> list[Array]:
    """An image is `down @ mask @ across.T`, where each factor is a resized identity."""
    values, boxes = in_compute_type(xp, grad[..., 0, :, :], boxes)
    cells, shape = xp.arange(pasting.side, boxes), (*boxes.shape[:-1], pasting.side, pasting.side)
    identity = xp.tiled(xp.astype(cells[:, None] == cells, values.dtype), shape)
    x1, y1, x2, y2 = (boxes[..., i] for i in range(4))
    across, in_columns = _resized(xp, identity, x1, x2, pasting.width, pasting.padding)
    down, in_rows = _resized(xp, identity, y1, y2, pasting.height, pasting.padding)
    values = xp.where(in_rows[..., None] & in_columns[..., None, :], values, 0)
    return [xp.astype(xp.matmul(xp.matmul(down.mT, values), across)[..., None, :, :], grad.dtype)]
