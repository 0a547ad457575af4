"""The assignment of rows to columns that costs least."""

from __future__ import annotations

import jax

from xla_ops._ops.linear_sum_assignment.reference import OP, Matching, assign, bind
from xla_ops.extend.arrays import INDEX, Spec
from xla_ops.extend.checks import Implementation, check_shape
from xla_ops.extend.jax.arrays import ArrayInput, as_array, as_flags, in_given_precision
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.results import JaxResult
from xla_ops.extend.operator import Operand, Operator, Role


def _shapes(matching: Matching, cost: Spec, rows: Spec | None, columns: Spec | None) -> list[Spec]:
    *batch, height, width = cost.shape
    if rows:
        check_shape(OP, "valid_rows", rows, (*batch, height))
    if columns:
        check_shape(OP, "valid_columns", columns, (*batch, width))
    pairs = Spec((*batch, matching.pairs), INDEX)
    return [pairs, pairs, Spec(tuple(batch), INDEX)]


LINEAR_SUM_ASSIGNMENT = Operator(
    OP,
    (
        Operand("cost", "... N M", Role.EXACT),
        Operand("valid_rows", "... N", Role.FLAGS),
        Operand("valid_columns", "... M", Role.FLAGS),
    ),
    (
        Operand("rows", "... K", Role.INTEGERS),
        Operand("columns", "... K", Role.INTEGERS),
        Operand("count", "...", Role.INTEGERS),
    ),
    _shapes,
    assign,
    bind,
    ("maximize", "cost_limit", "has_valid_rows", "has_valid_columns", "raise_on_failure"),
    lambda cuda, matching, cost, *valid: 32 * (cost.shape[-2] + cost.shape[-1]),
    needs_float64=True,
)


class Assignment(JaxResult):
    """The pairs of `linear_sum_assignment`, sorted by row.

    Attributes:
        rows: `[..., min(N, M)]`, padded with -1.
        columns: Their partners, padded likewise.
        count: `[...]`, the number of pairs, or -1 for a problem with no answer.

    Examples:
        >>> rows, columns, count = xla_ops.linear_sum_assignment(jnp.array([[2.0, 1]]))
        >>> rows.tolist(), columns.tolist(), count.item()
        ([0], [1], 1)
    """

    rows: jax.Array
    columns: jax.Array
    count: jax.Array


@jitted
@in_given_precision
def linear_sum_assignment(
    cost: ArrayInput,
    maximize: bool = False,
    *,
    valid_rows: ArrayInput | None = None,
    valid_columns: ArrayInput | None = None,
    cost_limit: float | None = None,
    implementation: Implementation = None,
) -> Assignment:
    """Pairs rows with columns at the least total cost, as scipy's function of this name does.

    Args:
        cost: `[..., N, M]`. Leading axes are separate problems. Infinity forbids a pair.
        maximize: Whether to seek the greatest total. Minus infinity then forbids a pair.
        valid_rows: `[..., N]` flags. The other rows are padding, and are never looked at.
        valid_columns: `[..., M]` flags, likewise.
        cost_limit: With it, any row or column may stay unmatched, and the sum of
            `cost - cost_limit` over the pairs is least, as in `lap.lapjv`. It must be static.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `(rows, columns, count)` in int32, with room for `min(N, M)` pairs. `count` is -1 for a
        problem that has NaN, the other infinity or no full assignment.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> pairs = xla_ops.linear_sum_assignment(jnp.array([[4.0, 1], [2, 3], [9, 9]]))
        >>> pairs.rows.tolist(), pairs.columns.tolist()
        ([0, 1], [1, 0])
    """
    named = {"valid_rows": valid_rows, "valid_columns": valid_columns}
    flags = [None if valid is None else as_flags(OP, valid, name) for name, valid in named.items()]
    limit = None if cost_limit is None else float(cost_limit)
    args = as_array(cost), bool(maximize), *flags, limit
    return Assignment(*InJax(OP, implementation).call(LINEAR_SUM_ASSIGNMENT, *args))
