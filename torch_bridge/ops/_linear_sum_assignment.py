"""`linear_sum_assignment` for PyTorch."""

from torch import Tensor

from torch_bridge._core.library import define_from
from torch_bridge.ops._results import TorchResult
from xla_ops.extend.builtin import LINEAR_SUM_ASSIGNMENT

_op = define_from(LINEAR_SUM_ASSIGNMENT)


class Assignment(TorchResult):
    """The pairs of `linear_sum_assignment`, sorted by row.

    Attributes:
        rows: `[..., min(N, M)]`, padded with -1.
        columns: Their partners, padded likewise.
        count: `[...]`, the number of pairs, or -1 for a problem with no answer.

    Examples:
        >>> rows, columns, count = ops.linear_sum_assignment(torch.tensor([[2.0, 1]]))
        >>> rows.tolist(), columns.tolist(), count.item()
        ([0], [1], 1)
    """

    rows: Tensor
    columns: Tensor
    count: Tensor


def linear_sum_assignment(
    cost: Tensor,
    maximize: bool = False,
    *,
    valid_rows: Tensor | None = None,
    valid_columns: Tensor | None = None,
    cost_limit: float | None = None,
) -> Assignment:
    """Pairs rows with columns at the least total cost, as scipy's function of this name does.

    Args:
        cost: `[..., N, M]`. Leading axes are separate problems. Infinity forbids a pair.
        maximize: Whether to seek the greatest total. Minus infinity then forbids a pair.
        valid_rows: `[..., N]` flags. The other rows are padding, and are never looked at.
        valid_columns: `[..., M]` flags, likewise.
        cost_limit: With it, any row or column may stay unmatched, and the sum of
            `cost - cost_limit` over the pairs is least, as in `lap.lapjv`.

    Returns:
        `(rows, columns, count)` in int64, with room for `min(N, M)` pairs.

    Raises:
        ValueError: On the CPU, for a problem that has NaN, the other infinity or no full
            assignment. Other devices do not wait to find out, and give it a `count` of -1.

    Examples:
        >>> pairs = ops.linear_sum_assignment(torch.tensor([[4.0, 1], [2, 3], [9, 9]]))
        >>> pairs.rows.tolist(), pairs.columns.tolist()
        ([0, 1], [1, 0])
    """
    return Assignment(*_op(cost, maximize, valid_rows, valid_columns, cost_limit))
