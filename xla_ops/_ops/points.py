"""What the operators on point clouds share: their first operands, and the distance."""

import math

from xla_ops.extend.arrays import Array, Dim, Namespace, Spec
from xla_ops.extend.checks import bad_argument, bad_shape, check_shape
from xla_ops.extend.jax.arrays import ArrayInput, as_flags
from xla_ops.extend.operator import Operand, Role

VALID = Operand("valid", "... N", Role.FLAGS)


def _check_row_count(op: str, name: str, count: Dim) -> None:
    if isinstance(count, int) and count >= 2**30:
        raise bad_argument(op, name, "have fewer than 2^30 rows", count)


def batch_of(
    op: str, points: Spec, valid: Spec | None, has_features: bool = False
) -> tuple[Dim, ...]:
    """The leading axes, once both are checked."""
    shape = tuple(points.shape)
    if len(shape) < 2 or (shape[-1] < 3 if has_features else shape[-1] != 3):
        raise bad_shape(op, "points", "[..., N, 3 + F]" if has_features else "[..., N, 3]", shape)
    _check_row_count(op, "points", shape[-2])
    if valid:
        check_shape(op, "valid", valid, shape[:-1])
    return shape[:-2]


def row_count(op: str, name: str, rows: Spec, batch: tuple[Dim, ...], columns: int) -> Dim:
    """Of an operand that goes with the points, once it is checked."""
    shape = tuple(rows.shape)
    if len(shape) < 2 or shape != (*batch, shape[-2], columns):
        raise bad_shape(op, name, f"[{', '.join(map(str, [*batch, 'M', columns]))}]", shape)
    _check_row_count(op, name, shape[-2])
    return shape[-2]


def as_valid(op: str, valid: ArrayInput | None) -> Array | None:
    return None if valid is None else as_flags(op, valid)


def columns_of(xp: Namespace, rows: Array, count: int = 3) -> list[Array]:
    return [xp.pick(rows, rows.ndim - 1, i) for i in range(count)]


def takes_part(xp: Namespace, points: Array, valid: Array | None = None) -> Array:
    x, y, z = (abs(column) < math.inf for column in columns_of(xp, points))
    return x & y & z if valid is None else x & y & z & valid


def squared_length(xp: Namespace, x: Array, y: Array, z: Array) -> Array:
    return (xp.product(x, x) + xp.product(y, y)) + xp.product(z, z)


def values_at(xp: Namespace, table: Array, index: Array) -> Array:
    """`[..., S]` from a `[..., P]` table."""
    return xp.rows(table.reshape(*table.shape, 1), index).reshape(index.shape)


def first_of(xp: Namespace, x: Array, length: Dim, padding: float) -> Array:
    """The last axis, cut or padded to this length."""
    return xp.narrow(xp.extended(x, -1, length, padding), x.ndim - 1, 0, length)


def rows_or_zeros(xp: Namespace, table: Array, index: Array) -> Array:
    """As `xp.rows`, with zeros for an index of -1."""
    places = xp.where(index < 0, xp.full((), table.shape[-2], index), index)
    return xp.rows(xp.extended(table, -2, 1), places)
