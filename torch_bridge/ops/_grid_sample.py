"""`grid_sample` for PyTorch."""

from typing import Literal

import torch
from torch import Tensor

from torch_bridge._core.nonlinear import define_nonlinear
from xla_ops.extend.builtin import GRID_SAMPLE

_op = define_nonlinear(GRID_SAMPLE)


@torch.fx.wrap
def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: Literal["bilinear", "nearest", "bicubic"] = "bilinear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
    align_corners: bool | None = False,
) -> Tensor:
    """Samples a map at the points of a grid, as `torch.nn.functional.grid_sample` does.

    Args:
        input: `[N, C, H, W]` or `[N, C, D, H, W]`. A channels-last input gives such a result.
        grid: `[N, OH, OW, 2]` as `(x, y)`, or `[N, OD, OH, OW, 3]` as `(x, y, z)`. The map lies
            over `[-1, 1]`. The grid may be float32 beside a half input.
        mode: "bilinear", "nearest", or in two dimensions "bicubic".
        padding_mode: What lies around the map: "zeros", its "border", or its "reflection".
        align_corners: Puts -1 and 1 at the centres of the outer pixels, not at their outer edges.

    Returns:
        `[N, C, OH, OW]` or `[N, C, OD, OH, OW]` in the input's type. Both tensors get gradients. A
        point with a NaN coordinate gives NaN, and passes no gradient back.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> image = torch.arange(16.0).reshape(1, 1, 4, 4)
        >>> centre = torch.zeros((1, 1, 1, 2))
        >>> ops.grid_sample(image, centre).item()
        7.5
    """
    return _op(input, grid, mode, padding_mode, bool(align_corners))
