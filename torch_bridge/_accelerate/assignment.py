"""`linear_sum_assignment` as scipy gives it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_bridge import ops


def assign(cost_matrix: Any, maximize: bool = False) -> Any:
    if isinstance(cost_matrix, np.ndarray) and cost_matrix.dtype in (np.float32, np.float64):
        cost_matrix = torch.from_numpy(np.require(cost_matrix, requirements=["C", "W"]))
    if not isinstance(cost_matrix, Tensor) or cost_matrix.dim() != 2 or not cost_matrix.is_cpu:
        return NotImplemented
    rows, columns, _ = ops.linear_sum_assignment(cost_matrix, bool(maximize))
    return rows.numpy(), columns.numpy()
