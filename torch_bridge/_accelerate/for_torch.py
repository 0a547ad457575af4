"""PyTorch's `grid_sample`, on the CPU."""

from typing import Any

import torch
from torch import Tensor

from torch_bridge import ops
from torch_bridge._accelerate.patches import Adapter
from torch_bridge._accelerate.site import Site


def _grid_sample(
    input: Tensor, grid: Tensor, mode: Any, padding_mode: Any, align_corners: Any
) -> Any:
    if torch.overrides.has_torch_function_variadic(input, grid):
        return NotImplemented
    if not all(isinstance(x, Tensor) and x.is_cpu and not x.is_quantized for x in (input, grid)):
        return NotImplemented
    if torch.is_autocast_enabled("cpu"):
        input, grid = (x if x.dtype == torch.float64 else x.float() for x in (input, grid))
    return ops.grid_sample(input, grid, mode, padding_mode, align_corners).contiguous()


def _adapt(site: Site) -> None:
    site.swap(
        "grid_sample",
        _grid_sample,
        lambda rand: [(rand(1, 2, 3, 4), rand(1, 2, 5, 2) * 3 - 1.5, "bilinear", "zeros", False)],
    )


ADAPTER = Adapter("torch", "2.14", {"torch.nn.functional": _adapt})
