"""`linear_sum_assignment` as scipy gives it."""

from typing import Any

import numpy as np
import torch

from torch_bridge import ops
from torch_bridge._core.handler_call import PLAIN_TENSORS

# Below this, scipy takes less time than our two solutions.
LEAST_SIDE = 200


def is_large(cost_matrix: Any, maximize: Any) -> bool:
    is_matrix = type(cost_matrix) in (*PLAIN_TENSORS, np.ndarray) and cost_matrix.ndim == 2
    return is_matrix and min(cost_matrix.shape) >= LEAST_SIDE


def assign(cost_matrix: object, maximize: bool) -> tuple[np.ndarray, np.ndarray]:
    """Only if one answer is the best, since scipy chooses otherwise among equals."""
    given = np.asarray(cost_matrix)
    if given.dtype not in (np.float32, np.float64) or not (largest := np.abs(given).max()) < 1e30:
        return NotImplemented
    cost = torch.from_numpy(given.astype(np.float64, order="C"))
    rows, columns, _ = ops.linear_sum_assignment(cost, bool(maximize))
    # If it still wins when each of its pairs is made a little worse, nothing ties with it.
    cost[rows, columns] += (-1e-10 if maximize else 1e-10) * (float(largest) or 1)
    rows_again, columns_again, _ = ops.linear_sum_assignment(cost, bool(maximize))
    is_unique = torch.equal(rows, rows_again) and torch.equal(columns, columns_again)
    return (rows.numpy(), columns.numpy()) if is_unique else NotImplemented
